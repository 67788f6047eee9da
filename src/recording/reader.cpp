#include "recording/reader.h"

#include <fcntl.h>
#include <zstd.h>

#include <algorithm>
#include <cstring>
#include <memory>
#include <optional>
#include <stdexcept>

#include "recording/checksum.h"
#include "recording/chunk_buffers.h"
#include "recording/decoder.h"
#include "recording/encoder.h"
#include "recording/folder.h"

namespace ctrace {
namespace {

constexpr record::Count kDamage{.counter = Counter::kDamagedChunks, .amount = 1};
constexpr uint64_t kAnyFrameMayHold = 1U << 20U;
constexpr uint64_t kMostGrowth = 1000;  // of a larger frame

template <class T>
bool load(std::string_view bytes, T& value) {
  if (bytes.size() < sizeof value) return false;
  bytes.copy(reinterpret_cast<char*>(&value), sizeof value);
  return true;
}

bool is_plausible(const ChunkHeader& header) {
  return header.magic == kChunkMagic && header.chunk_class <= ChunkClass::kCallSlot &&
         header.stored <= kLargestChunk && header.committed <= kLargestChunk &&
         ((header.compression == Compression::kZstd &&
           header.committed <= std::max(kAnyFrameMayHold, kMostGrowth * header.stored)) ||
          (header.compression == Compression::kRaw && header.committed <= header.stored));
}

std::optional<FileHeader> header_of(const File& file) {
  FileHeader header;
  if (load(file.read_at(0, sizeof header), header) && header.magic == kFileMagic) return header;
  return std::nullopt;
}

bool has_header(const std::filesystem::path& file) {
  return header_of(File(file, O_RDONLY | O_NONBLOCK)).has_value();
}

// Other programs have files that end in .rec too, and a recording's folder may have been renamed.
bool is_in_a_recording(const std::filesystem::path& file) {
  if (file.extension() != kFileSuffix) return false;
  const std::filesystem::path folder = canonical(absolute(file).parent_path());
  return folder.extension() == kFolderSuffix ||
         (exists(folder / kRunFile) && std::ranges::any_of(files_in(folder), has_header));
}

// Returns what can be recovered from a truncated frame, and nothing from a corrupt one.
std::string decompress(std::string_view frame, size_t expected) {
  const std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context(ZSTD_createDCtx(), ZSTD_freeDCtx);
  if (!context) throw std::bad_alloc();
  if (ZSTD_getFrameContentSize(frame.data(), frame.size()) != expected) return {};
  std::string records(expected, '\0');
  ZSTD_inBuffer in{.src = frame.data(), .size = frame.size(), .pos = 0};
  ZSTD_outBuffer out{.dst = records.data(), .size = records.size(), .pos = 0};
  records.resize(ZSTD_isError(ZSTD_decompressStream(context.get(), &out, &in)) != 0 ? 0 : out.pos);
  return records;
}

void visit_chunk(ChunkHeader header, std::string_view records, const Reader::ChunkVisitor& visit) {
  if (header.chunk_class != ChunkClass::kCallSlot) {
    if (!records.empty()) visit(header, records);
  } else if (CallSlot slot; load(records, slot) && slot.name != 0) {
    header.chunk_class = ChunkClass::kDurable;
    visit(header, RecordEncoder().encode(record::OpenCall{.name = StringId{slot.name},
                                                          .api = Api{slot.api},
                                                          .correlation = Correlation{slot.correlation},
                                                          .start = slot.start,
                                                          .origin = OriginId{slot.origin},
                                                          .executable = ExecutableId{slot.executable}}));
  }
}

}  // namespace

Reader::Reader(const std::filesystem::path& path, Progress progress)
    : file_(path, O_RDONLY | O_NONBLOCK), progress_(std::move(progress)) {
  const std::optional<FileHeader> header = header_of(file_);
  header_ = header.value_or(FileHeader{});
  lacks_header_ = !header;
  if (lacks_header_ && !is_in_a_recording(path)) {
    throw std::runtime_error(path.string() + " is not a cupti-trace recording; pass a " +
                             std::string(kFolderSuffix) + " folder or a " + std::string(kFileSuffix) +
                             " file in it");
  }
  if (header_.version > kFormatVersion) {
    throw std::runtime_error(path.string() + " has format version " + std::to_string(header_.version) +
                             ", but this cupti-trace reads only up to version " +
                             std::to_string(kFormatVersion) + "; use a newer release");
  }
}

std::optional<LiveState> Reader::live_state() const {
  LiveState state;
  if (header_.is_finished() || lacks_header_) return state;
  if (header_.first_chunk < sizeof header_ + sizeof state) return std::nullopt;
  const bool loaded = load(file_.read_at(sizeof header_, sizeof state), state);
  if (!has_checksums()) return state;
  return loaded && state.checksum == checksum_of(state, header_.epoch) ? std::optional(state) : std::nullopt;
}

// While we read a chunk, its writer may append to it or, at the size limit, overwrite it with another.
ChunkHeader Reader::header_now(uint64_t offset, ChunkHeader before) const {
  if (!header_.is_finished()) load(file_.read_at(offset, sizeof before), before);
  return before;
}

// In version 1, the checksum's bytes are zero.
bool Reader::is_intact(const ChunkHeader& header, std::string_view payload) const {
  if (lacks_header_) return true;  // there is no epoch to check it with
  return header.checksum == (has_checksums() ? checksum_of(header, payload, header_.epoch) : 0);
}

// Finds the chain of chunks again after damage. Returns `size` if there is no other chunk.
uint64_t Reader::next_chunk_after(uint64_t offset, uint64_t size) const {
  constexpr size_t kWindow = 4096;
  for (uint64_t at = offset + 1; at < size; at += kWindow) {
    const size_t found = file_.read_at(at, kWindow + sizeof kChunkMagic - 1).find(bytes_of(kChunkMagic));
    if (found != std::string::npos) return at + found;
  }
  return size;
}

void Reader::for_each_chunk(const ChunkVisitor& visit) const {
  RecordEncoder encoder;
  // In this order: what leaves the buffers goes into the file, which only grows.
  auto buffered =
      header_.is_finished() ? std::map<uint64_t, BufferedChunk>() : read_buffered_chunks(file_.path());
  const std::optional<LiveState> state = live_state();
  const uint64_t size = file_.size();
  if (header_.stopped != 0)
    visit(ChunkHeader{}, encoder.encode(record::Count{.counter = Counter::kRecordingStopped, .amount = 1}));
  uint32_t chunks = 0;
  bool damaged = false;
  const auto note_damage = [&] {
    damaged = true;
    visit(ChunkHeader{}, encoder.encode(kDamage));
  };
  if (lacks_header_) {
    note_damage();
    visit(ChunkHeader{}, encoder.encode(record::Notice{
                             .text = file_.path().filename().string() +
                                     " has no header: it is truncated, damaged, or not a recording"}));
  }
  const uint64_t first = next_chunk_after(sizeof header_ - 1, size);
  if (first < std::min<uint64_t>(header_.first_chunk, size)) note_damage();
  for (uint64_t offset = std::min<uint64_t>(header_.first_chunk, first); offset < size; ++chunks) {
    ChunkHeader header;
    if (!load(file_.read_at(offset, sizeof header), header) || !is_plausible(header)) {
      offset = next_chunk_after(offset, size);
      // Version 1 reserved space for a last chunk, which a kill could leave unused.
      if (header.magic != 0 || offset < size || has_checksums()) note_damage();
      continue;
    }
    const uint64_t payload = offset + sizeof header;
    offset = payload + header.stored;
    if (progress_) progress_(static_cast<double>(payload) / static_cast<double>(size));
    const bool compressed = header.compression == Compression::kZstd;
    const uint64_t available = std::max(file_.size(), payload) - payload;
    std::string records =
        file_.read_at(payload, std::min<uint64_t>(compressed ? header.stored : header.committed, available));
    const ChunkHeader now = header_now(payload - sizeof header, header);
    if (now.sequence != header.sequence) continue;
    const bool intact = now.checksum != header.checksum || is_intact(header, records);
    if (compressed) records = decompress(records, header.committed);
    if (!intact || records.size() < header.committed || (compressed && available < header.stored))
      note_damage();
    if (auto newer = buffered.extract(header.sequence);
        newer && newer.mapped().records.size() >= records.size()) {
      header = newer.mapped().header;
      records = std::move(newer.mapped().records);
    }
    visit_chunk(header, records, visit);
  }
  for (const auto& [sequence, chunk] : buffered) visit_chunk(chunk.header, chunk.records, visit);
  if (!damaged &&
      (chunks + 1 < header_.chunks_plus_one || header_.version == 0 || !state || size < state->length))
    note_damage();
  if (const LiveState last = live_state().value_or(LiveState()); last.evicted_bytes != 0)
    visit(ChunkHeader{},
          encoder.encode(record::Evicted{.until = last.evicted_until, .bytes = last.evicted_bytes}));
}

void Reader::decode_chunks(const auto& visit) const {
  record::Record record;
  for_each_chunk([&](const ChunkHeader& header, std::string_view records) {
    const bool already_counted = records.size() < header.committed;
    for (std::string_view from = records; !records.empty() && decode_record(records, record); from = records)
      visit(header, record, from.substr(0, from.size() - records.size()));
    if (!records.empty() && !already_counted) {
      record = kDamage;
      visit(header, record, RecordEncoder().encode(kDamage));
    }
  });
}

void Reader::for_each_record(const RecordVisitor& visit) const {
  decode_chunks([&](const ChunkHeader& header, record::Record& record, std::string_view /*bytes*/) {
    visit(header, record);
  });
}

void Reader::for_each_encoded_record(const EncodedVisitor& visit) const { decode_chunks(visit); }

}  // namespace ctrace
