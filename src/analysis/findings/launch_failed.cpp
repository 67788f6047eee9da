// launch-failed: why the driver rejected a launch.
#include "analysis/findings/inquiry.h"
#include "recording/describe.h"

namespace ctrace {
namespace {

void describe_memory(Finding& finding, const Process& process, const Executable& executable,
                     const Launch& launch) {
  const uint64_t now = launch.moment.sequence;
  const auto held = [&](Address address) {
    return std::ranges::any_of(process.memory.graph_memory, [&](const GraphMemoryUse& use) {
      return use.address == address && process.device.launches[use.launch].moment.sequence < now &&
             (!use.released || use.released->sequence > now);
    });
  };
  const bool frees_itself = executable.has(InstantiateFlags::kAutoFreeOnLaunch);
  std::unordered_set<Address> own;
  for (const Layout::Slot& slot : executable.layout_at(now).slots) {
    const auto* allocation = slot.node->as<AllocationNode>();
    const auto* free = slot.node->as<FreeNode>();
    if (allocation != nullptr && own.insert(allocation->address).second && !frees_itself &&
        held(allocation->address)) {
      finding.message += ": memory that its previous launch allocated has not been freed";
      finding.note(fmt::format("{} allocated it at address {}", node_phrase(process, *slot.node),
                               hex(allocation->address)));
      finding.help =
          "free the memory inside the graph, call cudaFreeAsync on it before each launch, or instantiate "
          "with cudaGraphInstantiateFlagAutoFreeOnLaunch";
      return;
    }
    if (free != nullptr && !own.contains(free->address) && !held(free->address)) {
      finding.message += ": it would free memory that is not allocated";
      finding.note(fmt::format("{} frees address {}", node_phrase(process, *slot.node), hex(free->address)));
      finding.help = "before each launch of this graph, launch the graph that allocates the memory";
      return;
    }
  }
}

// A program that does not check results then launches a null handle.
bool follows_failed_instantiation(const Process& process, const Launch& launch) {
  const auto next =
      std::ranges::upper_bound(process.built.instantiations, launch.moment.sequence, {},
                               [](const Instantiation& attempt) { return attempt.moment.sequence; });
  return next != process.built.instantiations.begin() && std::prev(next)->code != DriverResult{};
}

}  // namespace

void find_failed_launches(Inquiry& inquiry) {
  const Process& process = inquiry.process;

  for (const Launch& launch : process.device.launches) {
    const Failure* failure = launch.succeeded() ? nullptr : inquiry.unexplained_failure(launch.moment);
    if (failure == nullptr || is_sticky(failure->result)) continue;
    const Executable* executable = process.executable(launch.executable);
    if (executable == nullptr && follows_failed_instantiation(process, launch)) {
      inquiry.explain(*failure);
      continue;
    }
    Finding* finding = inquiry.report(Severity::kError, *failure, executable == nullptr ? "handle" : "");
    if (finding == nullptr) continue;
    if (executable == nullptr) {
      finding->message = "the executable graph passed to this launch is null or has been destroyed";
      finding->help =
          "instantiate the graph before this launch, and destroy the executable only after its last launch";
      continue;
    }
    finding->message = graph_phrase(process, executable->graph) + " cannot be launched";
    finding->help =
        "check that the stream has not been destroyed, and that it is on the same device as the graph";
    describe_memory(*finding, process, *executable, launch);
  }
}

}  // namespace ctrace
