// Writes a recording file from many threads, such that what was written outlives the process.
#pragma once

#include <array>
#include <atomic>
#include <filesystem>
#include <functional>
#include <list>
#include <mutex>

#include "recording/call_records.h"
#include "recording/chunk_buffers.h"
#include "recording/encoder.h"
#include "recording/file_space.h"
#include "recording/layout.h"

namespace ctrace {

struct SizeLimit {
  uint64_t bytes = UINT64_MAX;
  std::function<Nanoseconds()> now = [] { return Nanoseconds{0}; };  // timestamps evictions
};

// Hands out chunks of one file, which sync() copies into it. All failures throw; none raises a signal.
class Writer {
 public:
  enum class Storage : uint8_t {
    kAutomatic,  // mapped, on the file systems where reserved space cannot fault
    kBuffered,   // in plain memory, as on the others; for tests
  };

  struct Chunk {
    ChunkHeader* header;  // the payload follows it
    FileSpace::Grant place;
    record::Evicted evicted;  // up to and for this chunk
    bool closed = false;
    std::optional<uint32_t> checksum{};  // of the part already copied to the file
    uint32_t synced = 0;
    [[nodiscard]] char* payload() const { return reinterpret_cast<char*>(header + 1); }
  };
  using ChunkHandle = std::list<Chunk>::iterator;

  // Creates the file, which must not exist, and locks it to show that it is being written.
  Writer(const std::filesystem::path& path, int64_t epoch, Storage storage = Storage::kAutomatic,
         SizeLimit limit = {});

  // With room for `least` bytes of records, and as a rule for `wanted`.
  ChunkHandle open_chunk(ChunkClass chunk_class, ThreadId thread, size_t least, size_t wanted);
  void close_chunk(ChunkHandle chunk);

  // Whether records outlive the process without sync(). If not, the file system may be a remote one, and
  // only sync() and hand_over() ever wait for it.
  [[nodiscard]] bool is_mapped() const { return buffers_.is_mapped(); }
  // Copies what has been committed into the file. Call it often.
  void sync();
  [[nodiscard]] Fullness fullness() const { return fullness_.load(std::memory_order_relaxed); }
  // Of all chunks so far, dropped or not.
  [[nodiscard]] uint64_t bytes_begun() const { return bytes_begun_.load(std::memory_order_relaxed); }

  // Makes the next sync() tell `ctl` how far its requests have been carried out.
  void acknowledge(uint64_t requests_read) { requests_read_ = requests_read; }

  // Says in the header, which needs no new space, that records are missing from here on.
  void mark_stopped() const noexcept;

  // Syncs for the last time, and lets `finish` take the file.
  void hand_over();
  // In a forked child: releases the files and lock inherited from the parent. Nothing else may be called
  // afterwards.
  void abandon() noexcept;

 private:
  void copy_chunks();
  void copy_chunk(Chunk& chunk);
  void write_header(uint64_t offset, ChunkHeader header, std::string_view payload = {});
  void clear_for_reuse(const Chunk& chunk);
  void write_state();

  const int64_t epoch_;
  const std::function<Nanoseconds()> now_;
  std::atomic<Fullness> fullness_ = Fullness::kRoomy;
  std::atomic<uint64_t> bytes_begun_ = 0;
  std::atomic<uint64_t> requests_read_ = 0;

  std::mutex file_mutex_;  // guards these three, and is taken first
  GuardedFile file_;
  LiveState state_;
  bool handed_over_ = false;

  std::mutex mutex_;  // guards the rest, and is not held while the file is written
  FileSpace space_;
  ChunkBuffers buffers_;
  uint64_t chunks_begun_ = 0;
  std::list<Chunk> chunks_;  // that are open or not yet copied, in the order in which they were begun
  uint64_t closed_bytes_ = 0;
};

// One thread's writer. It uses no lock, system call or allocation, except when a chunk is full.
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
