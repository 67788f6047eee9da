#include "injection/origins/annotations.h"

#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <map>
#include <mutex>
#include <ranges>
#include <set>
#include <utility>
#include <vector>

#include "injection/guest.h"
#include "injection/origins/interner.h"
#include "injection/recorder.h"
#include "injection/window.h"

namespace ctrace::injection {
namespace {

constexpr size_t kMostInPath = 64;
constexpr size_t kMostPaths = 1U << 16U;  // a name can differ in every step

struct OpenRange {
  Domain domain = nullptr;
  std::string text;
  ThreadId thread{};
  uint64_t start = 0;  // on the absolute clock: there may be no recording yet
  bool kept = false;   // it began inside a window
  bool captures = false;
  uint64_t windows_before = 0;
};

struct ThreadRanges {
  ThreadId thread{static_cast<uint32_t>(gettid())};
  std::vector<OpenRange> pushed;  // a program that forgets to pop makes it long, so it is never walked
  std::map<Domain, int> depths;
};

struct Shared {
  std::mutex mutex;
  std::set<std::string> texts;
  std::map<uint64_t, OpenRange> started;
  std::set<std::pair<ThreadId, uint64_t>> started_by_thread;
  uint64_t ids_given = 0;
  std::vector<record::Record> early_names;
  Interner paths;

  // A child that is forked before CUDA starts may be traced itself, so it must find the lock free.
  Shared() {
    pthread_atfork([] { immortal<Shared>().mutex.lock(); }, [] { immortal<Shared>().mutex.unlock(); },
                   [] {
                     immortal<Shared>().mutex.unlock();
                     per_thread<ThreadRanges>().thread = ThreadId{static_cast<uint32_t>(gettid())};
                   });
  }
};

std::atomic<bool> recording = false;

OpenRange open_now(Domain domain, std::string text) {
  return {.domain = domain,
          .text = std::move(text),
          .thread = per_thread<ThreadRanges>().thread,
          .start = absolute_time()};
}

OpenRange begun(OpenRange range) {
  range.captures = recording && is_capture_range(range.text, range.domain);
  if (range.captures) begin_capture_range(CaptureRange::kNvtx);
  range.kept = recording && window_is_open();
  range.windows_before = windows_opened();
  return range;
}

void write(OpenRange range, bool is_mark = false) {
  if (!recording) return;
  if (range.captures) end_capture_range(CaptureRange::kNvtx);
  if (!range.kept && !window_is_open() && (is_mark || range.windows_before == windows_opened())) return;
  const Nanoseconds start = since_epoch(range.start);
  write_evictable(record::Annotation{.thread = range.thread,
                                     .start = start,
                                     .duration = is_mark ? 0 : now() - start,
                                     .mark = is_mark,
                                     .text = std::move(range.text),
                                     .domain = range.domain == nullptr ? "" : *range.domain});
}

void write_name(record::Record name) {
  auto& shared = immortal<Shared>();
  const std::scoped_lock lock(shared.mutex);
  if (recording) return write_durable(name);
  shared.early_names.push_back(std::move(name));
}

}  // namespace

const std::string* intern_annotation_text(std::string text) {
  auto& shared = immortal<Shared>();
  const std::scoped_lock lock(shared.mutex);
  return &*shared.texts.insert(std::move(text)).first;
}

int push_range(Domain domain, std::string text) {
  auto& own = per_thread<ThreadRanges>();
  own.pushed.push_back(begun(open_now(domain, std::move(text))));
  return own.depths[domain]++;
}

int pop_range(Domain domain) {
  auto& own = per_thread<ThreadRanges>();
  int& depth = own.depths[domain];
  if (depth == 0) return -1;
  const auto last = std::ranges::find(own.pushed.rbegin(), own.pushed.rend(), domain, &OpenRange::domain);
  write(std::move(*last));
  own.pushed.erase(std::prev(last.base()));
  return --depth;
}

uint64_t start_range(Domain domain, std::string text) {
  auto& shared = immortal<Shared>();
  const std::scoped_lock lock(shared.mutex);
  shared.started[++shared.ids_given] = begun(open_now(domain, std::move(text)));
  shared.started_by_thread.emplace(per_thread<ThreadRanges>().thread, shared.ids_given);
  return shared.ids_given;
}

void end_range(uint64_t id) {
  auto& shared = immortal<Shared>();
  const std::scoped_lock lock(shared.mutex);
  const auto range = shared.started.extract(id);
  if (!range) return;
  shared.started_by_thread.erase({range.mapped().thread, id});
  write(std::move(range.mapped()));
}

void mark(Domain domain, std::string text) { write(open_now(domain, std::move(text)), /*is_mark=*/true); }

void name_thread(uint32_t thread, std::string name) {
  write_name(record::ThreadNamed{.thread = ThreadId{thread}, .name = std::move(name)});
}

void name_stream(Address stream, std::string name) {
  write_name(record::StreamNamed{.stream = stream, .name = std::move(name)});
}

void start_annotations() {
  auto& shared = immortal<Shared>();
  const std::scoped_lock lock(shared.mutex);
  recording = true;
  for (OpenRange& range : per_thread<ThreadRanges>().pushed) range = begun(std::move(range));
  for (auto& [id, range] : shared.started) range = begun(std::move(range));
  for (const record::Record& name : std::exchange(shared.early_names, {})) write_durable(name);
}

void end_open_ranges() {
  std::vector<OpenRange>& pushed = per_thread<ThreadRanges>().pushed;
  while (!pushed.empty()) pop_range(pushed.back().domain);
  auto& shared = immortal<Shared>();
  const std::scoped_lock lock(shared.mutex);
  shared.started_by_thread.clear();
  for (auto& [id, range] : std::exchange(shared.started, {})) write(std::move(range));
}

uint32_t range_path_below(uint32_t parent, const std::string& name) {
  Interner& paths = immortal<Shared>().paths;
  const uint64_t hash = mix(parent, std::hash<std::string>()(name));
  if (!paths.has_room_for(hash, kMostPaths)) return parent;
  return paths.number_of(hash, [&](uint32_t id) {
    write_durable(record::RangePath{.id = id, .parent = parent, .name = intern(name)});
  });
}

uint32_t current_range_path() {
  const auto& own = per_thread<ThreadRanges>();
  auto& shared = immortal<Shared>();
  std::vector<const OpenRange*> open;
  open.reserve(std::min(own.pushed.size(), kMostInPath));
  for (const OpenRange& range : own.pushed | std::views::take(kMostInPath)) open.push_back(&range);
  const std::scoped_lock lock(shared.mutex);
  const std::ranges::subrange started(shared.started_by_thread.lower_bound({own.thread, 0}),
                                      shared.started_by_thread.upper_bound({own.thread, UINT64_MAX}));
  for (const auto& [thread, id] : started | std::views::take(kMostInPath)) {
    const OpenRange& range = shared.started.at(id);
    open.insert(std::ranges::upper_bound(open, range.start, {}, &OpenRange::start), &range);
  }
  uint32_t path = 0;
  for (const OpenRange* range : open | std::views::take(kMostInPath))
    path = range_path_below(path, range->text);
  return path;
}

}  // namespace ctrace::injection
