// What /proc says about this process and its ancestors.
#pragma once

#include <sys/types.h>

#include <string>
#include <string_view>
#include <vector>

namespace ctrace {

// All is empty for a process that has ended, or that we may not see.
struct ProcessStatus {
  pid_t parent = 0;
  pid_t group = 0;
  std::string started;  // in clock ticks since boot
};
ProcessStatus status_of(pid_t pid);

std::vector<std::string> command_line_of(pid_t pid);

// Whether the text is part of the environment that the process was started with.
bool was_started_with(pid_t pid, std::string_view text);

// HOST-PID-START, which no other process has; "" if it cannot be seen.
std::string unique_name_of(pid_t pid);

}  // namespace ctrace
