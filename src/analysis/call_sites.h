// Identifies the place in the program's own code that made a call, ignoring framework frames.
#pragma once

#include <map>
#include <vector>

#include "model/process.h"

namespace ctrace {

enum class CallSite : uint64_t {};  // 0 if nothing is known

// The program's own frames in the calling thread's stack, the innermost first.
std::vector<Frame> users_frames(const Process& process, OriginId origin);
bool has_python_stack(const Process& process, OriginId origin);

class CallSites {
 public:
  explicit CallSites(const Process& process) : process_(process) {}

  // Equal for calls with the same lines in users_frames() or, if that is empty, with the same stack.
  CallSite of(OriginId origin);

 private:
  const Process& process_;
  std::map<std::pair<uint32_t, uint32_t>, CallSite> by_stacks_;
};

}  // namespace ctrace
