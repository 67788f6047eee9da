// Keys that identify two GPU requests as the same point in a program's loop.
#pragma once

#include <unordered_map>

#include "analysis/gpu_requests.h"

namespace ctrace {

// Each is 0 where it does not apply.
struct RequestKeys {
  uint64_t in_model = 0;  // module, line and phase; for a graph, those of its first node that has a module
  uint64_t executable = 0;
  uint64_t capture = 0;    // the line that created the graph
  uint64_t operation = 0;  // for eager work: its name, and its Python stack
  ModuleId module{};
  uint32_t phases = 0;  // a bit for each
  size_t kernels = 0;   // for a graph, its nodes

  // As far as it is known: the same model, or else the same graph or operation.
  [[nodiscard]] uint64_t most_general() const { return in_model != 0 ? in_model : capture + operation; }
};

class RequestKeyReader {
 public:
  explicit RequestKeyReader(const Process& process) : process_(process) {}

  RequestKeys of(const GpuRequest& request);

 private:
  const RequestKeys& of(OriginId id);
  const RequestKeys& of(ExecutableId id);

  const Process& process_;
  std::unordered_map<OriginId, RequestKeys> origins_;
  std::unordered_map<ExecutableId, RequestKeys> executables_;
};

}  // namespace ctrace
