// CUPTI 12.8 to 13.2 describe the work in conditional bodies from a table of their own, which goes stale.
#include <algorithm>
#include <map>

#include "model/load_stages.h"
#include "model/waits.h"

namespace ctrace {

// Work may be given the id of another executable's node, most often once that one is destroyed.
void disown_mislabelled_work(Process& process) {
  constexpr Nanoseconds kClockSkew = 100'000;
  std::optional<Waits> waits;
  std::map<ExecutableId, Nanoseconds> over;
  for (Work& work : process.device.work) {
    if (work.launch != kNone || work.slot == kNone) continue;
    const Executable& executable = process.built.executables.at(work.executable());
    if (executable.layout.conditional_around(work.slot) == kNone) continue;
    // The call that it names did not launch this executable.
    if (work.correlation != Correlation{}) work.slot = kNone;
    if (work.slot == kNone || !executable.destroyed) continue;
    const auto [entry, added] = over.try_emplace(executable.id, executable.destroyed->time);
    if (added && !executable.launches.empty()) {
      if (!waits) waits.emplace(process);
      entry->second =
          std::max(entry->second, waits->over_by(process.device.launches[executable.launches.back()]));
    }
    if (work.start - kClockSkew > entry->second) work.slot = kNone;
  }
}

// After an update they still give a kernel the name and sizes that it had at instantiation.
void correct_updated_bodies(Process& process) {
  std::map<const Node*, ShapeId> corrected;
  uint32_t next_id = kNone;
  for (Work& work : process.device.work) {
    if (work.launch == kNone || work.slot == kNone || work.kind != WorkKind::kKernel) continue;
    const Executable& executable = process.built.executables.at(work.executable());
    if (executable.changes.empty() || executable.layout.conditional_around(work.slot) == kNone) continue;
    const SharedNode node =
        executable.state_at(work.slot, process.device.launches[work.launch].moment.sequence).node;
    const auto* kernel = node->as<KernelNode>();
    if (kernel == nullptr || node == executable.layout.slots[work.slot].node) continue;
    const auto [entry, added] = corrected.try_emplace(node.get(), ShapeId{next_id});
    if (added) {
      process.device.shapes[entry->second] = {
          .id = ShapeId{next_id--},
          .name = kernel->function,
          .grid = kernel->grid,
          .block = kernel->block,
          .cluster = kernel->attributes->cluster_dimension.value_or(Dim3()),
          .dynamic_shared_memory = kernel->shared_memory};
    }
    work.bytes_or_shape = number(entry->second);
  }
}

}  // namespace ctrace
