// The fixed-size parts of a recording file. Integers are little-endian.
#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <string_view>

#include "recording/values.h"

namespace ctrace {

static_assert(std::endian::native == std::endian::little);

inline constexpr std::array<char, 8> kFileMagic = {'C', 'T', 'R', 'A', 'C', 'E', '\r', '\n'};
inline constexpr uint32_t kFormatVersion = 2;
inline constexpr uint32_t kChunkMagic = 0x4b4e4843;  // "CHNK"
inline constexpr uint32_t kLargestChunk = 256U << 20U;
inline constexpr size_t kLongestVarint = 10;
inline constexpr uint64_t kVarintContinues = 0x80;  // in each byte but the last
inline constexpr std::string_view kFolderSuffix = ".ctrace";
inline constexpr std::string_view kFileSuffix = ".rec";

struct FileHeader {
  std::array<char, 8> magic = kFileMagic;
  uint32_t version = kFormatVersion;
  uint32_t first_chunk = sizeof(FileHeader);  // its offset
  int64_t epoch = 0;                          // Unix time in nanoseconds; records count from here
  uint32_t chunks_plus_one = 0;               // minimum chunk count + 1; 0 until finished
  uint32_t stopped = 0;                       // the writer failed; the process continued unrecorded

  [[nodiscard]] bool is_finished() const { return chunks_plus_one != 0; }
};
static_assert(sizeof(FileHeader) == 32);

// Follows the header of a file that is not finished, and is rewritten in place.
struct LiveState {
  int64_t evicted_until = 0;
  uint64_t evicted_bytes = 0;
  uint64_t requests_read = 0;  // a position in the folder's file of control requests
  uint64_t length = 0;         // the file's minimum length; from version 2
  uint64_t checksum = 0;       // from version 2
};
static_assert(sizeof(LiveState) == 40);

enum class ChunkClass : uint16_t {
  kDurable,    // definitions, graph building and failures
  kEvictable,  // launches and timings
  kCallSlot,   // one CallSlot, rewritten in place
};

enum class Compression : uint16_t { kRaw, kZstd };

struct ChunkHeader {
  uint32_t magic = kChunkMagic;
  ChunkClass chunk_class = ChunkClass::kDurable;
  Compression compression = Compression::kRaw;
  ThreadId thread{};
  uint32_t stored = 0;     // bytes between this header and the next
  uint32_t committed = 0;  // bytes of whole records, before compression
  uint32_t checksum = 0;   // from version 2
  uint64_t sequence = 0;   // the order in which chunks were begun
};
static_assert(sizeof(ChunkHeader) == 32);

// The call that a thread is in now. After a hang or a kill, it shows where the thread was.
struct CallSlot {
  uint32_t name = 0;  // a StringId, written last; 0 between calls
  uint32_t api = 0;
  uint64_t correlation = 0;
  int64_t start = 0;
  uint32_t origin = 0;
  uint32_t executable = 0;
};
static_assert(sizeof(CallSlot) == 32);

}  // namespace ctrace
