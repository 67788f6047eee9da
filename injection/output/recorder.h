// This process's recording file, for use from any thread. Until it is opened it ignores all records; so it
// does after any failure, whose cause it says once.
#pragma once

#include <array>
#include <atomic>
#include <filesystem>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "injection/host/locks.h"
#include "injection/output/clock.h"
#include "recording/call_records.h"
#include "recording/counters.h"
#include "recording/gpu_records.h"
#include "recording/record_ref.h"

namespace ctrace {
class Writer;
}

namespace ctrace::injection {

class Syncer;

// A library has one, since each thread keeps its chunks of the file.
class Recorder {
 public:
  Recorder();
  ~Recorder();
  Recorder(const Recorder&) = delete;
  Recorder& operator=(const Recorder&) = delete;

  // Throws if the file cannot be made.
  void open(const std::filesystem::path& file, uint64_t max_size);
  // Marks a clean end and hands the file over to `finish`. False if recording had stopped before.
  bool close();
  void stop(const char* reason) noexcept;
  // In a forked child.
  void abandon() noexcept;
  // Makes what has been written outlive the process, if the file system answers in time.
  void sync();

  template <IsRecord Record>
  void write(const Record& record) {
    write(record, record.retention());
  }
  // For graph building that will matter only if the program goes on to depend on it. It is then written
  // again, by write_for(), and readers take the two for one.
  void write_evictable(RecordRef record) { write(record, Retention::kEvictable); }
  // As graph building, and as if that thread wrote them. There must be at least one.
  void write_for(ThreadId thread, std::span<const RecordRef> records);
  void write_clock_anchor();
  // Keeps the calling thread's call in the file, for a hang or a kill to leave behind.
  void enter_call(const record::OpenCall& call);
  void leave_call();

  StringId intern(std::string_view text);
  // 0 if there are too many already.
  ShapeId intern(record::KernelShape shape);
  void count(Counter counter, uint64_t amount = 1);
  // Keeps the message in the recording, for the summary.
  void note(const std::string& text);
  // The same, and tells the user now.
  void warn(const std::string& text);

  uint64_t next_sequence() { return sequence_.fetch_add(1, std::memory_order_relaxed) + 1; }
  [[nodiscard]] uint64_t last_sequence() const { return sequence_.load(std::memory_order_relaxed); }
  [[nodiscard]] Nanoseconds now() const { return clock.now(); }
  // For what happens outside any call.
  record::Stamp stamp(OriginId origin = {}) {
    return {.sequence = next_sequence(), .time = now(), .origin = origin};
  }

  [[nodiscard]] uint64_t size_limit() const { return size_limit_; }
  // Of all that was ever written, so it goes on rising once old records are dropped.
  [[nodiscard]] double share_of_limit_written() const;
  // Running totals are written again after this share. Evictable chunks always have twice that.
  static constexpr double kShareBetweenRenewals = 1.0 / 32;
  void acknowledge_requests(uint64_t position);

  Clock clock;

 private:
  struct ThreadOutput;
  struct OtherThreads;

  void sync_file(bool is_last) noexcept;
  template <class Use>
  void with_output(Use&& use);
  void write(RecordRef record, Retention retention);
  void write_into_full_file(ThreadOutput& output, RecordRef record, Retention retention);

  std::unique_ptr<Writer> writer_;
  uint64_t size_limit_ = 0;
  std::atomic<bool> recording_ = false;
  std::atomic<bool> stopped_ = false;  // by a failure
  std::atomic<bool> said_file_is_full_ = false;

  alignas(64) std::atomic<uint64_t> sequence_ = 0;  // on a cache line of its own

  alignas(64) Mutex<Lock::kDefinitions> strings_mutex_;
  std::map<std::string, StringId, std::less<>> strings_;
  Mutex<Lock::kDefinitions> shapes_mutex_;
  std::map<std::array<uint32_t, 13>, ShapeId> shapes_;
  Mutex<Lock::kDefinitions> others_mutex_;
  std::unique_ptr<OtherThreads> others_;

  std::unique_ptr<Syncer> syncer_;  // last, because its thread uses the rest
};

}  // namespace ctrace::injection
