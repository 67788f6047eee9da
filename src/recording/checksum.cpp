#include "recording/checksum.h"

#define XXH_INLINE_ALL
#define XXH_FORCE_MEMORY_ACCESS 0  // by memcpy: its other ways break the aliasing rules on our structs
#include <xxhash.h>

namespace ctrace {
namespace {

template <class Header>
uint32_t checksum_of_header(Header header, int64_t epoch) {
  header.checksum = 0;
  return XXH32(&header, sizeof header, XXH32(&epoch, sizeof epoch, 0));
}

}  // namespace

uint32_t checksum_of(ChunkHeader header, std::string_view payload, int64_t epoch) {
  return XXH32(payload.data(), payload.size(), checksum_of_header(header, epoch));
}

uint32_t checksum_of(LiveState state, int64_t epoch) { return checksum_of_header(state, epoch); }

}  // namespace ctrace
