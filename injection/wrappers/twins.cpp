#include "injection/wrappers/twins.h"

#include <thread>
#include <utility>

#include "injection/cuda/sample_schedule.h"
#include "injection/host/threads.h"
#include "injection/output/maintenance.h"
#include "injection/wrappers/interception.h"

namespace ctrace::injection {
namespace {

// What the driver takes of the GPU's memory for a kernel node of an executable.
constexpr size_t kBytesPerNode = 2560;
constexpr uint32_t kUnknownStream = UINT32_MAX;

}  // namespace

struct Twins::Entry {
  SharedExecutable executable;
  SharedContext context;
  std::atomic<uint32_t> own_launches_under_way = 0;

  Mutex<Lock::kTwin> mutex;  // guards the rest
  std::unique_ptr<Twin> twin;
  size_t nodes = 0;
  uint64_t launches = 0;  // in windows
  uint64_t sample_due = 0;
  uint64_t updates = 0;
  uint64_t launches_at_update = 0;

  bool has_said_it_is_stale = false;

  // The driver runs one executable's replays one after another, whatever their streams, but not its twin's
  // with them. So the twin runs only in the stream of the launch before it, and launches in others wait for
  // it. Streams go by their ids, since a new one may have an old one's handle.
  std::optional<uint32_t> last_stream;
  std::optional<uint32_t> twins_stream;
  std::shared_ptr<ReplayMarks> marks;
  CUevent twin_ended = nullptr;
};

size_t Twins::most_marks() const {
  const RecordingOptions& options = cuda_.output.options;
  const bool has_samples = times_nodes_ && options.graph_trace != GraphTrace::kGraph;
  return locates() || has_samples ? options.twin_memory / kBytesPerNode : 0;
}

void Twins::start() {
  if (!locates()) return;
  start_thread("cupti-locate", [this] {
    while (true) {
      std::this_thread::sleep_for(Maintenance::kPeriod);
      report_progress(/*at_once=*/false);
    }
  });
}

void Twins::report_progress(bool at_once) {
  if (!locates()) return;
  std::unique_lock lock(mutex_);
  const std::vector<std::shared_ptr<ReplayMarks>> all = marks_;
  lock.unlock();
  for (const std::shared_ptr<ReplayMarks>& marks : all) report(*marks, at_once);
}

void Twins::report(ReplayMarks& marks, bool at_once) {
  if (std::optional<record::NodesInFlight> news = marks.news(at_once)) {
    news->stamp = cuda_.recorder.stamp();
    cuda_.recorder.write(*news);
  }
}

Twins::SharedEntry Twins::find(CUgraphExec executable) {
  const std::scoped_lock lock(mutex_);
  const auto found = entries_.find(executable);
  return found == entries_.end() ? nullptr : found->second;
}

// A program may make executables without end.
void Twins::record(const record::TwinMade& made) {
  constexpr uint64_t kMostRecords = 10'000;
  if (records_++ < kMostRecords) cuda_.recorder.write(made);
}

void Twins::make_twin(Entry& entry, const WrappedCall& call, const SharedContext& context) {
  constexpr uint64_t kMostShortLived = 32;
  constexpr Nanoseconds kPause = 200'000'000;
  constexpr size_t kLeastFreeMemory = size_t{256} << 20U;
  const RecordingOptions& options = cuda_.output.options;
  if (!context || !context->marks) throw NoTwin(context ? context->why_no_marks : "no context was current");
  if (!locates() && short_lived_ >= kMostShortLived && cuda_.recorder.now() < last_made_ + kPause)
    throw NoTwin("the program keeps making executables that it hardly launches");
  last_made_ = cuda_.recorder.now();
  if (!times_nodes_ && cuda_.gpu_launches_work)
    throw NoTwin("it is not safe under CUPTI once the GPU launches work itself; use --engine=light");
  cuuint64_t flags = 0;
  require(api_.executable_flags(call.output<CUgraphExec>(0), &flags), "tell its flags");
  if ((flags & CUDA_GRAPH_INSTANTIATE_FLAG_DEVICE_LAUNCH) != 0)
    throw NoTwin("it can be launched from the GPU");
  auto graph = std::make_unique<MarkedGraph>(api_, cuda_.ids, call.argument<CUgraph>(1));
  graph->require_kernels_in(context->handle);
  MarkPlan plan(graph->shape(), std::max<uint64_t>(options.locate, 1));
  const size_t nodes = plan.shape.nodes.size() + plan.marks();
  size_t free = 0;
  size_t total = 0;
  require(api_.memory_info(&free, &total), "tell its free memory");
  if (free < kLeastFreeMemory + (nodes * kBytesPerNode)) throw NoTwin("the GPU has under 256 MiB to spare");
  entry.nodes = nodes;
  const std::optional<size_t> first =
      (nodes_ += nodes) <= most_marks() ? context->marks->take(plan.marks()) : std::nullopt;
  if (!first) throw NoTwin("twins have taken all of --twin-memory");
  auto marks = std::make_shared<ReplayMarks>(entry.executable->id, std::move(plan), context->marks, *first);
  require(api_.create_event(&entry.twin_ended, CU_EVENT_DISABLE_TIMING), "make an event");
  entry.twin = std::make_unique<Twin>(api_, cuda_.ids, context, std::move(marks), std::move(graph), flags);
}

void Twins::release_unused_marks() {
  std::unique_lock lock(mutex_);
  std::vector<std::shared_ptr<ReplayMarks>> unused;
  std::ranges::copy_if(marks_, std::back_inserter(unused),
                       [](const auto& marks) { return marks.use_count() == 1; });
  lock.unlock();
  std::erase_if(unused, [](const auto& marks) { return !marks->settle(); });
  for (const auto& marks : unused) report(*marks, /*at_once=*/false);
  lock.lock();
  for (const auto& marks : unused) std::erase(marks_, marks);
  lock.unlock();
}

void Twins::add(const WrappedCall& call, const SharedContext& context) {
  const auto entry = std::make_shared<Entry>();
  entry->executable = cuda_.graphs.find_executable(call.output<CUgraphExec>(0));
  entry->context = context;
  if (!entry->executable) return;
  remove(call.output<CUgraphExec>(0));  // an executable that was destroyed unseen may have had the handle
  release_unused_marks();
  const OwnCalls own(api_);
  try {
    make_twin(*entry, call, context);
  } catch (const NoTwin& reason) {
    if (entry->twin_ended != nullptr) api_.destroy_event(entry->twin_ended);
    return drop_twin(*entry, reason.what());
  }
  const MarkPlan& plan = entry->twin->marks->plan;
  record({.stamp = cuda_.recorder.stamp(),
          .executable = entry->executable->id,
          .grouped = plan.grouped_nodes()});
  if (!times_nodes_)
    cuda_.graphs.add_twin(entry->twin->handle(), cuda_.ids.of(entry->twin->handle()), entry->executable);
  entry->marks = entry->twin->marks;
  const std::scoped_lock lock(mutex_);
  entries_[call.output<CUgraphExec>(0)] = entry;
  marks_.push_back(entry->twin->marks);
}

void Twins::drop_twin(Entry& entry, const std::string& reason) {
  if (!times_nodes_) cuda_.graphs.remove_twin(entry.executable->id);
  entry.twin.reset();
  nodes_ -= std::exchange(entry.nodes, 0);
  if (!reason.empty())
    record({.stamp = cuda_.recorder.stamp(), .executable = entry.executable->id, .why_not = reason});
}

bool Twins::is_sample_due(const Entry& entry) const {
  if (!times_nodes_ || cuda_.output.options.locate > 1) return false;
  const GraphTrace mode = cuda_.output.options.graph_trace;
  return cuda_.output.windows.times_all_nodes() || mode == GraphTrace::kNode ||
         (mode == GraphTrace::kSampled && entry.launches >= entry.sample_due);
}

// Following a whole update costs more than the update, so frequent ones are followed only before a sample.
void Twins::follow_update(Entry& entry, const WrappedCall& call) {
  constexpr uint64_t kFew = 8;
  if (has_user_objects_)
    throw NoTwin("it was updated, and a twin would keep the old graph's user objects alive");
  const bool is_rare = ++entry.updates <= kFew || entry.launches >= entry.launches_at_update + kFew;
  entry.launches_at_update = entry.launches;
  is_rare || locates() || (is_sample_due(entry) && cuda_.output.windows.is_open())
      ? entry.twin->follow_update(call)
      : entry.twin->skip_update();
}

// The handle is another thread's to get as soon as the call has been made.
void Twins::before(const WrappedCall& call) {
  if (call.is(Role::kDestroysExecutable)) remove(call.argument<CUgraphExec>(0));
}

void Twins::end_context(const SharedContext& context) {
  std::unique_lock lock(mutex_);
  std::vector<CUgraphExec> gone;
  for (const auto& [handle, entry] : entries_) {
    if (entry->context == context) gone.push_back(handle);
  }
  lock.unlock();
  for (CUgraphExec handle : gone) remove(handle);
}

void Twins::remove(CUgraphExec executable) {
  constexpr uint64_t kFewLaunches = 8;
  std::unique_lock table_lock(mutex_);
  const auto taken = entries_.extract(executable);
  table_lock.unlock();
  if (!taken) return;
  Entry& entry = *taken.mapped();
  const std::scoped_lock lock(entry.mutex);
  const OwnCalls own(api_);
  entry.launches < kFewLaunches ? ++short_lived_ : short_lived_ = 0;
  drop_twin(entry, "");
  if (!entry.context->has_ended) api_.destroy_event(entry.twin_ended);
}

void Twins::after(const WrappedCall& call, const SharedContext& context) {
  if (is_sticky(call.result) && !has_faulted_.exchange(true)) report_progress(/*at_once=*/true);
  if (!call.succeeded() || most_marks() == 0) return;
  if (call.is(Role::kRetainsUserObject)) has_user_objects_ = true;
  if (call.is(Role::kInstantiates)) return add(call, context);
  if (!call.is(Role::kUpdates) && !call.is(Role::kSetsNodeOfExecutable)) return;
  const SharedEntry entry = find(call.argument<CUgraphExec>(0));
  if (!entry) return;
  const std::scoped_lock lock(entry->mutex);
  const OwnCalls own(api_);
  try {
    if (entry->twin)
      call.is(Role::kUpdates) ? follow_update(*entry, call) : entry->twin->follow_node_update(call);
  } catch (const std::exception& reason) {
    drop_twin(*entry, reason.what());
  }
}

void Twins::drop_if_unfit(Entry& entry, CUstream stream) {
  CUcontext context = nullptr;
  const OwnCalls own(api_);
  if (may_miss_updates()) {
    drop_twin(entry, "the program may update it by a call that bypasses cupti-trace, or is newer than it");
  } else if (api_.stream_context(stream, &context) == CUDA_SUCCESS && context != entry.context->handle) {
    drop_twin(entry, "it is launched in another context than the one that it was instantiated in");
  }
}

bool Twins::takes_sample(Entry& entry, bool is_in_order) {
  constexpr uint64_t kLaunchesToNextTry = 64;
  const RecordingOptions& options = cuda_.output.options;
  const bool is_due = entry.twin && is_sample_due(entry);
  const bool is_stale = is_due && entry.twin->handle() == nullptr;
  if (is_stale && entry.launches > entry.launches_at_update + kLaunchesToNextTry &&
      !std::exchange(entry.has_said_it_is_stale, true))
    record(
        {.stamp = cuda_.recorder.stamp(),
         .executable = entry.executable->id,
         .why_not = "its last update was one of many in a row, which a twin follows only before a sample"});
  const bool is_possible = is_due && !is_stale && (locates() || is_in_order) && entry.marks->settle();
  const bool is_unlimited = options.sample_every != 0 || options.graph_trace == GraphTrace::kNode ||
                            cuda_.output.windows.times_all_nodes();
  if (is_unlimited ? is_possible : grants_sample(is_possible, entry.sample_due == 0)) {
    entry.sample_due = next_sample(entry.launches, options.sample_every);
    return true;
  }
  // While a sample is due, every update is followed.
  if (is_due && !is_stale && entry.updates != 0 && entry.launches == entry.launches_at_update)
    entry.sample_due = entry.launches + kLaunchesToNextTry;
  return false;
}

Twins::Launch Twins::before_launch(WrappedCall& call, uint32_t stream, bool may_sample) {
  Launch launch{.entry = find(call.argument<CUgraphExec>(0)), .lock = {}, .sample = {}};
  if (!launch.entry) return {};
  Entry& entry = *launch.entry;
  launch.lock = std::unique_lock(entry.mutex);
  launch.stream = call.resolve(call.argument<CUstream>(1));
  const bool is_alone = entry.own_launches_under_way == 0;
  const bool is_in_order = is_alone && entry.last_stream.value_or(stream) == stream;
  if (entry.twin && (entry.last_stream != stream || may_miss_updates())) drop_if_unfit(entry, launch.stream);
  entry.last_stream = is_alone ? stream : kUnknownStream;
  if (may_sample && takes_sample(entry, is_in_order))
    launch.sample = std::make_shared<Sample>(Sample{.marks = entry.marks, .words = {}});
  entry.launches += may_sample ? 1 : 0;
  if (entry.twin && (launch.sample || locates())) {
    entry.marks->begin_launch(launch.sample);
    call.twin = entry.twin->handle();
    return launch;
  }
  if (entry.twins_stream.value_or(stream) != stream && !entry.marks->settle()) {
    const OwnCalls own(api_);
    api_.wait_for_event(launch.stream, entry.twin_ended, 0);
  }
  ++entry.own_launches_under_way;
  launch.lock.unlock();
  return launch;
}

void Twins::after_launch(const WrappedCall& call, Launch& launch) {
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
  if (call.twin == nullptr) {
    entry.marks->take_back_launch();
    entry.last_stream = kUnknownStream;
    launch.sample.reset();
    if (call.succeeded()) drop_twin(entry, "the driver would not launch its twin");
  } else {
    entry.twins_stream = entry.last_stream;
    api_.record_event(entry.twin_ended, launch.stream);
  }
  launch.lock.unlock();
}

}  // namespace ctrace::injection
