// Applies the records of instantiation and update to executables, in the order in which they happened.
#pragma once

#include <unordered_map>

#include "model/process.h"

namespace ctrace {

// Each function returns false if the record names something that was never seen.
class ExecutableEditor {
 public:
  explicit ExecutableEditor(Process& process) : process_(process) {}

  bool apply(const record::Instantiated& made, const Moment& moment);
  bool apply(const record::Updated& updated, const Moment& moment);
  bool apply(const record::NodeParamsSet& set, const Moment& moment);
  bool apply(const record::NodeEnabled& switched, const Moment& moment);
  bool apply(const record::ExecutableDestroyed& destroyed, const Moment& moment);

 private:
  Executable* find(ExecutableId id);
  uint32_t slot_of(const Executable& executable, NodeId node);
  void take_over(Executable& executable, uint32_t scope, const Layout& newer, const Moment& moment);

  Process& process_;
  std::unordered_map<ExecutableId, std::unordered_map<NodeId, uint32_t>> slots_;  // made on first use
};

}  // namespace ctrace
