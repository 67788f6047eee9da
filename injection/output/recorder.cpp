#include "injection/output/recorder.h"

#include <sys/prctl.h>
#include <unistd.h>

#include <cstdio>

#include "injection/host/log.h"
#include "injection/host/threads.h"
#include "recording/process_records.h"
#include "recording/writer.h"

namespace ctrace::injection {
namespace {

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
  // record is kept for good only with the first other such record of that thread.
  explicit ThreadOutput(Writer& writer) : chunks(writer, ThreadId{static_cast<uint32_t>(gettid())}) {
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

Recorder::Recorder() = default;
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
  clock.epoch = read_clock(CLOCK_REALTIME);
  writer_ = std::make_unique<Writer>(file, clock.epoch, Writer::Storage::kAutomatic,
                                     SizeLimit{.bytes = max_size, .now = [this] { return now(); }});
  recording_ = true;
}

bool Recorder::close() {
  write_clock_anchor();
  write(record::End{.time = now()});
  sync();
  const bool whole = recording_.exchange(false);
  writer_->unlock();
  return whole;
}

void Recorder::stop(const char* reason) noexcept {
  if (!recording_.exchange(false)) return;
  writer_->mark_stopped();
  std::array<char, 1024> line{};
  (void)std::snprintf(line.data(), line.size(), "%s; recording has stopped, and the program runs on", reason);
  log_line(line.data());
}

void Recorder::abandon() noexcept {
  if (writer_) writer_->abandon();
}

void Recorder::sync() {
  with_output([this](ThreadOutput&) { writer_->sync(); });
}

double Recorder::share_of_limit_written() const {
  return static_cast<double>(writer_->bytes_begun()) / static_cast<double>(size_limit_);
}

void Recorder::acknowledge_requests(uint64_t position) {
  with_output([&](ThreadOutput&) { writer_->acknowledge(position); });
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

void Recorder::write_into_full_file(ThreadOutput& output, RecordRef record, Retention retention) {
  if (!said_file_is_full_.exchange(true)) {
    count(Counter::kGraphBuildingDropped);
    warn("construction has filled --max-size, so later graphs, updates and allocations are not recorded");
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
  constexpr size_t kMostRemembered = 1U << 16U;  // a grid can differ in every launch
  const std::scoped_lock lock(shapes_mutex_);
  if (shapes_.size() == kMostRemembered) shapes_.clear();
  const auto [entry, added] =
      shapes_.try_emplace({number(shape.name), shape.grid.x, shape.grid.y, shape.grid.z, shape.block.x,
                           shape.block.y, shape.block.z, shape.cluster.x, shape.cluster.y, shape.cluster.z,
                           shape.static_shared_memory, shape.dynamic_shared_memory, shape.registers},
                          ShapeId{shapes_given_ + 1});
  shape.id = entry->second;
  shapes_given_ += added ? 1 : 0;
  if (added) write(shape);
  return shape.id;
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
