// The command's standard streams.
#pragma once

#include <exception>
#include <string_view>

namespace ctrace::cli {

inline constexpr std::string_view kLessMemory =
    "use a machine with more memory, pass one .rec file at a time, or record less with --duration or "
    "--max-size";

// "cupti-trace: LINE" on standard error, made safe for a terminal.
void say(std::string_view line);
// The same for a failure, with the remedy if a limit of the process caused it.
void say_error(const std::exception& error);
// Text that is already safe, on standard error.
void say_verbatim(std::string_view text);

// Standard output. Both throw if it cannot be written.
void print(std::string_view text);
void flush_output();

// Whether it is a terminal that supports escape sequences.
bool is_terminal(int descriptor);

// On a terminal, unless NO_COLOR is set.
bool wants_colour(int descriptor);

}  // namespace ctrace::cli
