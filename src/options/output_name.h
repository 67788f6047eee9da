// The names of a run and of its output.
#pragma once

#include <sys/types.h>

#include <functional>
#include <span>
#include <string>
#include <string_view>

namespace ctrace {

// Replaces %p, %h, %q{VAR} and %%, and drops the endings .json or .json.gz, and .ctrace.
// Throws std::invalid_argument for any other use of '%', an unset variable, or a result that names no file.
std::string expand_output_name(std::string_view pattern, pid_t pid);

// The pattern that expands to exactly `name`.
std::string literal_pattern(std::string_view name);

// The first of STEM-1, STEM-2, ... that `claim` accepts.
std::string first_numbered_name(const std::string& stem,
                                const std::function<bool(const std::string&)>& claim);

// What a command is called: its program or, for an interpreter, its script or module.
std::string program_name(std::span<const std::string> command);

std::string host_name();

// A name, quoted if need be, for a command that the user is to copy.
std::string shell_word(const std::string& text);

}  // namespace ctrace
