// stale-pointer: a launched node refers to memory that was released after its parameters were set.
#include "analysis/findings/inquiry.h"
#include "analysis/kernel_pointers.h"
#include "recording/describe.h"

namespace ctrace {
namespace {

struct Use : LaunchedNode {
  const PointerField& pointer;
};

struct Release {
  const Allocation* allocation;
  Moment moment;
  const Launch* launch;  // the first after it
};

class PointerCheck {
 public:
  explicit PointerCheck(Inquiry& inquiry) : inquiry_(inquiry), process_(inquiry.process) {
    for (const GraphMemoryUse& use : process_.memory.graph_memory) graph_memory_[use.address].push_back(&use);
  }

  void check(const LaunchedNode& launched) {
    const Allocation* reported = nullptr;  // a node counts once, however many of its arguments point there
    for (const PointerField& pointer : node_pointers(process_, launched.node())) {
      const Allocation* allocation =
          process_.memory.allocations.find(pointer.address, launched.node().params_set.sequence);
      if (allocation == nullptr || allocation == reported || explained_.contains(pointer.address)) continue;
      const Use use{launched, pointer};
      const auto release = allocation->kind == MemoryKind::kGraph ? graph_release(use, *allocation)
                                                                  : plain_release(use, allocation);
      if (!release) continue;
      report(use, *release);
      if (pointer.offset == kNone) reported = allocation;
    }
  }

 private:
  [[nodiscard]] const Allocation* live_at(Address address, const Launch& launch) const {
    const Allocation* found = process_.memory.allocations.find(address, launch.moment.sequence);
    return found != nullptr && (!found->freed || found->freed->sequence > launch.moment.sequence) ? found
                                                                                                  : nullptr;
  }

  [[nodiscard]] std::optional<Release> plain_release(const Use& use, const Allocation* allocation) const {
    while (allocation->freed && allocation->freed->sequence > use.state.node->params_set.sequence) {
      const Launch* launch = use.launch_after(allocation->freed->sequence);
      if (launch == nullptr) break;
      // To map memory again at an address that stayed reserved is how a program keeps its graphs valid.
      const Allocation* successor = live_at(use.pointer.address, *launch);
      if (successor == nullptr || successor == allocation || allocation->kind != MemoryKind::kMapped ||
          successor->kind != MemoryKind::kMapped)
        return Release{.allocation = allocation, .moment = *allocation->freed, .launch = launch};
      allocation = successor;
    }
    return std::nullopt;
  }

  // Memory that another graph allocates becomes valid again with each launch of that graph.
  std::optional<Release> graph_release(const Use& use, const Allocation& allocation) {
    const auto periods = graph_memory_.find(allocation.address);
    if (periods == graph_memory_.end() || graph_of(allocation.node) == graph_of(use.state.node->id) ||
        allocates(use.executable, allocation.address))
      return std::nullopt;
    const auto [entry, added] =
        graph_releases_.try_emplace({use.executable.id, use.state.since, use.until, allocation.id});
    const auto begun = [&](const GraphMemoryUse* period) {
      return process_.device.launches[period->launch].moment.sequence;
    };
    const auto next = static_cast<size_t>(
        std::ranges::upper_bound(periods->second, use.state.since, {}, begun) - periods->second.begin());
    for (size_t i = next == 0 ? 0 : next - 1;
         added && !entry->second && i < periods->second.size() && begun(periods->second[i]) < use.until;
         ++i) {
      const std::optional<Moment>& released = periods->second[i]->released;
      if (!released) continue;
      const Launch* launch = use.launch_after(released->sequence);
      const uint64_t held_again = i + 1 == periods->second.size() ? kAtTheEnd : begun(periods->second[i + 1]);
      if (launch != nullptr && launch->moment.sequence < held_again &&
          released->sequence > allocation.allocated.sequence)
        entry->second = Release{.allocation = &allocation, .moment = *released, .launch = launch};
    }
    return entry->second;
  }

  bool allocates(const Executable& executable, Address address) {
    const auto [entry, added] = own_memory_.try_emplace(executable.id);
    for (size_t slot = 0; added && slot < executable.layout.slots.size(); ++slot) {
      if (const auto* allocation = executable.layout.slots[slot].node->as<AllocationNode>())
        entry->second.insert(allocation->address);
    }
    return entry->second.contains(address);
  }

  void report(const Use& use, const Release& release) {
    constexpr uint64_t kUnmappedAtOnce = 2U << 20U;
    const Node& node = *use.state.node;
    const Allocation& allocation = *release.allocation;
    const Allocation* successor =
        allocation.kind == MemoryKind::kGraph ? nullptr : live_at(use.pointer.address, *release.launch);
    const std::string consequence = inquiry_.outcome(use, *release.launch);
    const bool in_struct = use.pointer.offset != kNone;
    // A kernel that dereferenced this value would have faulted, so it must be padding.
    if (in_struct && consequence.empty() && successor == nullptr &&
        release.launch->timing != Timing::kNothing &&
        (allocation.kind == MemoryKind::kMapped ||
         (allocation.kind == MemoryKind::kDevice && allocation.bytes >= kUnmappedAtOnce)))
      return;
    const bool certain = node.as<KernelNode>() == nullptr || !consequence.empty();
    Finding* finding = inquiry_.report(certain ? Severity::kError : Severity::kWarning, release.moment);
    inquiry_.blame(use.executable);
    if (finding == nullptr) return;
    finding->message = fmt::format("{} released memory that a later launch of {} {}", finding->call,
                                   graph_phrase(process_, use.executable.graph),
                                   certain ? "still used" : "may still have used");
    finding->note(fmt::format("{} uses address {} as its {}", node_phrase(process_, node),
                              hex(use.pointer.address), use.pointer.label()));
    finding->note(fmt::format("that address is at offset {} in {} of {} memory, allocated{}",
                              count_text(number(use.pointer.address) - number(allocation.address)),
                              size_text(allocation.bytes), name_of(allocation.kind),
                              at_place(process_, allocation.allocated)));
    if (successor != nullptr)
      finding->note("when the graph was launched, the address belonged to other memory, allocated" +
                    at_place(process_, successor->allocated));
    finding->note(consequence);
    if (!certain)
      finding->note(in_struct ? "this may be a false alarm: the address was found inside a struct argument, "
                                "where it could be leftover bytes in padding"
                              : "this may be a false alarm: cupti-trace cannot see whether the kernel "
                                "dereferences that argument");
    if (uses_pytorch(process_) && allocation.kind != MemoryKind::kPool)
      finding->note(
          "PyTorch caches freed memory: the tensor was dropped earlier, and this call only returned its "
          "memory to CUDA");
    finding->help = uses_pytorch(process_)
                        ? "keep a reference to every tensor that the graph uses for as long as it is "
                          "replayed, and copy_() new inputs into them"
                        : "keep the memory allocated until the graph's last launch has finished, or give the "
                          "node the new address (cudaGraphExecUpdate) before launching";
  }

  Inquiry& inquiry_;
  const Process& process_;
  const std::unordered_set<Address> explained_ = find_released_blocks(inquiry_);
  std::unordered_map<Address, std::vector<const GraphMemoryUse*>> graph_memory_;
  std::unordered_map<ExecutableId, std::unordered_set<Address>> own_memory_;
  std::map<std::tuple<ExecutableId, uint64_t, uint64_t, uint32_t>, std::optional<Release>> graph_releases_;
};

}  // namespace

void find_stale_pointers(Inquiry& inquiry) {
  PointerCheck check(inquiry);
  for_each_launched_node(inquiry.process, [&](const LaunchedNode& launched) { check.check(launched); });
}

}  // namespace ctrace
