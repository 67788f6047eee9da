#include "injection/output/windows.h"

#include <algorithm>
#include <utility>

#include "recording/history_records.h"

namespace ctrace::injection {

Windows::Edge Windows::Edges::add(uint64_t from, bool open) {
  constexpr size_t kMost = 1U << 16U;
  if (edges_.size() == kMost) edges_.pop_front();
  from = std::max<uint64_t>(from, edges_.back().from);
  return edges_.emplace_back(Edge{.from = from & (UINT64_MAX >> 1U), .open = open});
}

bool Windows::Edges::is_open_at(uint64_t point) const {
  const auto later =
      std::ranges::upper_bound(edges_, point, {}, [](Edge edge) { return uint64_t{edge.from}; });
  return later != edges_.begin() && std::prev(later)->open != 0;
}

void Windows::open_for_the_duration(Nanoseconds time) {
  const Nanoseconds duration = options_.duration.count();
  wanted_ = true;
  opens_at_ = kNever;
  closes_at_ = duration == 0 ? kNever : time + duration;
}

void Windows::settle(Nanoseconds time) {
  if (time >= opens_at_) open_for_the_duration(time);
  if (time >= closes_at_) wanted_ = false;
  times_all_nodes_ = nodes_until_ != 0 && time < nodes_until_;
  const bool open = wanted_ || times_all_nodes_;
  ever_opened_ |= open;
  if (open == is_open_) return;
  has_been_closed_ = true;
  is_open_ = open;
  by_time_.add(static_cast<uint64_t>(std::max<Nanoseconds>(time, 0)), open);
  openings_ += open ? 1 : 0;
  recorder_.write(record::Window{.time = time, .open = open, .openings = openings_});
}

template <class Change>
void Windows::change(Change apply_at) {
  const Nanoseconds time = recorder_.now();
  const std::scoped_lock lock(mutex_);
  apply_at(time);
  settle(time);
}

void Windows::start(Nanoseconds run_began) {
  change([&](Nanoseconds time) {
    wanted_ = false;
    earliest_ = run_began + options_.delay.count();
    if (options_.capture_range != CaptureRange::kWholeRun) return;
    opens_at_ = earliest_;
    if (time >= earliest_) open_for_the_duration(earliest_);
  });
}

void Windows::follow_the_clock() {
  change([](Nanoseconds /*time*/) {});
}

void Windows::end() {
  change([&](Nanoseconds /*time*/) {
    if (ever_opened_) return;
    recorder_.note(
        options_.capture_range == CaptureRange::kWholeRun
            ? "a process recorded no launches, because it ran entirely outside the period set by --delay and "
              "--duration"
            : "a process recorded no launches, because it never entered the range set by --capture-range");
  });
}

bool Windows::keeps_call(Correlation call) {
  Edge edge = last_call_edge_.load(std::memory_order_relaxed);
  if ((edge.open != 0) != is_open()) [[unlikely]] {
    const std::scoped_lock lock(mutex_);
    edge = last_call_edge_;
    if ((edge.open != 0) != is_open_) last_call_edge_ = edge = by_call_.add(number(call), is_open_);
  }
  return (number(call) >= edge.from) == (edge.open != 0);
}

bool Windows::keeps_work(Correlation call, std::optional<Nanoseconds> start) {
  if (!has_been_closed_.load(std::memory_order_relaxed)) return true;
  const std::scoped_lock lock(mutex_);
  if (call != Correlation{}) return by_call_.is_open_at(number(call));
  return start && by_time_.is_open_at(static_cast<uint64_t>(*start));
}

void Windows::begin_capture_range(CaptureRange kind) {
  if (kind != options_.capture_range) return;
  change([&](Nanoseconds time) {
    if (kind == CaptureRange::kProfilerApi && range_depth_ != 0) return;
    if (range_depth_++ != 0 || time < earliest_ || ranges_kept_ == options_.ranges) return;
    ++ranges_kept_;
    range_is_kept_ = true;
    open_for_the_duration(time);
  });
}

void Windows::end_capture_range(CaptureRange kind) {
  if (kind != options_.capture_range) return;
  change([&](Nanoseconds /*time*/) {
    if (range_depth_ == 0) return;
    if (--range_depth_ != 0) return;
    if (std::exchange(range_is_kept_, false) && options_.ends_with_range) wanted_ = false;
  });
}

bool Windows::is_capture_range(std::string_view name, const std::string* domain) const {
  const std::string_view wanted = options_.nvtx_range;
  if (options_.capture_range != CaptureRange::kNvtx || !wanted.starts_with(name)) return false;
  const std::string_view rest = wanted.substr(name.size());
  return rest == "@*" ||
         (domain == nullptr ? rest.empty() : rest.starts_with('@') && rest.substr(1) == *domain);
}

void Windows::apply(const ControlRequest& request) {
  change([&](Nanoseconds time) {
    if (request.kind == ControlRequest::Kind::kTimeNodes) {
      nodes_until_ = time + std::clamp<Nanoseconds>(request.duration, 0, kNever / 4);
      return;
    }
    wanted_ = request.kind == ControlRequest::Kind::kStart;
    opens_at_ = closes_at_ = kNever;
    if (!wanted_) nodes_until_ = 0;
  });
}

}  // namespace ctrace::injection
