#include "injection/wrappers/instrumented_copies.h"

#include <thread>
#include <utility>

#include "injection/cuda/sample_schedule.h"
#include "injection/host/threads.h"
#include "injection/output/maintenance.h"
#include "injection/wrappers/interception.h"

namespace ctrace::injection {
namespace {

// The GPU memory that the driver uses for a kernel node of an executable.
constexpr size_t kBytesPerNode = 2560;
constexpr uint32_t kUnknownStream = UINT32_MAX;

}  // namespace

struct InstrumentedCopies::Entry {
  SharedExecutable executable;
  SharedContext context;
  std::atomic<uint32_t> own_launches_under_way = 0;

  Mutex<Lock::kInstrumentedCopy> mutex;  // guards the rest
  std::unique_ptr<InstrumentedCopy> copy;
  size_t nodes = 0;
  uint64_t launches = 0;  // in windows
  uint64_t sample_due = 0;
  uint64_t updates = 0;
  uint64_t launches_at_update = 0;

  bool has_said_it_is_stale = false;

  // The driver serialises an executable's replays across streams, but does not order them with the copy's. So
  // the copy runs only in the same stream as the previous launch, and launches in other streams wait for it.
  // Streams are compared by id, since a new stream may reuse an old handle.
  std::optional<uint32_t> last_stream;
  std::optional<uint32_t> copy_stream;
  std::shared_ptr<ReplayMarkers> markers;
  CUevent copy_ended = nullptr;
};

size_t InstrumentedCopies::most_markers() const {
  const RecordingOptions& options = cuda_.output.options;
  const bool has_samples = times_nodes_ && options.graph_trace != GraphTrace::kGraph;
  return locates() || has_samples ? options.instrumented_copy_memory / kBytesPerNode : 0;
}

void InstrumentedCopies::start() {
  if (!locates()) return;
  start_thread("cupti-locate", [this] {
    while (true) {
      std::this_thread::sleep_for(Maintenance::kPeriod);
      report_progress(/*at_once=*/false);
    }
  });
}

void InstrumentedCopies::report_progress(bool at_once) {
  if (!locates()) return;
  std::unique_lock lock(mutex_);
  const std::vector<std::shared_ptr<ReplayMarkers>> all = markers_;
  lock.unlock();
  for (const std::shared_ptr<ReplayMarkers>& markers : all) report(*markers, at_once);
}

void InstrumentedCopies::report(ReplayMarkers& markers, bool at_once) {
  if (std::optional<record::NodesInFlight> news = markers.news(at_once)) {
    news->stamp = cuda_.recorder.stamp();
    cuda_.recorder.write(*news);
  }
}

InstrumentedCopies::SharedEntry InstrumentedCopies::find(CUgraphExec executable) {
  const std::scoped_lock lock(mutex_);
  const auto found = entries_.find(executable);
  return found == entries_.end() ? nullptr : found->second;
}

// A program may create any number of executables.
void InstrumentedCopies::record(const record::InstrumentedCopyMade& made) {
  constexpr uint64_t kMostRecords = 10'000;
  if (records_++ < kMostRecords) cuda_.recorder.write(made);
}

void InstrumentedCopies::create_copy(Entry& entry, const WrappedCall& call, const SharedContext& context) {
  constexpr uint64_t kMostShortLived = 32;
  constexpr Nanoseconds kPause = 200'000'000;
  constexpr size_t kLeastFreeMemory = size_t{256} << 20U;
  const RecordingOptions& options = cuda_.output.options;
  if (!context || !context->markers)
    throw CannotInstrument(context ? context->why_no_markers
                                   : "no CUDA context was current when the graph was instantiated");
  if (!locates() && short_lived_ >= kMostShortLived && cuda_.recorder.now() < last_made_ + kPause)
    throw CannotInstrument(
        "the program keeps creating executable graphs and destroying them after a few launches");
  last_made_ = cuda_.recorder.now();
  if (!times_nodes_ && cuda_.gpu_launches_work)
    throw CannotInstrument(
        "instrumenting a graph is not safe under CUPTI once the program has a conditional node or a "
        "device-launched graph; use --engine=light");
  cuuint64_t flags = 0;
  require(api_.executable_flags(call.output<CUgraphExec>(0), &flags), "report the executable graph's flags");
  if ((flags & CUDA_GRAPH_INSTANTIATE_FLAG_DEVICE_LAUNCH) != 0)
    throw CannotInstrument("the graph can be launched from the GPU");
  auto graph = std::make_unique<InstrumentedGraph>(api_, cuda_.ids, call.argument<CUgraph>(1));
  graph->require_kernels_in(context->handle);
  MarkerPlan plan(graph->shape(), std::max<uint64_t>(options.locate, 1));
  const size_t nodes = plan.shape.nodes.size() + plan.markers();
  size_t free = 0;
  size_t total = 0;
  require(api_.memory_info(&free, &total), "report the GPU's free memory");
  if (free < kLeastFreeMemory + (nodes * kBytesPerNode))
    throw CannotInstrument(
        "an instrumented copy of the graph would leave less than 256 MiB of GPU memory free");
  entry.nodes = nodes;
  const std::optional<size_t> first =
      (nodes_ += nodes) <= most_markers() ? context->markers->take(plan.markers()) : std::nullopt;
  if (!first)
    throw CannotInstrument(
        "instrumented copies of graphs have reached their GPU memory limit; raise --twin-memory");
  auto markers =
      std::make_shared<ReplayMarkers>(entry.executable->id, std::move(plan), context->markers, *first);
  require(api_.create_event(&entry.copy_ended, CU_EVENT_DISABLE_TIMING), "create an event");
  entry.copy = std::make_unique<InstrumentedCopy>(api_, cuda_.ids, context, std::move(markers),
                                                  std::move(graph), flags);
}

void InstrumentedCopies::release_unused_markers() {
  std::unique_lock lock(mutex_);
  std::vector<std::shared_ptr<ReplayMarkers>> unused;
  std::ranges::copy_if(markers_, std::back_inserter(unused),
                       [](const auto& markers) { return markers.use_count() == 1; });
  lock.unlock();
  std::erase_if(unused, [](const auto& markers) { return !markers->settle(); });
  for (const auto& markers : unused) report(*markers, /*at_once=*/false);
  lock.lock();
  for (const auto& markers : unused) std::erase(markers_, markers);
  lock.unlock();
}

void InstrumentedCopies::add(const WrappedCall& call, const SharedContext& context) {
  const auto entry = std::make_shared<Entry>();
  entry->executable = cuda_.graphs.find_executable(call.output<CUgraphExec>(0));
  entry->context = context;
  if (!entry->executable) return;
  remove(call.output<CUgraphExec>(0));  // an executable that was destroyed unseen may have had the handle
  release_unused_markers();
  const OwnCalls own(api_);
  try {
    create_copy(*entry, call, context);
  } catch (const CannotInstrument& reason) {
    if (entry->copy_ended != nullptr) api_.destroy_event(entry->copy_ended);
    return drop_copy(*entry, reason.what());
  }
  const MarkerPlan& plan = entry->copy->markers->plan;
  record({.stamp = cuda_.recorder.stamp(),
          .executable = entry->executable->id,
          .grouped = plan.grouped_nodes()});
  if (!times_nodes_)
    cuda_.graphs.add_instrumented_copy(entry->copy->handle(), cuda_.ids.of(entry->copy->handle()),
                                       entry->executable);
  entry->markers = entry->copy->markers;
  const std::scoped_lock lock(mutex_);
  entries_[call.output<CUgraphExec>(0)] = entry;
  markers_.push_back(entry->copy->markers);
}

void InstrumentedCopies::drop_copy(Entry& entry, const std::string& reason) {
  if (!times_nodes_) cuda_.graphs.remove_instrumented_copy(entry.executable->id);
  entry.copy.reset();
  nodes_ -= std::exchange(entry.nodes, 0);
  if (!reason.empty())
    record({.stamp = cuda_.recorder.stamp(), .executable = entry.executable->id, .why_not = reason});
}

bool InstrumentedCopies::is_sample_due(const Entry& entry) const {
  if (!times_nodes_ || cuda_.output.options.locate > 1) return false;
  const GraphTrace mode = cuda_.output.options.graph_trace;
  return cuda_.output.windows.times_all_nodes() || mode == GraphTrace::kNode ||
         (mode == GraphTrace::kSampled && entry.launches >= entry.sample_due);
}

// Applying a whole-graph update to the copy costs more than the update itself, so frequent updates are
// applied only before a sample.
void InstrumentedCopies::follow_update(Entry& entry, const WrappedCall& call) {
  constexpr uint64_t kFew = 8;
  if (has_user_objects_)
    throw CannotInstrument(
        "the graph was updated, and an instrumented copy would keep the old graph's user objects alive");
  const bool is_rare = ++entry.updates <= kFew || entry.launches >= entry.launches_at_update + kFew;
  entry.launches_at_update = entry.launches;
  is_rare || locates() || (is_sample_due(entry) && cuda_.output.windows.is_open())
      ? entry.copy->follow_update(call)
      : entry.copy->skip_update();
}

// Done before the call, because another thread may be given the same handle right after it.
void InstrumentedCopies::before(const WrappedCall& call) {
  if (call.is(Role::kDestroysExecutable)) remove(call.argument<CUgraphExec>(0));
}

void InstrumentedCopies::end_context(const SharedContext& context) {
  std::unique_lock lock(mutex_);
  std::vector<CUgraphExec> gone;
  for (const auto& [handle, entry] : entries_) {
    if (entry->context == context) gone.push_back(handle);
  }
  lock.unlock();
  for (CUgraphExec handle : gone) remove(handle);
}

void InstrumentedCopies::remove(CUgraphExec executable) {
  constexpr uint64_t kFewLaunches = 8;
  std::unique_lock table_lock(mutex_);
  const auto taken = entries_.extract(executable);
  table_lock.unlock();
  if (!taken) return;
  Entry& entry = *taken.mapped();
  const std::scoped_lock lock(entry.mutex);
  const OwnCalls own(api_);
  entry.launches < kFewLaunches ? ++short_lived_ : short_lived_ = 0;
  drop_copy(entry, "");
  if (!entry.context->has_ended) api_.destroy_event(entry.copy_ended);
}

void InstrumentedCopies::after(const WrappedCall& call, const SharedContext& context) {
  if (is_sticky(call.result) && !has_faulted_.exchange(true)) report_progress(/*at_once=*/true);
  if (!call.succeeded() || most_markers() == 0) return;
  if (call.is(Role::kRetainsUserObject)) has_user_objects_ = true;
  if (call.is(Role::kInstantiates)) return add(call, context);
  if (!call.is(Role::kUpdates) && !call.is(Role::kSetsNodeOfExecutable)) return;
  const SharedEntry entry = find(call.argument<CUgraphExec>(0));
  if (!entry) return;
  const std::scoped_lock lock(entry->mutex);
  const OwnCalls own(api_);
  try {
    if (entry->copy)
      call.is(Role::kUpdates) ? follow_update(*entry, call) : entry->copy->follow_node_update(call);
  } catch (const std::exception& reason) {
    drop_copy(*entry, reason.what());
  }
}

void InstrumentedCopies::drop_if_unfit(Entry& entry, CUstream stream) {
  CUcontext context = nullptr;
  const OwnCalls own(api_);
  if (may_miss_updates()) {
    drop_copy(entry,
              "the program may update the graph through a call that bypasses cupti-trace or is newer than "
              "this version");
  } else if (api_.stream_context(stream, &context) == CUDA_SUCCESS && context != entry.context->handle) {
    drop_copy(entry, "the graph is launched in a context other than the one it was instantiated in");
  }
}

bool InstrumentedCopies::takes_sample(Entry& entry, bool is_in_order) {
  constexpr uint64_t kLaunchesToNextTry = 64;
  const RecordingOptions& options = cuda_.output.options;
  const bool is_due = entry.copy && is_sample_due(entry);
  const bool is_stale = is_due && entry.copy->handle() == nullptr;
  if (is_stale && entry.launches > entry.launches_at_update + kLaunchesToNextTry &&
      !std::exchange(entry.has_said_it_is_stale, true))
    record({.stamp = cuda_.recorder.stamp(),
            .executable = entry.executable->id,
            .why_not = "the graph's instrumented copy missed the last update (frequent updates are applied "
                       "to the copy only just before a sampled replay)"});
  const bool is_possible = is_due && !is_stale && (locates() || is_in_order) && entry.markers->settle();
  const bool is_unlimited = options.sample_every != 0 || options.graph_trace == GraphTrace::kNode ||
                            cuda_.output.windows.times_all_nodes();
  if (is_unlimited ? is_possible : grants_sample(is_possible, entry.sample_due == 0)) {
    entry.sample_due = next_sample(entry.launches, options.sample_every);
    return true;
  }
  // While a sample is due, every update is applied to the copy.
  if (is_due && !is_stale && entry.updates != 0 && entry.launches == entry.launches_at_update)
    entry.sample_due = entry.launches + kLaunchesToNextTry;
  return false;
}

InstrumentedCopies::Launch InstrumentedCopies::before_launch(WrappedCall& call, uint32_t stream,
                                                             bool may_sample) {
  Launch launch{.entry = find(call.argument<CUgraphExec>(0)), .lock = {}, .sample = {}};
  if (!launch.entry) return {};
  Entry& entry = *launch.entry;
  launch.lock = std::unique_lock(entry.mutex);
  launch.stream = call.resolve(call.argument<CUstream>(1));
  const bool is_alone = entry.own_launches_under_way == 0;
  const bool is_in_order = is_alone && entry.last_stream.value_or(stream) == stream;
  if (entry.copy && (entry.last_stream != stream || may_miss_updates())) drop_if_unfit(entry, launch.stream);
  entry.last_stream = is_alone ? stream : kUnknownStream;
  if (may_sample && takes_sample(entry, is_in_order))
    launch.sample = std::make_shared<Sample>(Sample{.markers = entry.markers, .words = {}});
  entry.launches += may_sample ? 1 : 0;
  if (entry.copy && (launch.sample || locates())) {
    entry.markers->begin_launch(launch.sample);
    call.instrumented_copy = entry.copy->handle();
    return launch;
  }
  if (entry.copy_stream.value_or(stream) != stream && !entry.markers->settle()) {
    const OwnCalls own(api_);
    api_.wait_for_event(launch.stream, entry.copy_ended, 0);
  }
  ++entry.own_launches_under_way;
  launch.lock.unlock();
  return launch;
}

void InstrumentedCopies::after_launch(const WrappedCall& call, Launch& launch) {
  if (!launch.entry) return;
  Entry& entry = *launch.entry;
  if (!launch.lock.owns_lock()) {
    if (!call.succeeded()) {
      const std::scoped_lock lock(entry.mutex);
      entry.last_stream = kUnknownStream;
    }
    --entry.own_launches_under_way;
    return;
  }
  const OwnCalls own(api_);
  if (call.instrumented_copy == nullptr) {
    entry.markers->take_back_launch();
    entry.last_stream = kUnknownStream;
    launch.sample.reset();
    if (call.succeeded()) drop_copy(entry, "the driver failed to launch the instrumented copy");
  } else {
    entry.copy_stream = entry.last_stream;
    api_.record_event(entry.copy_ended, launch.stream);
  }
  launch.lock.unlock();
}

}  // namespace ctrace::injection
