// The memory in which chunks are filled. Where that is safe, it is mapped from a hidden file beside the
// recording file, so that what a crash leaves in it can be read. The recording file itself is never mapped:
// whoever truncated it would kill the process with SIGBUS.
//
// The hidden file is a sequence of fixed-size buffers. A buffer that holds no chunk has no magic number.
#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "recording/guarded_file.h"
#include "recording/layout.h"

namespace ctrace {

// .NAME.rec.open for NAME.rec.
std::filesystem::path buffer_file_of(const std::filesystem::path& file);

class ChunkBuffers {
 public:
  ChunkBuffers() = default;
  ~ChunkBuffers();
  ChunkBuffers(const ChunkBuffers&) = delete;
  ChunkBuffers& operator=(const ChunkBuffers&) = delete;

  // Call before the first take(). Does nothing on a file system where a mapping can fault.
  void map_beside(const std::filesystem::path& file);
  [[nodiscard]] bool is_mapped() const { return file_.has_value(); }

  // A copy of `header`, with room for its payload behind it.
  ChunkHeader* take(const ChunkHeader& header);
  void give_back(ChunkHeader* buffer);

  // The buffers stay usable.
  void remove_file() const;
  void abandon() noexcept;

 private:
  void add_buffer(size_t size);

  std::optional<GuardedFile> file_;
  std::vector<std::span<char>> all_;
  std::multimap<size_t, ChunkHeader*> free_;  // by size
};

struct BufferedChunk {
  ChunkHeader header;
  std::string records;
};

// What the hidden file beside a recording file holds now, by sequence number.
std::map<uint64_t, BufferedChunk> read_buffered_chunks(const std::filesystem::path& file);

}  // namespace ctrace
