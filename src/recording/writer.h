// Writes a recording file from many threads, such that what was written outlives the process.
#pragma once

#include <sys/stat.h>

#include <array>
#include <atomic>
#include <filesystem>
#include <functional>
#include <list>
#include <mutex>

#include "recording/call_records.h"
#include "recording/encoder.h"
#include "recording/file.h"
#include "recording/file_space.h"
#include "recording/layout.h"

namespace ctrace {

struct SizeLimit {
  uint64_t bytes = UINT64_MAX;
  std::function<Nanoseconds()> now = [] { return Nanoseconds{0}; };  // dates what is dropped
};

// Hands out chunks of one file. All failures throw; none raises a signal.
class Writer {
 public:
  enum class Storage : uint8_t {
    kAutomatic,  // mapped, on the file systems where reserved space cannot fault
    kBuffered,   // in memory until sync(), as on the others; for tests
  };

  struct Chunk {
    ChunkHeader* header;  // the payload follows it
    uint64_t offset;
    uint32_t synced = 0;
    [[nodiscard]] char* payload() const { return reinterpret_cast<char*>(header + 1); }
  };
  using ChunkHandle = std::list<Chunk>::iterator;

  // Creates the file, which must not exist, and locks it to show that it is being written.
  Writer(const std::filesystem::path& path, int64_t epoch, Storage storage = Storage::kAutomatic,
         SizeLimit limit = {});
  ~Writer();
  Writer(const Writer&) = delete;
  Writer& operator=(const Writer&) = delete;

  // With room for `least` bytes of records, and as a rule for `wanted`.
  ChunkHandle open_chunk(ChunkClass chunk_class, ThreadId thread, size_t least, size_t wanted);
  void close_chunk(ChunkHandle chunk);

  // Passes what has been committed to the operating system. Mapped chunks need none.
  void sync();
  [[nodiscard]] Fullness fullness() const { return fullness_.load(std::memory_order_relaxed); }
  // Of all chunks so far, dropped or not.
  [[nodiscard]] uint64_t bytes_begun() const { return bytes_begun_.load(std::memory_order_relaxed); }

  // Tells `ctl` how far its requests have been carried out.
  void acknowledge(uint64_t requests_read);

  // Says in the header, which needs no new space, that records are missing from here on.
  void mark_stopped() const noexcept;

  // Lets `finish` take the file.
  void unlock();
  // In a forked child: drops the share in the parent's file and lock. Nothing else may be called afterwards.
  void abandon() noexcept;

 private:
  [[nodiscard]] bool is_our_file(const struct stat& status) const {
    return status.st_dev == device_ && status.st_ino == inode_;
  }
  void check_descriptor();
  void write_state();
  void clear_for_reuse(const FileSpace::Grant& grant);
  void sync_chunk(Chunk& chunk);
  void release(const Chunk& chunk) const;

  File file_;
  dev_t device_ = 0;
  ino_t inode_ = 0;
  bool mapped_ = false;
  std::function<Nanoseconds()> now_;
  std::atomic<Fullness> fullness_ = Fullness::kRoomy;
  std::atomic<uint64_t> bytes_begun_ = 0;

  std::mutex mutex_;  // guards the members below
  FileSpace space_;
  LiveState state_;
  uint64_t chunks_begun_ = 0;
  std::list<Chunk> open_chunks_;
};

// One thread's way into the file: no lock, system call or allocation except when a chunk is full.
class ThreadWriter {
 public:
  ThreadWriter(Writer& writer, ThreadId thread) : writer_(writer), thread_(thread) {}

  void write(ChunkClass chunk_class, RecordRef record);
  void enter_call(const record::OpenCall& call);
  void leave_call();
  // Gives the chunks back; the next write begins new ones.
  void close();

 private:
  struct Lane {
    std::optional<Writer::ChunkHandle> chunk;
    size_t next_capacity = 1;
  };

  Writer::Chunk& chunk_with_room(ChunkClass chunk_class, size_t bytes);

  Writer& writer_;
  ThreadId thread_;
  RecordEncoder encoder_;
  std::array<Lane, 3> lanes_;  // by ChunkClass
  CallSlot* slot_ = nullptr;
};

}  // namespace ctrace
