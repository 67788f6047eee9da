#include <algorithm>
#include <chrono>

#include "model/load_stages.h"
#include "recording/folder.h"
#include "recording/reader.h"

namespace ctrace {
namespace {

class RecordSorter {
 public:
  explicit RecordSorter(Process& process) : process_(process) {}

  void take(const ChunkHeader& chunk, auto& record) {
    thread_ = chunk.thread;
    is_evictable_ = chunk.chunk_class == ChunkClass::kEvictable;
    std::visit([this](auto& alternative) { this->take(alternative); }, record);
  }

  // NVTX names a stream by its handle, and GPU records by an id: a call and its work link the two.
  void apply_names() {
    for (auto& [thread, name] : thread_names_) process_.host.threads[thread] = std::move(name);
    if (stream_names_.empty()) return;
    const auto link = [&](Correlation correlation, uint32_t stream) {
      const Call* call = process_.call(correlation);
      const auto name = call == nullptr ? stream_names_.end() : stream_names_.find(call->stream);
      if (name != stream_names_.end()) process_.device.stream_names[stream] = name->second;
    };
    for (const Launch& launch : process_.device.launches) link(launch.moment.correlation, launch.stream);
    for (const Work& work : process_.device.work)
      link(work.replayed() ? Correlation{} : work.correlation, work.stream);
  }

  void name_gpu() {
    if (replays.from_host.empty() && process_.device.work.empty()) return;
    const uint32_t device = process_.device.work.empty() ? replays.from_host.front().span.device
                                                         : process_.device.work.front().device;
    process_.identity.gpu = visible_as_.contains(device) ? visible_as_[device] : std::to_string(device);
  }

  // A launch call that never returned has left no other record.
  void add_open_launches() {
    for (const Launch& launch : open_launches_) {
      if (std::ranges::none_of(process_.device.launches, [&](const Launch& other) {
            return other.moment.correlation == launch.moment.correlation;
          }))
        process_.device.launches.push_back(launch);
    }
  }

  Replays replays;

 private:
  void bound(Nanoseconds& start, Nanoseconds& duration) {
    start = std::clamp(start, -kFurthestTime, kFurthestTime);
    duration = std::clamp<Nanoseconds>(duration, 0, kFurthestTime);  // the clock can jump back
    process_.coverage.first_time = std::min(process_.coverage.first_time, start);
    process_.coverage.last_time = std::max(process_.coverage.last_time, start + duration);
  }

  void bound(Nanoseconds& time) {
    Nanoseconds no_duration = 0;
    bound(time, no_duration);
  }

  bool is_timed(record::GpuSpan& span) {
    if (span.start) bound(*span.start, span.duration);
    if (!span.start) ++replays.untimed[span.correlation];
    return span.start.has_value();
  }

  Moment moment_of(record::Stamp& stamp) {
    bound(stamp.time);
    return {stamp, thread_};
  }

  void add_work(record::GpuSpan& span, Work work) {
    if (!is_timed(span)) return;
    work.start = span.start.value_or(0);
    work.duration = span.duration;
    work.correlation = span.correlation;
    work.running_as = span.node;
    work.stream = span.stream;
    work.device = static_cast<uint16_t>(span.device);
    process_.device.work.push_back(work);
  }

  void take(record::Unknown& /*unknown*/) { process_.count(Counter::kUnknownRecords); }
  void take(record::String& string) { process_.strings.add(StringId{string.id}, std::move(string.text)); }
  void take(record::Process& info) { process_.identity.info = std::move(info); }
  void take(record::Cuda& cuda) { process_.identity.cuda = std::move(cuda); }
  void take(record::Vulkan& vulkan) { process_.identity.vulkan = std::move(vulkan); }
  void take(record::Device& device) {
    process_.device.devices[device.index] = std::move(device.name);
    if (device.limits) process_.device.limits[device.index] = *device.limits;
    if (!device.visible_as.empty()) visible_as_[device.index] = std::move(device.visible_as);
  }
  void take(record::Titled& titled) {
    if (titled.time < titled_at_) return;
    titled_at_ = titled.time;
    process_.identity.title = std::move(titled.title);
  }
  void take(record::Window& window) {
    bound(window.time);
    process_.coverage.windowed = true;
    replays.windows.push_back(window);
  }
  void take(record::Evicted& evicted) {
    bound(evicted.until);
    process_.coverage.evicted_bytes = evicted.bytes;
    replays.evicted_until = evicted.until;
  }
  void take(record::Histogram& histogram) {
    for (record::Replay& replay : histogram.slowest) bound(replay.start, replay.duration);
    process_.coverage.histograms.push_back(std::move(histogram));
  }
  void take(record::BuildTotals& totals) {
    totals.cost = std::max<Nanoseconds>(totals.cost, 0);  // tracer overhead can be overestimated
    totals.span = std::max<Nanoseconds>(totals.span, 0);
    record::BuildTotals& known = process_.coverage.build_totals[totals.first.sequence];
    if (std::pair(totals.builds, totals.launches) > std::pair(known.builds, known.launches)) known = totals;
  }
  void take(record::Thread& thread) { process_.host.threads[thread_] = std::move(thread.name); }
  void take(record::Killed& killed) { process_.status.killed_by = static_cast<int>(killed.signal); }
  void take(record::ClockAnchor& anchor) {
    bound(anchor.time);
    if (process_.identity.epoch == 0) process_.identity.epoch = bounded_epoch(anchor.wall - anchor.time);
  }
  void take(record::Count& count) { process_.count(count.counter, count.amount); }
  void take(record::AllocatorWatched& watched) { process_.evidence.allocators.insert(watched.allocator); }
  void take(record::Notice& notice) { process_.status.notices.push_back(std::move(notice.text)); }
  void take(record::KernelShape& shape) { process_.device.shapes[shape.id] = shape; }

  void take(record::Module& module) { process_.source.stacks.modules[module.id] = std::move(module.path); }
  void take(record::NativeStack& stack) { process_.source.stacks.native[stack.id] = std::move(stack.frames); }
  void take(record::PythonStack& stack) { process_.source.stacks.python[stack.id] = std::move(stack.frames); }
  void take(record::RangePath& path) { process_.source.stacks.range_paths[path.id] = path; }
  void take(record::Layer& layer) { process_.source.stacks.layers[layer.id] = layer; }
  void take(record::ModelStack& stack) { process_.source.stacks.model_stacks[stack.id] = std::move(stack); }
  void take(record::Origin& origin) { process_.source.stacks.origins[origin.id] = origin; }
  void take(record::Symbol& symbol) {
    process_.source.stacks.symbols[{symbol.frame.module, symbol.frame.address}] = std::move(symbol.frames);
  }
  void take(record::SourceLine& line) {
    process_.source.stacks.source_lines[{line.file, line.line}] = std::move(line.text);
  }
  void take(record::ThreadNamed& named) { thread_names_[named.thread] = std::move(named.name); }
  void take(record::StreamNamed& named) {
    stream_names_[named.stream == Address{} ? kLegacyStream : named.stream] = std::move(named.name);
  }

  void take(record::Annotation& annotation) {
    bound(annotation.start, annotation.duration);
    process_.host.annotations.push_back(std::move(annotation));
  }

  void take(record::End& end) {
    bound(end.time);
    process_.status.ended = true;
  }

  void take(record::Call& call) {
    bound(call.start, call.duration);
    call.own_time = std::clamp<Nanoseconds>(call.own_time, 0, call.duration);
    process_.host.calls.push_back({call, thread_});
  }

  void take(record::OpenCall& open) {
    bound(open.start);
    if (open.executable != ExecutableId{}) {
      open_launches_.push_back(
          {.moment = {{.sequence = kAtTheEnd - 1, .correlation = open.correlation, .time = open.start},
                      thread_},
           .executable = open.executable,
           .from_device = {}});
    }
    process_.host.calls.push_back({{.name = open.name,
                                    .api = open.api,
                                    .correlation = open.correlation,
                                    .start = open.start,
                                    .origin = open.origin},
                                   thread_,
                                   false});
  }

  void take(record::KernelRan& ran) {
    if (!ran.span.start) replays.with_untimed_kernel.insert(ran.span.correlation);
    if (ran.own_shape) {
      ran.own_shape->id = ran.shape = ShapeId{UINT32_MAX - own_shapes_++};
      take(*ran.own_shape);
    }
    add_work(ran.span, {.bytes_or_shape = number(ran.shape)});
  }

  void take(record::CopyRan& ran) {
    add_work(ran.span, {.bytes_or_shape = ran.bytes,
                        .kind = WorkKind::kCopy,
                        .copy_kind = static_cast<uint8_t>(ran.kind),
                        .source = static_cast<uint8_t>(ran.source),
                        .destination = static_cast<uint8_t>(ran.destination)});
  }

  void take(record::MemsetRan& ran) {
    add_work(ran.span, {.bytes_or_shape = ran.bytes,
                        .kind = WorkKind::kMemset,
                        .destination = static_cast<uint8_t>(ran.destination)});
  }

  void take(record::GraphRan& ran) {
    if (is_timed(ran.span)) replays.from_host.push_back(ran);
  }

  void take(record::NodesRan& ran) {
    if (is_timed(ran.span)) replays.instrumented.push_back(std::move(ran));
  }

  void take(record::CounterSamples& run) {
    for (record::CounterSample& sample : run.samples) {
      bound(run.start, sample.duration);
      if (sample.duration > 0) process_.device.counters[run.device].push_back({sample, run.start});
      run.start += sample.duration;
    }
  }

  void take(record::DeviceGraphRan& ran) {
    if (is_timed(ran.span)) replays.from_device.push_back(ran);
  }

  void take(record::Launched& launched) {
    process_.device.launches.push_back({.moment = moment_of(launched.stamp),
                                        .executable = launched.executable,
                                        .code = launched.code,
                                        .stream = launched.stream,
                                        .from_device = {}});
  }

  template <class Stamped>
  void take(Stamped& change) {
    const Moment moment = moment_of(change.stamp);
    if constexpr (requires { change.captured.time; }) bound(change.captured.time);
    if constexpr (Evidence::kHolds<Stamped>) {
      process_.evidence.add(std::move(change), thread_);
    } else {
      process_.host.changes.push_back(
          {.moment = moment, .record = std::move(change), .is_evictable = is_evictable_});
    }
  }

  Process& process_;
  ThreadId thread_{};
  bool is_evictable_ = false;
  uint32_t own_shapes_ = 0;
  std::map<ThreadId, std::string> thread_names_;
  std::map<Address, std::string> stream_names_;
  std::vector<Launch> open_launches_;
  std::map<uint32_t, std::string> visible_as_;
  Nanoseconds titled_at_ = -kNever;
};

// Each chunk is in order already, which suits a merge sort.
void sort_runs(auto& items, auto key) {
  if (!std::ranges::is_sorted(items, {}, key)) std::ranges::stable_sort(items, {}, key);
}

Nanoseconds now_in(const Process& process) {
  return std::chrono::nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count() -
         process.identity.epoch;
}

// A live file can show a call in its slot and, a moment later, as returned. And one that was evictable may
// have been written again.
void sort_calls(Process& process) {
  sort_runs(process.host.calls, [](const Call& call) { return std::pair(call.correlation, !call.returned); });
  const auto repeats = std::ranges::unique(process.host.calls, [](const Call& a, const Call& b) {
    return a.correlation == b.correlation && (!b.returned || (a.start == b.start && a.name == b.name));
  });
  process.host.calls.erase(repeats.begin(), repeats.end());
  if (process.status.running)
    process.coverage.last_time = std::max(process.coverage.last_time, now_in(process));
  for (Call& call : process.host.calls) {
    if (!call.returned) call.duration = process.coverage.last_time - call.start;
  }
}

// If a record was written twice, the permanent copy is used.
void sort_changes(std::deque<Change>& changes) {
  const auto order = [](const Change& one) {
    return std::tuple(one.moment.sequence, one.record.index(), one.is_evictable);
  };
  if (!std::ranges::is_sorted(changes, {}, order)) std::ranges::sort(changes, {}, order);
  const auto repeats = std::ranges::unique(changes, [](const Change& a, const Change& b) {
    return b.is_evictable && a.moment.sequence == b.moment.sequence && a.record.index() == b.record.index();
  });
  changes.erase(repeats.begin(), repeats.end());
}

}  // namespace

Replays read_records(Process& process, LoadOptions& options) {
  const Reader reader(process.identity.file, options.progress);
  process.identity.epoch = bounded_epoch(reader.header().epoch);
  process.status.running = is_being_written(process.identity.file);
  RecordSorter sorter(process);
  if (process.status.running) sorter.replays.read_at = now_in(process);
  const auto take = [&](const ChunkHeader& chunk, record::Record& record) { sorter.take(chunk, record); };
  if (options.part == nullptr) {
    reader.for_each_record(take);
  } else {
    options.part->for_each_record(take);
  }
  for (auto& record : options.additions) sorter.take(ChunkHeader{}, record);
  sort_calls(process);
  for (auto& [device, samples] : process.device.counters) sort_runs(samples, &CounterSample::start);
  sorter.apply_names();
  sorter.name_gpu();
  sorter.add_open_launches();
  std::ranges::sort(process.host.annotations, {}, [](const record::Annotation& one) {
    return std::tuple(one.thread, one.start, -one.duration);
  });
  sort_changes(process.host.changes);
  process.evidence.sort();
  sort_runs(process.device.launches, [](const Launch& launch) { return launch.moment.sequence; });
  return std::move(sorter.replays);
}

}  // namespace ctrace
