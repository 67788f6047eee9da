#include "injection/cuda/cached_blocks.h"

#include "recording/node_words.h"

namespace ctrace::injection {
namespace {

constexpr auto kRelaxed = std::memory_order_relaxed;

Address end_of(Address address, uint64_t bytes) { return Address{number(address) + bytes}; }

}  // namespace

void CachedBlocks::begin(Allocator allocator) {
  {
    const std::scoped_lock lock(mutex_);
    has_missed_a_capture_ |= allocator == Allocator::kPyTorch && (has_nodes_ || captures_.any());
  }
  is_watching_ = true;
  users_.start();
  recorder_.write(record::AllocatorWatched{.allocator = allocator});
}

// One address serves blocks of several sizes in a step.
std::atomic<uint64_t>& CachedBlocks::slot_of(Address address, uint64_t bytes) {
  return harmless_.at((mix(mix(0, number(address)), bytes) >> 32U) % harmless_.size());
}

uint64_t CachedBlocks::key_of(Address address, uint64_t bytes) const {
  return mix(mix(era_.load(kRelaxed), number(address)), bytes);
}

// Returns whether any pointer dangles there.
bool CachedBlocks::set_holder(Address address, uint64_t bytes, const std::optional<record::Block>& holder) {
  const auto first = dangling_.lower_bound(address);
  auto entry = first;
  for (; entry != dangling_.end() && entry->first < end_of(address, bytes); ++entry) {
    entry->second.holder = holder;
    if (!holder) continue;
    with_holders_.insert(entry->second.graph);
    has_holders_.store(true, kRelaxed);
  }
  return entry != first;
}

// Taking the line costs as much as a launch's does. Most tensors that graphs use are made at the start, just
// before a capture, or at new addresses.
void CachedBlocks::allocate(Allocator allocator, Address address, uint64_t bytes) {
  constexpr uint32_t kAlwaysNoted = 4096;
  std::atomic<uint64_t>& slot = slot_of(address, bytes);
  const bool during_capture = captures_.any();
  if (!during_capture && !notes_all_ && allocations_.load(kRelaxed) >= kAlwaysNoted &&
      slot.load(kRelaxed) == key_of(address, bytes))
    return;
  const record::Block block{.allocator = allocator,
                            .address = address,
                            .bytes = bytes,
                            .after = recorder_.last_sequence(),
                            .origin = origins_.quickly(),
                            .during_capture = during_capture};
  const std::scoped_lock lock(mutex_);
  slot.store(0, kRelaxed);
  if (allocations_.load(kRelaxed) < kAlwaysNoted) allocations_.fetch_add(1, kRelaxed);
  blocks_[address] = block;
  if (!during_capture) set_holder(address, bytes, block);
}

// Returns whether any of them is left dangling in a graph that can still run.
bool CachedBlocks::take_pointers_into(const record::Block& block, bool can_dangle) {
  bool dangles = false;
  auto pointer = pointers_.lower_bound(block.address);
  while (pointer != pointers_.end() && pointer->first < end_of(block.address, block.bytes)) {
    if (can_dangle && users_.can_run(pointer->second)) {
      dangling_[pointer->first] = {.graph = pointer->second};
      dangles = true;
    }
    pointer = pointers_.erase(pointer);
  }
  return dangles;
}

// In a capture, PyTorch allocates from a pool that stays reserved for the graph. CuPy has no such pools.
void CachedBlocks::release(Allocator allocator, Address address, uint64_t bytes) {
  if (slot_of(address, bytes).load(kRelaxed) == key_of(address, bytes)) return;
  record::Block block{.allocator = allocator, .address = address, .bytes = bytes};
  {
    const std::scoped_lock lock(mutex_);
    const bool was_holder = set_holder(address, bytes, std::nullopt);
    const auto known = blocks_.extract(address);
    if (known) block = known.mapped();
    const bool can_dangle =
        known ? !block.during_capture || allocator == Allocator::kCuPy : !has_missed_a_capture_;
    if (!take_pointers_into(block, can_dangle)) {
      if (!was_holder) slot_of(address, bytes).store(key_of(address, bytes), kRelaxed);
      return;
    }
    era_.fetch_add(1, kRelaxed);
  }
  recorder_.write(record::BlockReleased{.stamp = recorder_.stamp(origins_.current()), .block = block});
}

void CachedBlocks::note_node(GraphId graph, const NodeParams& params) {
  constexpr size_t kMostPointers = 1U << 20U;
  if (!has_nodes_.load(kRelaxed)) has_nodes_ = true;
  if (!is_watching_.load(kRelaxed)) return;
  const std::scoped_lock lock(mutex_);
  users_.note_node(graph);
  era_.fetch_add(1, kRelaxed);
  allocations_.store(0, kRelaxed);
  words_.clear();
  append_words({}, params, words_);
  for (const uint64_t word : words_) {
    if (!may_be_address(word) || pointers_.size() == kMostPointers) continue;
    const auto [pointer, is_new] = pointers_.try_emplace(Address{word}, graph);
    if (pointer->second != graph) pointer->second = users_.can_run(pointer->second) ? GraphId{} : graph;
    const auto known = is_new ? blocks_.find(Address{word}) : blocks_.end();
    if (known != blocks_.end() && !known->second.during_capture)
      recorder_.write(record::BlockHeld{.stamp = recorder_.stamp(), .block = known->second});
  }
}

void CachedBlocks::note_launch(ExecutableId executable) {
  if (!has_holders_.load(kRelaxed)) return;
  const std::scoped_lock lock(mutex_);
  const GraphId graph = users_.source_of(executable);
  if (with_holders_.erase(graph) + with_holders_.erase(GraphId{}) == 0) return;
  Address last{};
  std::erase_if(dangling_, [&](const auto& entry) {
    const auto& [own, holder] = entry.second;
    if (!holder || (own != graph && own != GraphId{})) return !users_.can_run(own);
    if (std::exchange(last, holder->address) != holder->address)
      recorder_.write(record::BlockHeld{.stamp = recorder_.stamp(), .block = *holder, .at_launch = true});
    return true;
  });
  std::erase_if(with_holders_, [&](GraphId other) { return !users_.can_run(other); });
  has_holders_ = !with_holders_.empty();
}

}  // namespace ctrace::injection
