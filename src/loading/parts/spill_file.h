// A temporary file of records, sorted by the parts that need them.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "model/moment.h"
#include "recording/reader.h"

namespace ctrace {

// The parts that need a record.
struct Audience {
  static constexpr uint32_t kAllGroups = kNone;

  bool nodes = false;  // as in Part
  bool timeline = false;
  bool outline = false;
  uint32_t group = kAllGroups;
  uint32_t first = 0;  // of the Plan's periods
  uint32_t last = 0;

  auto operator<=>(const Audience&) const = default;
};

class SpillFile {
 public:
  // It has no name, and so is gone when the process is. Throws if it cannot be made or written.
  SpillFile();

  void add(const Audience& audience, const ChunkHeader& chunk, std::string_view records, uint64_t memory);
  // Call after the last add().
  void flush();

  // It is asked once for all audiences that differ only in their periods.
  using Filter = std::function<bool(const Audience& audience)>;
  // What the records of each audience take, once loaded.
  void for_each_audience(const Filter& is_wanted,
                         const std::function<void(const Audience& audience, uint64_t memory)>& visit) const;
  // Those that some period from `first` to before `end` needs.
  void read(const Filter& is_wanted, uint32_t first, uint32_t end, const Reader::RecordVisitor& visit) const;

 private:
  using Key = std::tuple<Audience, ThreadId, ChunkClass>;
  struct Frame {
    uint64_t offset;
    uint32_t stored;
    uint32_t bytes;
  };
  struct Contents {
    std::string buffer;
    std::vector<Frame> frames;
    uint64_t memory = 0;
  };

  void write(Contents& contents);
  void for_each_contents(const Filter& is_wanted,
                         const std::function<void(const Key& key, const Contents& contents)>& visit) const;

  File file_;
  uint64_t size_ = 0;
  std::map<Key, Contents> contents_;
  std::vector<Contents*> buffered_;
  uint64_t buffered_bytes_ = 0;
};

}  // namespace ctrace
