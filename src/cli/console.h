// The command's standard streams.
#pragma once

#include <string_view>

namespace ctrace::cli {

// "cupti-trace: LINE" on standard error, made safe for a terminal.
void say(std::string_view line);
// Text that is already safe, on standard error.
void say_verbatim(std::string_view text);

// Standard output. Both throw if it cannot be written.
void print(std::string_view text);
void flush_output();

// One that takes escape sequences.
bool is_terminal(int descriptor);

// On a terminal, unless NO_COLOR is set.
bool wants_colour(int descriptor);

}  // namespace ctrace::cli
