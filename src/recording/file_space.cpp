#include "recording/file_space.h"

#include <unistd.h>

#include <algorithm>
#include <bit>
#include <utility>

namespace ctrace {

uint64_t FileSpace::usual_size() const {
  return std::clamp<uint64_t>(std::bit_floor(limit_ / 256), static_cast<uint64_t>(sysconf(_SC_PAGESIZE)),
                              256U << 10U);
}

std::optional<FileSpace::Grant> FileSpace::append(uint64_t size, uint64_t bound) {
  if (end_ + size > bound) return std::nullopt;
  return Grant{.extent = {.offset = std::exchange(end_, end_ + size), .size = size}};
}

std::optional<FileSpace::Grant> FileSpace::reuse(ChunkClass chunk_class, uint64_t least, uint64_t wanted) {
  const auto has_piece = [&] { return !free_.empty() && free_.rbegin()->first >= least; };
  if (!has_piece() &&
      std::ranges::none_of(closed_, [&](const auto& chunk) { return chunk.first.size >= least; }))
    return std::nullopt;
  while (!has_piece()) {
    const auto [oldest, closed_at] = closed_.front();
    closed_.pop_front();
    free_.emplace(oldest.size, oldest.offset);
    evicted_ = {.until = std::max(evicted_.until, closed_at), .bytes = evicted_.bytes + oldest.size};
  }
  const auto piece = free_.extract(free_.lower_bound(std::min(wanted, free_.rbegin()->first)));
  // An evictable chunk's space is reused later, so it takes the whole extent: large extents must not run out.
  const uint64_t size = chunk_class == ChunkClass::kEvictable ? piece.key() : std::min(piece.key(), wanted);
  if (size < piece.key()) free_.emplace(piece.key() - size, piece.mapped() + size);
  return Grant{.extent = {.offset = piece.mapped(), .size = size}, .replaces = piece.key()};
}

// The last sixteenth is kept for records that no usual chunk can hold.
std::optional<FileSpace::Grant> FileSpace::take(ChunkClass chunk_class, uint64_t least, uint64_t wanted) {
  std::optional<Grant> grant = append(wanted, limit_ / 16 * 15);
  if (!grant && least <= usual_size()) grant = reuse(chunk_class, least, wanted);
  if (!grant) grant = append(least, limit_);
  if (grant && chunk_class == ChunkClass::kDurable) durable_ += grant->extent.size;
  return grant;
}

void FileSpace::give_back(ChunkClass chunk_class, Extent extent, Nanoseconds now) {
  if (chunk_class == ChunkClass::kEvictable) closed_.emplace_back(extent, now);
  if (chunk_class == ChunkClass::kCallSlot) free_.emplace(extent.size, extent.offset);
}

Fullness FileSpace::fullness() const {
  if (durable_ > limit_ / 8 * 7) return Fullness::kOfFailures;
  return durable_ > limit_ / 4 * 3 || end_ > limit_ / 32 * 31 ? Fullness::kOfGraphBuilding : Fullness::kRoomy;
}

}  // namespace ctrace
