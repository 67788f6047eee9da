#include "injection/cuda/rebuild.h"

#include <algorithm>
#include <utility>

#include "injection/host/threads.h"
#include "recording/node_words.h"

namespace ctrace::injection {

Rebuild::Rebuild(Recorder& recorder, std::shared_ptr<const CaptureOrigins> like, OriginId began)
    : recorder_(recorder), holds_back_(like != nullptr) {
  constexpr size_t kOtherRecords = 16;
  if (!like) return;
  entries_.reserve((2 * like->nodes.size()) + kOtherRecords);
  if (like->began == began) assumed_ = std::move(like);
}

std::optional<OriginId> Rebuild::assume_origin(NodeId node, const NodeParams& params) {
  const uint32_t index = index_of(node);
  if (assumed_ && index < assumed_->nodes.size() && assumed_->nodes[index].first == kind_of(params))
    return assumed_->nodes[index].second;
  assumed_.reset();
  return std::nullopt;
}

void Rebuild::add(Record record, Part part) {
  const std::scoped_lock lock(mutex_);
  if (kept_) return std::visit([&](const auto& one) { recorder_.write(one); }, record);
  const bool written = part == Part::kOther || !holds_back_;
  if (written) recorder_.write_evictable(record);
  entries_.push_back({.record = std::move(record), .thread = ThreadId{this_thread_id()}, .written = written});
}

// Only the capturing thread can write them in its own name.
void Rebuild::write_contents() {
  std::unique_lock lock(mutex_);
  if (!std::exchange(holds_back_, false) || kept_) return;
  if (entries_.front().thread != ThreadId{this_thread_id()}) {
    lock.unlock();
    return keep();
  }
  for (const Entry& entry : entries_) {
    if (!entry.written) recorder_.write_evictable(entry.record);
  }
}

void Rebuild::keep() {
  const std::scoped_lock lock(mutex_);
  kept_ = true;
  std::vector<RecordRef> records;
  for (size_t i = 0; i < entries_.size(); ++i) {
    records.emplace_back(entries_[i].record);
    if (i + 1 == entries_.size() || entries_[i + 1].thread != entries_[i].thread)
      recorder_.write_for(entries_[i].thread, std::exchange(records, {}));
  }
  entries_ = std::vector<Entry>();
}

bool Rebuild::holds_back() {
  const std::scoped_lock lock(mutex_);
  return holds_back_ && !kept_;
}

bool Rebuild::is_kept() {
  const std::scoped_lock lock(mutex_);
  return kept_;
}

void Rebuild::with_nodes(const std::function<void(std::span<const record::NodeAdded* const>)>& use) {
  const std::scoped_lock lock(mutex_);
  std::vector<const record::NodeAdded*> nodes;
  for (const Entry& entry : entries_) {
    if (const auto* node = std::get_if<record::NodeAdded>(&entry.record)) nodes.push_back(node);
  }
  if (!nodes.empty()) use(nodes);
}

}  // namespace ctrace::injection
