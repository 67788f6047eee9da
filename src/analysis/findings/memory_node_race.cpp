// memory-node-race: a node uses a graph allocation outside the span from its allocation node to its free
// node.
#include "analysis/findings/inquiry.h"
#include "analysis/kernel_pointers.h"

namespace ctrace {
namespace {

// Which of a few slots each slot is certain to run after, or before.
class Order {
 public:
  Order(const Precedence& precedence, const std::vector<uint32_t>& marked, bool backwards)
      : words_((marked.size() + 63) / 64), bits_(precedence.before.size() * words_) {
    for (size_t mark = 0; mark < marked.size(); ++mark)
      bits_[(marked[mark] * words_) + (mark / 64)] |= uint64_t{1} << (mark % 64);
    for (size_t step = 0; step < precedence.order.size(); ++step) {
      const uint32_t slot = precedence.order[backwards ? precedence.order.size() - 1 - step : step];
      for (const Precedence::Edge& edge : precedence.before[slot]) {
        const auto [to, from] = backwards ? std::pair(edge.slot, slot) : std::pair(slot, edge.slot);
        for (size_t word = 0; word < words_; ++word)
          bits_[(to * words_) + word] |= bits_[(from * words_) + word];
      }
    }
  }
  [[nodiscard]] bool holds(uint32_t slot, size_t mark) const {
    return (bits_[(slot * words_) + (mark / 64)] >> (mark % 64) & 1U) != 0;
  }

 private:
  size_t words_;
  std::vector<uint64_t> bits_;
};

// The driver gives an address out again once it is freed, so it can have several lifetimes in a graph.
struct Lifetime {
  uint32_t allocation;
  uint32_t free;  // or the allocation's slot
};

std::vector<Lifetime> lifetimes_in(const Layout& layout) {
  std::vector<Lifetime> lifetimes;
  std::unordered_map<Address, size_t> latest;
  for (uint32_t slot = 0; slot < layout.slots.size(); ++slot) {
    if (const auto* allocation = layout.slots[slot].node->as<AllocationNode>()) {
      latest[allocation->address] = lifetimes.size();
      lifetimes.push_back({.allocation = slot, .free = slot});
    } else if (const auto* free = layout.slots[slot].node->as<FreeNode>();
               free != nullptr && latest.contains(free->address)) {
      lifetimes[latest[free->address]].free = slot;
    }
  }
  return lifetimes;
}

// The allocation that ends at this address, or null. A kernel may be using the address as its end pointer.
const Allocation* allocation_ending_at(const Process& process, const Node& node, Address address) {
  if (node.as<KernelNode>() == nullptr) return nullptr;
  const Allocation* before =
      process.memory.allocations.find(Address{number(address) - 1}, node.params_set.sequence);
  return before != nullptr && number(before->address) + before->bytes == number(address) ? before : nullptr;
}

bool points_into(std::span<const NodePointer> pointers, const Allocation& allocation) {
  return std::ranges::any_of(pointers, [&](const PointerField& pointer) {
    return number(pointer.address) - number(allocation.address) < allocation.bytes;
  });
}

void report(Inquiry& inquiry, const Executable& executable, const Node& node, const PointerField& pointer,
            const Lifetime& lifetime, bool early, bool may_be_end) {
  const Process& process = inquiry.process;
  const Layout& layout = executable.layout;
  const bool in_struct = pointer.offset != kNone;
  Finding* finding = inquiry.report(in_struct || may_be_end ? Severity::kWarning : Severity::kError,
                                    node.params_set, early ? "early" : "late");
  inquiry.blame(executable);
  if (finding == nullptr) return;
  finding->message = fmt::format("a node of {} can run {}", graph_phrase(process, executable.graph),
                                 early ? "before its memory is allocated" : "after its memory is freed");
  finding->note(fmt::format("{} uses that memory as its {}", node_phrase(process, node), pointer.label()));
  finding->note(early ? "no dependency makes it wait for " +
                            node_phrase(process, *layout.slots[lifetime.allocation].node)
                      : "no dependency makes it finish before " +
                            node_phrase(process, *layout.slots[lifetime.free].node));
  if (in_struct)
    finding->note(
        "this may be a false alarm: the address was found inside a struct argument, where it could be "
        "leftover bytes in padding");
  if (may_be_end)
    finding->note(
        "this may be a false alarm: the address is also the end of another allocation, so the kernel may use "
        "it only as an end pointer");
  finding->help = early ? "make this node depend on the allocation node. In a capture, make its stream wait "
                          "for an event recorded after the allocation"
                        : "make the free node depend on this node. In a capture, make the stream that frees "
                          "the memory wait for an event recorded after this node";
}

void check(Inquiry& inquiry, const Executable& executable) {
  const Process& process = inquiry.process;
  const Layout& layout = executable.layout;
  const std::vector<Lifetime> lifetimes = lifetimes_in(layout);
  if (lifetimes.empty()) return;
  const auto slots_of = [&](uint32_t Lifetime::* end) {
    std::vector<uint32_t> slots(lifetimes.size());
    std::ranges::transform(lifetimes, slots.begin(), end);
    return slots;
  };
  std::unordered_map<Address, std::vector<size_t>> lifetimes_at;
  for (size_t i = 0; i < lifetimes.size(); ++i)
    lifetimes_at[layout.slots[lifetimes[i].allocation].node->as<AllocationNode>()->address].push_back(i);
  const Precedence precedence = precedence_of(layout);
  const Order after_allocation(precedence, slots_of(&Lifetime::allocation), /*backwards=*/false);
  const Order before_free(precedence, slots_of(&Lifetime::free), /*backwards=*/true);

  // The lifetime that the slot may run outside. Nothing if edges keep it within some lifetime of the address.
  const auto violated_lifetime = [&](uint32_t slot, const Node& node,
                                     Address address) -> std::optional<size_t> {
    const Allocation* known = process.memory.allocations.find(address, node.params_set.sequence);
    if (known == nullptr || known->kind != MemoryKind::kGraph) return std::nullopt;
    std::optional<size_t> violated;
    for (const size_t i : lifetimes_at[known->address]) {
      const Node& maker = *layout.slots[lifetimes[i].allocation].node;
      if (number(address) - number(maker.as<AllocationNode>()->address) >= maker.as<AllocationNode>()->bytes)
        continue;
      if (after_allocation.holds(slot, i) &&
          (lifetimes[i].free == lifetimes[i].allocation || before_free.holds(slot, i)))
        return std::nullopt;
      if (!violated || maker.created.sequence < node.params_set.sequence) violated = i;
    }
    return violated;
  };

  executable.for_each_state([&](uint32_t slot, const NodeState& state, uint64_t until) {
    const Launch* launch = process.first_launch(executable, state.since);
    const bool can_run = until == kAtTheEnd || (launch != nullptr && launch->moment.sequence < until);
    if (!state.enabled || !can_run) return;
    const Node& node = *state.node;
    const std::vector<NodePointer> pointers = node_pointers(process, node);
    for (const PointerField& pointer : pointers) {
      const std::optional<size_t> violated = violated_lifetime(slot, node, pointer.address);
      if (!violated) continue;
      const Allocation* before = allocation_ending_at(process, node, pointer.address);
      if (before != nullptr && points_into(pointers, *before)) continue;  // the begin and end of a range
      report(inquiry, executable, node, pointer, lifetimes[*violated],
             !after_allocation.holds(slot, *violated),
             before != nullptr && !violated_lifetime(slot, node, before->address));
    }
  });
}

}  // namespace

void find_memory_node_races(Inquiry& inquiry) {
  for (const auto& [id, executable] : inquiry.process.built.executables) check(inquiry, executable);
}

}  // namespace ctrace
