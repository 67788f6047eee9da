// update-ignored: an update succeeded, and what ran is not what it asked for.
#include "analysis/findings/inquiry.h"
#include "analysis/node_fields.h"

namespace ctrace {
namespace {

// A cluster of one block is none.
std::string cluster_text(const Dim3& cluster) { return cluster.volume() <= 1 ? "none" : size_text(cluster); }

std::optional<FieldChange> mismatch(const Process& process, const KernelNode& asked,
                                    const record::KernelShape& ran) {
  if (asked.function != StringId{} && ran.name != asked.function)
    return FieldChange{"function", process.strings.short_name(ran.name),
                       process.strings.short_name(asked.function)};
  if (ran.grid != asked.grid) return FieldChange{"grid", size_text(ran.grid), size_text(asked.grid)};
  if (ran.block != asked.block) return FieldChange{"block", size_text(ran.block), size_text(asked.block)};

  return std::nullopt;
}

class UpdateCheck {
 public:
  UpdateCheck(Inquiry& inquiry, const Executable& executable)
      : inquiry_(inquiry), process_(inquiry.process), executable_(executable) {}

  void compare_with_timed_replays() {
    for (const uint32_t index : executable_.launches) {
      const Launch& launch = process_.device.launches[index];
      for (const Work& work : process_.work_of(launch)) {
        if (work.kind != WorkKind::kKernel || !executable_.changes.contains(work.slot)) continue;
        const NodeState state = executable_.state_at(work.slot, launch.moment.sequence);
        const auto* asked = state.node->as<KernelNode>();
        if (asked == nullptr || state.node == executable_.layout.slots[work.slot].node ||
            asked->attributes->device_updatable || !process_.device.shapes.contains(work.shape()) ||
            !seen_.insert(state.node.get()).second)
          continue;
        if (const auto wrong = mismatch(process_, *asked, process_.shape_of(work)))
          report(Severity::kError, state, *wrong, "a later replay was timed by node, and shows it");
      }
    }
  }

  // No recording shows this: the old size runs, and CUPTI reports the new one.
  void look_for_changed_clusters() {
    const bool tried = process_.identity.cuda && process_.identity.cuda->driver_version == "13.0";
    for (const auto& [slot, states] : executable_.changes) {
      const auto* first = executable_.layout.slots[slot].node->as<KernelNode>();
      for (const NodeState& state : states) {
        const auto* asked = state.node->as<KernelNode>();
        if (first == nullptr || asked == nullptr || asked->function != first->function ||
            process_.first_launch(executable_, state.since) == nullptr)
          continue;
        const FieldChange change{"cluster size",
                                 cluster_text(first->attributes->cluster_dimension.value_or(Dim3())),
                                 cluster_text(asked->attributes->cluster_dimension.value_or(Dim3()))};
        if (change.before == change.after) continue;
        report(tried ? Severity::kError : Severity::kWarning, state, change,
               "inferred: the driver for CUDA 13.0 is known to keep the old size, though profilers show the "
               "new one");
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
    finding->message = fmt::format("{} succeeded, but a kernel's {} stays {} where it asked for {}",
                                   finding->call, change.name, change.before, change.after);
    finding->note(fmt::format("{}, in the executable of {}", node_phrase(process_, *state.node),
                              graph_phrase(process_, executable_.graph)));
    finding->note(proof);
    finding->help = fmt::format(
        "instantiate the graph again when the {} changes, or keep an executable for each", change.name);
  }

  Inquiry& inquiry_;
  const Process& process_;
  const Executable& executable_;
  std::unordered_set<const Node*> seen_;
};

}  // namespace

void find_ignored_updates(Inquiry& inquiry) {
  for (const auto& [id, executable] : inquiry.process.built.executables) {
    if (executable.changes.empty()) continue;
    UpdateCheck check(inquiry, executable);
    check.compare_with_timed_replays();
    check.look_for_changed_clusters();
  }
}

}  // namespace ctrace
