// Reads a recording file, even an unfinished or truncated one.
#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string_view>

#include "recording/file.h"
#include "recording/layout.h"
#include "recording/progress.h"
#include "recording/records.h"

namespace ctrace {

class Reader {
 public:
  // Throws if the file is newer than this version, or has no header and is not in a .ctrace folder.
  explicit Reader(const std::filesystem::path& path, Progress progress = {});

  [[nodiscard]] const FileHeader& header() const { return header_; }
  // The current state: default values for a finished file, and nullopt if it is damaged.
  [[nodiscard]] std::optional<LiveState> live_state() const;

  // Gives each chunk's records, still encoded. A call slot arrives as a durable OpenCall record, and
  // damage and eviction as durable records too, so that all survive being copied into another file.
  using ChunkVisitor = std::function<void(const ChunkHeader& header, std::string_view records)>;
  void for_each_chunk(const ChunkVisitor& visit) const;

  // Gives each record in file order, which is the order of writing only within one thread and class.
  // The visitor may move from the record.
  using RecordVisitor = std::function<void(const ChunkHeader& header, record::Record& record)>;
  void for_each_record(const RecordVisitor& visit) const;
  // The same, with the bytes of each.
  using EncodedVisitor =
      std::function<void(const ChunkHeader& header, record::Record& record, std::string_view bytes)>;
  void for_each_encoded_record(const EncodedVisitor& visit) const;

 private:
  void decode_chunks(const auto& visit) const;
  [[nodiscard]] bool has_checksums() const { return header_.version >= 2; }
  [[nodiscard]] bool is_intact(const ChunkHeader& header, std::string_view payload) const;
  [[nodiscard]] ChunkHeader header_now(uint64_t offset, ChunkHeader before) const;
  [[nodiscard]] uint64_t next_chunk_after(uint64_t offset, uint64_t size) const;

  File file_;
  FileHeader header_;
  bool lacks_header_ = false;  // and then the epoch is 0
  Progress progress_;
};

}  // namespace ctrace
