// stale-pointer, for a tensor or array that went back to its caching allocator while a graph used it.
#include "analysis/findings/inquiry.h"
#include "analysis/kernel_pointers.h"

namespace ctrace {
namespace {

using ReleasedBlock = Noted<record::BlockReleased>;

struct BlockUse {
  LaunchedNode launched;
  NodePointer pointer;
  const Launch* launch;  // the first after the release
};

class BlockCheck {
 public:
  explicit BlockCheck(Inquiry& inquiry) : inquiry_(inquiry), process_(inquiry.process) {
    for (const ReleasedBlock& released : process_.evidence.all<record::BlockReleased>())
      by_id_.push_back(&released);
    std::ranges::stable_sort(by_id_, {}, [](const ReleasedBlock* one) { return one->block.after; });
    for (const ReleasedBlock* released : by_id_) {
      blocks_.allocate({.address = released->block.address,
                        .bytes = released->block.bytes,
                        .allocated = {{.sequence = released->block.after + 1}},
                        .freed = {}});
    }
    blocks_.index();
    for (const auto& held : process_.evidence.all<record::BlockHeld>()) {
      if (held.at_launch) holders_.push_back(&held);
    }
  }

  void check(const LaunchedNode& launched) {
    const auto graph = process_.built.graphs.find(launched.executable.graph);
    if (graph != process_.built.graphs.end() && graph->second.is_torch_compiles) return;
    for (const NodePointer& pointer : node_pointers(process_, launched.node())) {
      const Allocation* found =
          pointer.is_trusted ? blocks_.find(pointer.address, launched.node().params_set.sequence) : nullptr;
      const ReleasedBlock* released = found == nullptr ? nullptr : by_id_[found->id - 1];
      if (const Launch* launch = released == nullptr ? nullptr : launched.launch_harmed_by(released->stamp))
        uses_[released].push_back({.launched = launched, .pointer = pointer, .launch = launch});
    }
  }

  std::unordered_set<Address> report_all() {
    std::unordered_set<Address> explained;
    for (const auto& [released, uses] : uses_) {
      if (!report(*released, uses)) continue;
      for (const BlockUse& use : uses) explained.insert(use.pointer.address);
    }
    return explained;
  }

 private:
  // The block that occupied the address when the node was launched, or null.
  [[nodiscard]] const record::Block* holder_of(const ReleasedBlock& released, const BlockUse& use) const {
    constexpr ptrdiff_t kMostLookedAt = 10'000;
    const auto later = std::ranges::upper_bound(holders_, released.stamp.sequence, {},
                                                [](const auto* held) { return held->stamp.sequence; });
    const auto end = std::ranges::upper_bound(later, later + std::min(holders_.end() - later, kMostLookedAt),
                                              use.launched.until, {},
                                              [](const auto* held) { return held->stamp.sequence; });
    const auto found = std::find_if(later, end, [&](const auto* held) {
      return number(use.pointer.address) - number(held->block.address) < held->block.bytes;
    });
    return found != end && use.launched.launch_after((*found)->stamp.sequence) != nullptr ? &(*found)->block
                                                                                          : nullptr;
  }

  [[nodiscard]] std::string allocated_at(const record::Block& block) const {
    const std::string place = at_place(process_, {{.origin = block.origin}});
    return place.empty() ? " (record with --allocation-lines to look up where it was allocated)"
                         : ", allocated" + place;
  }

  void note_nodes(Finding& finding, const std::vector<BlockUse>& uses) const {
    constexpr size_t kMostNodes = 3;
    std::vector<std::pair<const Node*, std::set<Access>>> nodes;
    for (const BlockUse& use : uses) {
      if (nodes.empty() || nodes.back().first != &use.launched.node())
        nodes.push_back({&use.launched.node(), {}});
      nodes.back().second.insert(use.pointer.access);
    }
    for (const auto& [node, accesses] : nodes | std::views::take(kMostNodes)) {
      constexpr auto kVerbs = std::to_array<std::string_view>({"uses", "reads", "writes"});
      finding.note(
          fmt::format("{} {} that memory", node_phrase(process_, *node),
                      accesses.size() == 1 ? kVerbs.at(number(*accesses.begin())) : "reads and writes"));
    }
    if (nodes.size() > kMostNodes) finding.note("and " + count_text(nodes.size() - kMostNodes, "more node"));
  }

  [[nodiscard]] std::string help_for(const ReleasedBlock& released) const {
    if (released.block.during_capture)
      return "CuPy does not reserve a capture's temporary arrays for the graph. Allocate them before the "
             "capture and pass out=, or capture with a separate MemoryPool (cupy.cuda.using_allocator) that "
             "nothing else uses";
    const Origin& made = process_.origin(released.block.origin);
    const std::vector<Frame> stack =
        mixed_stack(process_.source.stacks, process_.strings, released.stamp.origin);
    if (std::ranges::any_of(stack,
                            [](const Frame& frame) { return frame.file.ends_with("/autocast_mode.py"); }))
      return "the tensor is a copy of a weight that autocast cached during the warm-up. Use "
             "torch.autocast(..., cache_enabled=False) around the warm-up and the capture";
    if (std::ranges::any_of(stack, [](const Frame& frame) { return frame.function == "zero_grad"; }) ||
        made.phase == Phase::kBackward)
      return "keep the gradients that the graph uses: call zero_grad(set_to_none=True) before the capture, "
             "and not between replays";
    return released.block.allocator == Allocator::kCuPy
               ? "keep a reference to the array for as long as the graph is replayed, and change it in place "
                 "(a[...] = new, or out=) instead of rebinding its name"
               : "keep a reference to the tensor for as long as the graph is replayed, and write new data "
                 "into it with copy_() instead of rebinding or resizing it. Otherwise, capture the graph "
                 "again";
  }

  bool report(const ReleasedBlock& released, const std::vector<BlockUse>& uses) {
    const record::Block& block = released.block;
    const record::Block* holder = nullptr;
    std::string consequence;
    for (const BlockUse& use : uses) {
      if (holder == nullptr) holder = holder_of(released, use);
      if (consequence.empty()) consequence = inquiry_.outcome(use.launched, *use.launch);
    }
    // A graph's own temporary does no harm while nothing else uses its memory.
    if (block.during_capture && holder == nullptr && consequence.empty()) return false;
    // A block from the same line at the same address may be a deliberate replacement.
    const bool is_replaced = consequence.empty() && holder != nullptr && holder->origin == block.origin &&
                             holder->address == block.address;
    Finding* finding =
        inquiry_.report(is_replaced ? Severity::kWarning : Severity::kError, released.moment(), "block");
    for (const BlockUse& use : uses) inquiry_.blame(use.launched.executable);
    if (finding == nullptr) return true;
    const std::string_view thing = block.allocator == Allocator::kCuPy ? "array" : "tensor";
    finding->call = "free";
    finding->message = fmt::format("{} {} was freed here, but a later launch of {} still used its memory",
                                   block.allocator == Allocator::kCuPy ? "an" : "a", thing,
                                   graph_phrase(process_, uses.front().launched.executable.graph));
    finding->note(fmt::format("the freed {} was {}{}; it was freed {} into the run", thing,
                              size_text(block.bytes), allocated_at(block),
                              duration_text(released.stamp.time - process_.coverage.first_time)));
    if (process_.origin(released.stamp.origin).collecting)
      finding->note(
          "the garbage collector freed it, so the program dropped its last reference before this line");
    note_nodes(*finding, uses);
    if (holder != nullptr) {
      finding->note(fmt::format("when the graph was launched, that memory belonged to another {} of {}{}",
                                thing, size_text(holder->bytes), allocated_at(*holder)));
    } else if (consequence.empty()) {
      finding->note(fmt::format(
          "replays read the freed {0}'s old contents; no other {0} was seen to take over its memory", thing));
    }
    finding->note(consequence);
    finding->help = help_for(released);
    return true;
  }

  Inquiry& inquiry_;
  const Process& process_;
  std::vector<const ReleasedBlock*> by_id_;  // as in `blocks_`
  Allocations blocks_;
  std::vector<const Noted<record::BlockHeld>*> holders_;
  std::map<const ReleasedBlock*, std::vector<BlockUse>> uses_;  // so in the order of release
};

}  // namespace

std::unordered_set<Address> find_released_blocks(Inquiry& inquiry) {
  if (inquiry.process.evidence.all<record::BlockReleased>().empty()) return {};
  BlockCheck check(inquiry);
  for_each_launched_node(inquiry.process, [&](const LaunchedNode& launched) { check.check(launched); });
  return check.report_all();
}

}  // namespace ctrace
