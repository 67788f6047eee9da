#include "injection/output/recorder.h"

#include <sys/prctl.h>
#include <unistd.h>

#include <cstdio>

#include "injection/host/log.h"
#include "injection/host/threads.h"
#include "injection/output/syncer.h"
#include "recording/process_records.h"
#include "recording/writer.h"

namespace ctrace::injection {
namespace {

constexpr size_t kMostOtherThreads = 16;

void find_stack(record::Thread& thread) {
  constexpr size_t kLargest = 64U << 20U;  // without a limit, the main thread's is said to reach the heap
  pthread_attr_t attributes;
  if (pthread_getattr_np(pthread_self(), &attributes) != 0) return;
  void* lowest = nullptr;
  if (size_t bytes = 0; pthread_attr_getstack(&attributes, &lowest, &bytes) == 0) {
    thread.stack_bytes = std::min(bytes, kLargest);
    thread.stack = address_of(static_cast<char*>(lowest) + (bytes - thread.stack_bytes));
  }
  pthread_attr_destroy(&attributes);
}

}  // namespace

struct Recorder::ThreadOutput {
  ThreadWriter chunks;
  std::optional<record::Thread> not_yet_durable;

  // A server may start a thread for each request, and those must not use up the size limit. So a thread's
  // record is kept permanently only with the first other such record of that thread.
  explicit ThreadOutput(Writer& writer) : chunks(writer, ThreadId{this_thread_id()}) {
    std::array<char, 17> name{};
    prctl(PR_GET_NAME, name.data());
    find_stack(not_yet_durable.emplace(record::Thread{.name = name.data()}));
    chunks.write(ChunkClass::kEvictable, *not_yet_durable);
  }
  ~ThreadOutput() {
    run_safely([this] { chunks.close(); });
  }
  ThreadOutput(const ThreadOutput&) = delete;
  ThreadOutput& operator=(const ThreadOutput&) = delete;
};

struct Recorder::OtherThreads : std::map<ThreadId, ThreadWriter> {};

Recorder::Recorder() : others_(std::make_unique<OtherThreads>()) {}
Recorder::~Recorder() = default;

// A failure ends the recording but not the caller, which may have CUPTI's state to keep safe.
template <class Use>
void Recorder::with_output(Use&& use) {
  if (!recording_.load(std::memory_order_acquire)) return;
  try {
    use(per_thread<ThreadOutput>(*writer_));
  } catch (const std::exception& error) {
    stop(error.what());
  }
}

void Recorder::open(const std::filesystem::path& file, uint64_t max_size) {
  size_limit_ = max_size;
  writer_ = std::make_unique<Writer>(file, clock.epoch(), Writer::Storage::kAutomatic,
                                     SizeLimit{.bytes = max_size, .now = [this] { return now(); }});
  syncer_ = std::make_unique<Syncer>([this](bool is_last) { sync_file(is_last); });
  recording_ = true;
}

void Recorder::sync_file(bool is_last) noexcept {
  try {
    if (stopped_) writer_->mark_stopped();
    is_last ? writer_->hand_over() : writer_->sync();
  } catch (const std::exception& error) {
    stop(error.what());
  }
}

bool Recorder::close() {
  write_clock_anchor();
  write(record::End{.time = now()});
  recording_ = false;
  if (!syncer_->end(std::chrono::seconds(10))) stop("the recording's file system is not responding");
  return !stopped_;
}

void Recorder::stop(const char* reason) noexcept {
  if (!syncer_ || stopped_.exchange(true)) return;
  recording_ = false;
  if (writer_->is_mapped()) writer_->mark_stopped();
  std::array<char, 1024> line{};
  (void)std::snprintf(line.data(), line.size(),
                      "%s; recording has stopped, and the program continues untraced", reason);
  log_line(line.data());
}

void Recorder::abandon() noexcept {
  if (writer_) writer_->abandon();
}

void Recorder::sync() {
  if (recording_ && !writer_->is_mapped()) syncer_->sync_now(std::chrono::milliseconds(500));
}

double Recorder::share_of_limit_written() const {
  return static_cast<double>(writer_->bytes_begun()) / static_cast<double>(size_limit_);
}

void Recorder::acknowledge_requests(uint64_t position) {
  if (recording_) writer_->acknowledge(position);
}

void Recorder::write(RecordRef record, Retention retention) {
  with_output([&](ThreadOutput& output) {
    if (retention == Retention::kEvictable) return output.chunks.write(ChunkClass::kEvictable, record);
    if (writer_->fullness() != Fullness::kRoomy) return write_into_full_file(output, record, retention);
    if (output.not_yet_durable) {
      output.chunks.write(ChunkClass::kDurable, *output.not_yet_durable);
      output.not_yet_durable.reset();
    }
    output.chunks.write(ChunkClass::kDurable, record);
  });
}

// A chunk names its thread.
void Recorder::write_for(ThreadId thread, std::span<const RecordRef> records) {
  if (thread == ThreadId{this_thread_id()}) {
    for (const RecordRef record : records) write(record, Retention::kGraphBuilding);
    return;
  }
  with_output([&](ThreadOutput& output) {
    if (writer_->fullness() != Fullness::kRoomy)
      return write_into_full_file(output, records.front(), Retention::kGraphBuilding);
    const std::scoped_lock lock(others_mutex_);
    ThreadWriter& chunks = others_->try_emplace(thread, *writer_, thread).first->second;
    for (const RecordRef record : records) chunks.write(ChunkClass::kDurable, record);
    if (others_->size() <= kMostOtherThreads) return;
    for (auto& [id, other] : *others_) other.close();
    others_->clear();
  });
}

void Recorder::write_into_full_file(ThreadOutput& output, RecordRef record, Retention retention) {
  if (!said_file_is_full_.exchange(true)) {
    count(Counter::kGraphBuildingDropped);
    warn(
        "graph-building records have reached --max-size, so later graphs, updates and allocations are not "
        "recorded; raise --max-size to keep them");
  }
  if (retention == Retention::kGraphBuilding || !recording_) return;
  const bool lasts = retention == Retention::kDefinition ||
                     (retention == Retention::kFailure && writer_->fullness() != Fullness::kOfFailures);
  output.chunks.write(lasts ? ChunkClass::kDurable : ChunkClass::kEvictable, record);
}

void Recorder::write_clock_anchor() {
  write(record::ClockAnchor{
      .time = now(), .wall = read_clock(CLOCK_REALTIME), .monotonic = read_clock(CLOCK_MONOTONIC)});
}

void Recorder::enter_call(const record::OpenCall& call) {
  with_output([&](ThreadOutput& output) { output.chunks.enter_call(call); });
}

void Recorder::leave_call() {
  with_output([](ThreadOutput& output) { output.chunks.leave_call(); });
}

StringId Recorder::intern(std::string_view text) {
  const std::scoped_lock lock(strings_mutex_);
  if (const auto known = strings_.find(text); known != strings_.end()) return known->second;
  const auto id = static_cast<uint32_t>(strings_.size() + 1);
  write(record::String{.id = id, .text = std::string(text)});
  return strings_.emplace(text, StringId{id}).first->second;
}

ShapeId Recorder::intern(record::KernelShape shape) {
  // A grid can differ in every launch, and shapes are kept permanently.
  const uint64_t most = std::min<uint64_t>(1U << 16U, size_limit_ / 1024);
  const std::array key = {number(shape.name),
                          shape.grid.x,
                          shape.grid.y,
                          shape.grid.z,
                          shape.block.x,
                          shape.block.y,
                          shape.block.z,
                          shape.cluster.x,
                          shape.cluster.y,
                          shape.cluster.z,
                          shape.static_shared_memory,
                          shape.dynamic_shared_memory,
                          shape.registers};
  const std::scoped_lock lock(shapes_mutex_);
  if (const auto known = shapes_.find(key); known != shapes_.end()) return known->second;
  if (shapes_.size() >= most) return {};
  shape.id = ShapeId{static_cast<uint32_t>(shapes_.size() + 1)};
  write(shape);
  return shapes_[key] = shape.id;
}

void Recorder::count(Counter counter, uint64_t amount) {
  if (amount != 0) write(record::Count{.counter = counter, .amount = amount});
}

void Recorder::note(const std::string& text) { write(record::Notice{.text = text}); }

void Recorder::warn(const std::string& text) {
  log_line(text);
  note(text);
}

}  // namespace ctrace::injection
