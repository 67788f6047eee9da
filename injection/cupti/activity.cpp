#include "injection/cupti/activity.h"

#include <algorithm>
#include <climits>
#include <cstdlib>
#include <cstring>
#include <stdexcept>
#include <unordered_map>

#include "injection/host/safety.h"

namespace ctrace::injection {
namespace {

// Later layouts, up to CUPTI 13.4, only append to these, and we read none of what they add.
using KernelRecord = CUpti_ActivityKernel9;
using CopyRecord = CUpti_ActivityMemcpy5;

constexpr size_t kBufferBytes = 1U << 20U;
constexpr size_t kMostSpareBuffers = 16;

Dim3 dim3(auto x, auto y, auto z) {
  return {.x = static_cast<uint32_t>(x), .y = static_cast<uint32_t>(y), .z = static_cast<uint32_t>(z)};
}

void promise_zeroed_buffers(const Cupti& cupti, bool zeroed) {
  auto value = static_cast<uint8_t>(zeroed);
  size_t size = sizeof value;
  cupti.set_attribute(CUPTI_ACTIVITY_ATTR_ZEROED_OUT_ACTIVITY_BUFFER, &size, &value);
}

}  // namespace

class Activity::BufferDecoder {
 public:
  explicit BufferDecoder(Activity& owner)
      : owner_(owner), output_(owner.cuda_.output), recorder_(output_.recorder) {}

  void decode(const CUpti_Activity& activity) {
    switch (activity.kind) {
      case CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL:
        return kernel(reinterpret_cast<const KernelRecord&>(activity));
      case CUPTI_ACTIVITY_KIND_MEMCPY:
        return copy(reinterpret_cast<const CopyRecord&>(activity));
      case CUPTI_ACTIVITY_KIND_MEMCPY2:
        return copy(reinterpret_cast<const CUpti_ActivityMemcpyPtoP4&>(activity));
      case CUPTI_ACTIVITY_KIND_MEMSET:
        return fill(reinterpret_cast<const CUpti_ActivityMemset4&>(activity));
      case CUPTI_ACTIVITY_KIND_GRAPH_TRACE:
        return graph(reinterpret_cast<const CUpti_ActivityGraphTrace2&>(activity));
      case CUPTI_ACTIVITY_KIND_DEVICE_GRAPH_TRACE:
        return device_graph(reinterpret_cast<const CUpti_ActivityDeviceGraphTrace&>(activity));
      default:
        ++unknown_;
    }
  }

  void finish() const {
    recorder_.count(Counter::kUnknownActivity, unknown_);
    for (const auto& [executable, delivery] : deliveries_) {
      owner_.cuda_.graphs.note_delivery(executable, delivery);
      output_.metrics.note_replay(executable, delivery.last_by_node, std::nullopt);
    }
    output_.histograms.add(replays_);
    output_.histograms.renew_if_due();
  }

 private:
  template <class Record>
  record::GpuSpan span_of(const Record& activity) {
    record::GpuSpan span{.device = activity.deviceId,
                         .context = activity.contextId,
                         .stream = static_cast<uint32_t>(activity.streamId)};
    if (activity.start != 0 && activity.end > activity.start) {
      span.start = recorder_.clock.since_epoch(activity.start);
      span.duration = static_cast<Nanoseconds>(activity.end - activity.start);
    }
    if constexpr (requires { activity.correlationId; })
      span.correlation = owner_.ids_.widen(activity.correlationId);
    if constexpr (requires { activity.graphNodeId; }) span.node = NodeId{activity.graphNodeId};
    if (span.node != NodeId{}) {
      Correlation& last = deliveries_[ExecutableId{number(graph_of(span.node))}].last_by_node;
      last = std::max(last, span.correlation);
    }
    return span;
  }

  // Returns whether the work belongs to a window. If so, it counts for its executable's histogram.
  bool take(const record::GpuSpan& span, ExecutableId whole = {}) {
    if (!output_.windows.keeps_work(span.correlation, span.start)) return false;
    const bool by_node = span.node != NodeId{};
    if (!span.start || span.correlation == Correlation{} || (!by_node && whole == ExecutableId{}))
      return true;
    if (by_node && !replays_.empty() && replays_.back().replay.correlation == span.correlation) {
      extend(replays_.back().replay, *span.start, span.duration);
    } else {
      replays_.push_back(
          {.executable = by_node ? ExecutableId{number(graph_of(span.node))} : whole,
           .by_node = by_node,
           .replay = {.correlation = span.correlation, .start = *span.start, .duration = span.duration}});
    }
    return true;
  }

  record::KernelShape shape_of(const KernelRecord& kernel) {
    auto [name, is_new] = names_.try_emplace(kernel.name);
    if (is_new) name->second = recorder_.intern(kernel.name == nullptr ? "" : kernel.name);
    return {.name = name->second,
            .grid = dim3(kernel.gridX, kernel.gridY, kernel.gridZ),
            .block = dim3(kernel.blockX, kernel.blockY, kernel.blockZ),
            .cluster = dim3(kernel.clusterX, kernel.clusterY, kernel.clusterZ),
            .static_shared_memory = static_cast<uint32_t>(kernel.staticSharedMemory),
            .dynamic_shared_memory = static_cast<uint32_t>(kernel.dynamicSharedMemory),
            .registers = kernel.registersPerThread};
  }

  void kernel(const KernelRecord& kernel) {
    const record::GpuSpan span = span_of(kernel);
    if (!take(span)) return;
    const record::KernelShape shape = shape_of(kernel);
    record::KernelRan ran{.span = span, .shape = recorder_.intern(shape)};
    if (ran.shape == ShapeId{}) ran.own_shape = shape;
    recorder_.write(ran);
  }

  void copy(const auto& copy) {
    const record::GpuSpan span = span_of(copy);
    if (!take(span)) return;
    recorder_.write(record::CopyRan{.span = span,
                                    .bytes = copy.bytes,
                                    .kind = CopyKind{copy.copyKind},
                                    .source = CopyMemory{copy.srcKind},
                                    .destination = CopyMemory{copy.dstKind}});
  }

  void fill(const CUpti_ActivityMemset4& fill) {
    const record::GpuSpan span = span_of(fill);
    if (take(span))
      recorder_.write(
          record::MemsetRan{.span = span, .bytes = fill.bytes, .destination = CopyMemory{fill.memoryKind}});
  }

  void graph(const CUpti_ActivityGraphTrace2& graph) {
    record::GraphRan ran{.span = span_of(graph), .executable = ExecutableId{graph.graphId}};
    if (output_.options.locate != 0) ran.executable = owner_.cuda_.graphs.original_of(ran.executable);
    output_.metrics.note_replay(ran.executable, ran.span.correlation,
                                ran.span.start ? std::optional(ran.span.duration) : std::nullopt);
    // INT_MAX stands for the host, where a graph may begin and end.
    std::atomic<uint32_t>& last_device = owner_.last_device_;
    if (ran.span.device == INT_MAX)
      ran.span.device = graph.endDeviceId == INT_MAX ? last_device.load() : graph.endDeviceId;
    last_device = ran.span.device;
    if (take(ran.span, ran.executable)) recorder_.write(ran);
    Nanoseconds& longest = deliveries_[ran.executable].longest_replay;
    longest = std::max(longest, ran.span.duration);
  }

  void device_graph(const CUpti_ActivityDeviceGraphTrace& graph) {
    const record::GpuSpan span = span_of(graph);
    if (!take(span)) return;
    recorder_.write(record::DeviceGraphRan{.span = span,
                                           .executable = ExecutableId{graph.graphId},
                                           .launcher = ExecutableId{graph.launcherGraphId},
                                           .mode = DeviceLaunchMode{graph.deviceLaunchMode}});
  }

  Activity& owner_;
  Output& output_;
  Recorder& recorder_;
  // A name's address stands for its text only as long as the buffer lives.
  std::unordered_map<const char*, StringId> names_;
  std::unordered_map<ExecutableId, Delivery> deliveries_;
  std::vector<TimedReplay> replays_;
  uint64_t unknown_ = 0;
};

uint8_t* Activity::spare_buffer() {
  const std::scoped_lock lock(spare_mutex_);
  if (spare_.empty()) return nullptr;
  uint8_t* buffer = spare_.back();
  spare_.pop_back();
  return buffer;
}

void Activity::recycle(uint8_t* buffer, size_t used) {
  std::memset(buffer, 0, used);
  const std::scoped_lock lock(spare_mutex_);
  if (spare_.size() < kMostSpareBuffers) {
    spare_.push_back(buffer);
  } else {
    std::free(buffer);
  }
}

void Activity::take_buffer(CUcontext context, uint32_t stream, uint8_t* buffer, size_t size, size_t used) {
  Recorder& recorder = cuda_.recorder;
  BufferDecoder decoder(*this);
  CUpti_Activity* activity = nullptr;
  uint64_t records = 0;
  CUptiResult next = CUPTI_ERROR_MAX_LIMIT_REACHED;
  for (; used != 0 && (next = cupti_.next_record(buffer, used, &activity)) == CUPTI_SUCCESS; ++records)
    decoder.decode(*activity);
  if (next != CUPTI_ERROR_MAX_LIMIT_REACHED)
    recorder.count(Counter::kDropCountUnknown);  // it stopped at an incomplete record
  decoder.finish();
  if (size_t dropped = 0; cupti_.dropped_records(context, stream, &dropped) == CUPTI_SUCCESS) {
    recorder.count(Counter::kDroppedRecords, dropped);
  } else {
    recorder.count(Counter::kDropCountUnknown);
  }
  // A buffer of another size was handed out by a profiler in the program, and is not ours to free.
  if (buffer != nullptr && size == kBufferBytes) recycle(buffer, used);
  delivered_ += records;
}

void Activity::start() {
  static Activity* receiver = nullptr;  // these two callbacks take no pointer of ours
  receiver = this;
  const auto give = [](uint8_t** buffer, size_t* size, size_t* most_records) {
    *buffer = nullptr;
    *most_records = 0;
    run_safely([&] { *buffer = receiver->spare_buffer(); });
    if (*buffer == nullptr) *buffer = static_cast<uint8_t*>(std::calloc(1, kBufferBytes));
    *size = *buffer == nullptr ? 0 : kBufferBytes;
  };
  const auto take = [](CUcontext context, uint32_t stream, uint8_t* buffer, size_t size, size_t used) {
    run_safely([&] { receiver->take_buffer(context, stream, buffer, size, used); });
  };
  const auto require = [&](CUptiResult result, const char* what) {
    if (result != CUPTI_SUCCESS)
      throw std::runtime_error(std::string("CUPTI refused to time ") + what + ": " + cupti_.describe(result));
  };
  promise_zeroed_buffers(cupti_, true);
  require(cupti_.register_buffers(give, take), "GPU work");
  // With kernels alone, CUPTI 13.0 leaks memory and then loses timestamps.
  for (const auto& [kind, what] :
       {std::pair(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, "kernels"),
        std::pair(CUPTI_ACTIVITY_KIND_MEMCPY, "copies"), std::pair(CUPTI_ACTIVITY_KIND_MEMSET, "memsets")}) {
    require(cupti_.enable_activity(kind), what);
    enabled_.push_back(kind);
  }
}

void Activity::stop() {
  for (const CUpti_ActivityKind kind : enabled_) cupti_.disable_activity(kind);
  enabled_.clear();
  promise_zeroed_buffers(cupti_, false);
}

void Activity::time_peer_copies() {
  if (cupti_.quirks.timing_peer_copies_faults ||
      cupti_.enable_activity(CUPTI_ACTIVITY_KIND_MEMCPY2) != CUPTI_SUCCESS)
    cuda_.recorder.note("copies between GPUs may be missing, because CUPTI " + cupti_.version.text() +
                        " cannot time them safely");
}

}  // namespace ctrace::injection
