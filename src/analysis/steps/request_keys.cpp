#include "analysis/steps/request_keys.h"

#include "analysis/match.h"

namespace ctrace {

const RequestKeys& RequestKeyReader::of(OriginId id) {
  const auto [entry, added] = origins_.try_emplace(id);
  RequestKeys& keys = entry->second;
  const auto stacks = added ? process_.source.stacks.origins.find(id) : process_.source.stacks.origins.end();
  if (stacks == process_.source.stacks.origins.end()) return keys;
  const Origin& origin = process_.origin(id);
  keys.operation = mix_hash(stacks->second.python_stack, number(origin.module));
  keys.module = origin.module;
  if (origin.phase != Phase::kUnknown) keys.phases = 1U << number(origin.phase);
  if (origin.module != ModuleId{})
    keys.in_model =
        mix_hash(mix_hash(number(origin.module), keys.phases), origin.frame ? origin.frame->line : 0);
  return keys;
}

const RequestKeys& RequestKeyReader::of(ExecutableId id) {
  const auto [entry, added] = executables_.try_emplace(id);
  RequestKeys& keys = entry->second;
  if (!added) return keys;
  keys.executable = keys.capture = mix_hash(0, number(id));
  const Executable* executable = process_.executable(id);
  if (executable == nullptr) return keys;
  if (const auto graph = process_.built.graphs.find(executable->graph); graph != process_.built.graphs.end())
    keys.capture = mix_hash(0, std::hash<std::string>()(graph->second.shared_label));
  keys.kernels = process_.node_count(*executable);
  for (const Layout::Slot& slot : executable->layout.slots) {
    const RequestKeys& node = of(slot.node->created.origin);
    keys.phases |= node.phases;
    if (keys.in_model == 0) std::tie(keys.in_model, keys.module) = std::pair(node.in_model, node.module);
  }
  return keys;
}

RequestKeys RequestKeyReader::of(const GpuRequest& request) {
  if (request.launch != nullptr) return of(request.launch->executable);
  RequestKeys keys = of(request.origin);
  const Work& work = *request.work;
  const uint32_t name = request.is_kernel() ? number(process_.shape_of(work).name) : work.copy_kind;
  keys.operation = mix_hash(mix_hash(keys.operation, number(work.kind)), name);
  keys.kernels = request.is_kernel() ? 1 : 0;
  return keys;
}

}  // namespace ctrace
