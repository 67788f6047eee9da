#include "loading/parts/spill_file.h"

#include <fcntl.h>
#include <unistd.h>
#include <zstd.h>

#include <cstdlib>
#include <system_error>

#include "recording/decoder.h"

namespace ctrace {
namespace {

[[noreturn]] void throw_with_remedy(const std::exception& error) {
  throw std::runtime_error(std::string(error.what()) +
                           "; a large recording is read through a temporary file, so set TMPDIR to a folder "
                           "with enough free space");
}

File open_temporary() try {
  std::string name = std::filesystem::temp_directory_path() / "cupti-trace-XXXXXX";
  const int made = mkstemp(name.data());
  if (made < 0) throw_file_error("create", name, errno);
  close(made);
  return {name, O_RDWR | O_NOFOLLOW};
} catch (const std::system_error& error) {
  throw_with_remedy(error);
}

}  // namespace

SpillFile::SpillFile() : file_(open_temporary()) { unlink(file_.path().c_str()); }

void SpillFile::add(const Audience& audience, const ChunkHeader& chunk, std::string_view records,
                    uint64_t memory) {
  constexpr uint64_t kMostBuffered = 16U << 20U;
  Contents& contents = contents_[{audience, chunk.thread, chunk.chunk_class}];
  if (contents.buffer.empty()) buffered_.push_back(&contents);
  contents.buffer += records;
  contents.memory += memory;
  buffered_bytes_ += records.size();
  if (buffered_bytes_ > kMostBuffered) flush();
}

void SpillFile::write(Contents& contents) try {
  const std::string records = std::exchange(contents.buffer, {});
  std::string frame(ZSTD_compressBound(records.size()), '\0');
  const size_t size = ZSTD_compress(frame.data(), frame.size(), records.data(), records.size(), 1);
  if (ZSTD_isError(size) != 0) throw std::bad_alloc();
  file_.write_at(size_, {frame.data(), size});
  contents.frames.push_back({.offset = std::exchange(size_, size_ + size),
                             .stored = static_cast<uint32_t>(size),
                             .bytes = static_cast<uint32_t>(records.size())});
} catch (const std::system_error& error) {
  throw_with_remedy(error);
}

void SpillFile::flush() {
  for (Contents* contents : std::exchange(buffered_, {})) write(*contents);
  buffered_bytes_ = 0;
}

void SpillFile::for_each_contents(const Filter& is_wanted,
                                  const std::function<void(const Key&, const Contents&)>& visit) const {
  for (auto entry = contents_.begin(); entry != contents_.end();) {
    Audience after_all_periods = std::get<Audience>(entry->first);
    after_all_periods.first = kNone;
    const auto end = contents_.lower_bound({after_all_periods, {}, {}});
    if (!is_wanted(std::get<Audience>(entry->first))) entry = end;
    for (; entry != end; ++entry) visit(entry->first, entry->second);
  }
}

void SpillFile::for_each_audience(const Filter& is_wanted,
                                  const std::function<void(const Audience&, uint64_t)>& visit) const {
  for_each_contents(is_wanted, [&](const Key& key, const Contents& contents) {
    visit(std::get<Audience>(key), contents.memory);
  });
}

void SpillFile::read(const Filter& is_wanted, uint32_t first, uint32_t end,
                     const Reader::RecordVisitor& visit) const {
  record::Record record;
  std::string records;
  for_each_contents(is_wanted, [&](const Key& key, const Contents& contents) {
    const auto& [audience, thread, chunk_class] = key;
    if (audience.first >= end || audience.last < first) return;
    const ChunkHeader chunk{.chunk_class = chunk_class, .thread = thread};
    for (const Frame& frame : contents.frames) {
      const std::string stored = file_.read_at(frame.offset, frame.stored);
      records.resize(frame.bytes);
      if (ZSTD_decompress(records.data(), records.size(), stored.data(), stored.size()) != records.size())
        throw_file_error("read", file_.path(), EIO);
      for (std::string_view rest = records; !rest.empty() && decode_record(rest, record);)
        visit(chunk, record);
    }
  });
}

}  // namespace ctrace
