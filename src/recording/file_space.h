// Decides where each chunk goes in a file of limited size, evicting the oldest chunks to make room.
//
// Space is split and never joined, so a reader of a live file always finds a header where it expects one.
#pragma once

#include <deque>
#include <map>
#include <optional>

#include "recording/history_records.h"
#include "recording/layout.h"

namespace ctrace {

// How much of the size limit is taken by chunks that cannot be dropped.
enum class Fullness : uint8_t {
  kRoomy,
  kOfGraphBuilding,  // three quarters
  kOfFailures,       // seven eighths
};

class FileSpace {
 public:
  struct Extent {
    uint64_t offset = 0;
    uint64_t size = 0;
  };
  struct Grant {
    Extent extent;
    uint64_t replaces = 0;  // the size of the chunk that was there; 0 at the end of the file
  };

  // All sizes are whole pages.
  FileSpace(uint64_t first_chunk, uint64_t limit) : end_(first_chunk), limit_(limit) {}

  // Small enough that many threads' open chunks fit into the limit.
  [[nodiscard]] uint64_t usual_size() const;

  // At least `least` bytes, or `wanted` if that evicts nothing more. Empty if the limit leaves no room.
  std::optional<Grant> take(ChunkClass chunk_class, uint64_t least, uint64_t wanted);
  // For a chunk that has been closed.
  void give_back(ChunkClass chunk_class, Extent extent, Nanoseconds now);

  [[nodiscard]] const record::Evicted& evicted() const { return evicted_; }
  [[nodiscard]] Fullness fullness() const;

 private:
  std::optional<Grant> append(uint64_t size, uint64_t bound);
  std::optional<Grant> reuse(ChunkClass chunk_class, uint64_t least, uint64_t wanted);

  uint64_t end_;
  uint64_t limit_;
  uint64_t durable_ = 0;
  std::deque<std::pair<Extent, Nanoseconds>> closed_;  // evictable chunks, and when each was closed
  std::multimap<uint64_t, uint64_t> free_;             // offsets, by size
  record::Evicted evicted_;
};

}  // namespace ctrace
