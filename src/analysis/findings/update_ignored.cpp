// update-ignored: an update succeeded, but the GPU kept running the old parameters.
#include "analysis/findings/inquiry.h"
#include "analysis/node_fields.h"

namespace ctrace {
namespace {

// A cluster of one block is the same as no cluster.
std::string cluster_text(const KernelNode& kernel) {
  const Dim3 cluster = kernel.attributes->cluster_dimension.value_or(Dim3());
  return cluster.volume() <= 1 ? "none" : size_text(cluster);
}

// A kernel that is declared with __block_size__ is launched with a block of 1, and a grid that counts
// clusters.
bool grid_fits(const KernelNode& kernel, const record::KernelShape& ran) {
  const Dim3 blocks{.x = kernel.grid.x * ran.cluster.x,
                    .y = kernel.grid.y * ran.cluster.y,
                    .z = kernel.grid.z * ran.cluster.z};
  return ran.grid == kernel.grid || (kernel.block.volume() == 1 && ran.grid == blocks);
}

// A field that still had its old value when the kernel ran. Other differences are not caused by the update.
std::optional<FieldChange> kept_field(const Process& process, const KernelNode& older,
                                      const KernelNode& asked, const record::KernelShape& ran,
                                      bool name_is_reliable) {
  if (name_is_reliable && asked.function != StringId{} && ran.name != asked.function &&
      ran.name == older.function)
    return FieldChange{"function", process.strings.short_name(ran.name),
                       process.strings.short_name(asked.function)};
  if (!grid_fits(asked, ran) && grid_fits(older, ran))
    return FieldChange{"grid", size_text(older.grid), size_text(asked.grid)};
  if (asked.block.volume() != 1 && ran.block != asked.block && ran.block == older.block)
    return FieldChange{"block", size_text(ran.block), size_text(asked.block)};
  return std::nullopt;
}

// Once code has been unloaded, CUPTI before 13.4 Update 1 may give a kernel the name of one that is gone.
Nanoseconds names_are_reliable_until(const Process& process) {
  if (!process.has_all_launches()) return -kNever;  // such a call may not have been kept
  Nanoseconds first = kNever;
  for (const Call& call : process.host.calls) {
    const std::string& name = process.strings.raw(call.name);
    if (call.result == 0 && name.ends_with("Unload")) first = std::min(first, call.start);
  }
  for (const Change& change : process.host.changes) {
    if (std::holds_alternative<record::ContextDestroyed>(change.record))
      first = std::min(first, change.moment.time);
  }
  return first;
}

class UpdateCheck {
 public:
  UpdateCheck(Inquiry& inquiry, const Executable& executable)
      : inquiry_(inquiry), process_(inquiry.process), executable_(executable) {}

  void compare_with_timed_replays(Nanoseconds reliable_until) {
    for (const uint32_t index : executable_.launches) {
      const Launch& launch = process_.device.launches[index];
      for (const Work& work : process_.work_of(launch)) {
        if (work.kind != WorkKind::kKernel || !executable_.changes.contains(work.slot)) continue;
        const NodeState state = executable_.state_at(work.slot, launch.moment.sequence);
        const auto* asked = state.node->as<KernelNode>();
        if (asked == nullptr || launch.moment.sequence > executable_.known_until(state) ||
            state.node == executable_.layout.slots[work.slot].node || asked->attributes->device_updatable ||
            !process_.device.shapes.contains(work.shape()) || !seen_.insert(state.node.get()).second)
          continue;
        for (const SharedNode& before : {executable_.state_at(work.slot, state.since - 1).node,
                                         executable_.layout.slots[work.slot].node}) {
          const auto* older = before->as<KernelNode>();
          if (older == nullptr) continue;
          if (const auto kept = kept_field(process_, *older, *asked, process_.shape_of(work),
                                           launch.moment.time < reliable_until)) {
            report(Severity::kError, state, *kept,
                   "the old value was seen in a later replay with per-node times");
            break;
          }
        }
      }
    }
  }

  // No recording shows this: the old size runs, and CUPTI reports the new one.
  void look_for_changed_clusters() {
    const bool tried = process_.identity.cuda && process_.identity.cuda->driver_version == "13.0";
    for (const auto& [slot, states] : executable_.changes) {
      const auto* first = executable_.layout.slots[slot].node->as<KernelNode>();
      if (first == nullptr) continue;
      FieldChange change{"cluster size", cluster_text(*first), cluster_text(*first)};
      const NodeState* asking = nullptr;  // the update that asked for the size in force
      for (const NodeState& state : states) {
        const auto* asked = state.node->as<KernelNode>();
        if (asked == nullptr) continue;
        if (cluster_text(*asked) != change.after) asking = &state;
        change.after = cluster_text(*asked);
        if (asking == nullptr || change.after == change.before || asked->function != first->function)
          continue;
        const Launch* launch = process_.first_launch(executable_, state.since);
        const uint64_t until = std::min(executable_.known_until(state),
                                        &state == &states.back() ? kAtTheEnd : std::next(&state)->since);
        if (!state.enabled || launch == nullptr || launch->moment.sequence > until) continue;
        report(tried ? Severity::kError : Severity::kWarning, *asking, change,
               "this is inferred, not observed: the CUDA 13.0 driver is known to keep the old size, although "
               "profilers show the new one");
      }
    }
  }

 private:
  void report(Severity severity, const NodeState& state, const FieldChange& change,
              const std::string& proof) {
    const Change* update = process_.change(state.since);
    if (update == nullptr) return;
    Finding* finding = inquiry_.report(severity, update->moment, change.name);
    inquiry_.blame(executable_);
    if (finding == nullptr) return;
    finding->message = fmt::format("{} succeeded, but a kernel's {} is still {} instead of the requested {}",
                                   finding->call, change.name, change.before, change.after);
    finding->note(fmt::format("the kernel is {}; the executable graph was instantiated from {}",
                              node_phrase(process_, *state.node), graph_phrase(process_, executable_.graph)));
    finding->note(proof);
    finding->help =
        fmt::format("instantiate the graph again when the {} changes, or keep one executable for each value",
                    change.name);
  }

  Inquiry& inquiry_;
  const Process& process_;
  const Executable& executable_;
  std::unordered_set<const Node*> seen_;
};

}  // namespace

void find_ignored_updates(Inquiry& inquiry) {
  const Nanoseconds reliable_until = names_are_reliable_until(inquiry.process);
  for (const auto& [id, executable] : inquiry.process.built.executables) {
    if (executable.changes.empty()) continue;
    UpdateCheck check(inquiry, executable);
    check.compare_with_timed_replays(reliable_until);
    check.look_for_changed_clusters();
  }
}

}  // namespace ctrace
