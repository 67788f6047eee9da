#include "recording/writer.h"

#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <new>
#include <stdexcept>
#include <utility>
#include <vector>

#include "recording/checksum.h"

namespace ctrace {
namespace {

// Of closed chunks that wait for sync(). A local file is then written by the thread that closes one.
constexpr uint64_t kMostChunksBehind = 16;
constexpr uint64_t kMostBytesBehind = 256U << 20U;

size_t whole_pages(size_t bytes) {
  const auto page = static_cast<size_t>(sysconf(_SC_PAGESIZE));
  return (bytes + page - 1) / page * page;
}

CallSlot load_slot(CallSlot& slot) {
  const auto load = [](auto& field) { return std::atomic_ref(field).load(std::memory_order_acquire); };
  const uint32_t name = load(slot.name);
  if (name == 0) return {};
  return {.name = name,
          .api = load(slot.api),
          .correlation = load(slot.correlation),
          .start = load(slot.start),
          .origin = load(slot.origin),
          .executable = load(slot.executable)};
}

}  // namespace

Writer::Writer(const std::filesystem::path& path, int64_t epoch, Storage storage, SizeLimit limit)
    : epoch_(epoch),
      now_(std::move(limit.now)),
      file_(path, path),
      space_(whole_pages(sizeof(FileHeader)), limit.bytes) {
  try {
    // Where the file system has no locks, `finish` cannot get one either, and relies on the End record.
    flock(file_.descriptor(), LOCK_EX);
    const FileHeader header{.first_chunk = static_cast<uint32_t>(whole_pages(sizeof header)), .epoch = epoch};
    state_.checksum = checksum_of(state_, epoch);
    file_.write_at(0, std::string(bytes_of(header)).append(bytes_of(state_)));
    if (storage == Storage::kAutomatic) buffers_.map_beside(path);
  } catch (const std::exception&) {
    unlink(path.c_str());
    throw;
  }
}

void Writer::abandon() noexcept {
  file_.abandon();
  buffers_.abandon();
}

Writer::ChunkHandle Writer::open_chunk(ChunkClass chunk_class, ThreadId thread, size_t least, size_t wanted) {
  const size_t least_size = whole_pages(sizeof(ChunkHeader) + least);
  if (least_size > kLargestChunk) throw_file_error("fit a record into", file_.path(), EMSGSIZE);

  const std::scoped_lock lock(mutex_);
  if (closed_bytes_ > kMostBytesBehind && !is_mapped())
    throw std::runtime_error("the file system of " + file_.path().string() +
                             " is too slow to keep up with the recording");
  const auto grant = space_.take(chunk_class, least_size,
                                 std::max(least_size, std::min(whole_pages(wanted), space_.usual_size())));
  if (!grant)
    throw std::runtime_error(file_.path().string() +
                             " has reached --max-size, and has no old launches left to overwrite");
  fullness_ = space_.fullness();
  bytes_begun_ += grant->extent.size;
  ChunkHeader* header =
      buffers_.take({.chunk_class = chunk_class,
                     .thread = thread,
                     .stored = static_cast<uint32_t>(grant->extent.size - sizeof(ChunkHeader)),
                     .sequence = chunks_begun_++});
  return chunks_.insert(chunks_.end(), Chunk{.header = header, .place = *grant, .evicted = space_.evicted()});
}

void Writer::close_chunk(ChunkHandle chunk) {
  const Nanoseconds now = now_();
  std::unique_lock lock(mutex_);
  chunk->closed = true;
  closed_bytes_ += chunk->place.extent.size;
  space_.give_back(chunk->header->chunk_class, chunk->place.extent, now);
  const bool is_behind = is_mapped() && closed_bytes_ > kMostChunksBehind * space_.usual_size();
  lock.unlock();
  if (is_behind) sync();
}

void Writer::write_header(uint64_t offset, ChunkHeader header, std::string_view payload) {
  header.checksum = checksum_of(header, payload, epoch_);
  file_.write_at(offset, bytes_of(header));
}

void Writer::write_state() {
  state_.length = file_.length();
  const uint32_t checksum = checksum_of(state_, epoch_);
  if (std::exchange(state_.checksum, checksum) != checksum)
    file_.write_at(sizeof(FileHeader), bytes_of(state_));
}

// Writes in an order that leaves the chain of chunks intact if the process is killed at any point.
void Writer::clear_for_reuse(const Chunk& chunk) {
  state_.evicted_until = chunk.evicted.until;
  state_.evicted_bytes = chunk.evicted.bytes;
  write_state();
  const auto make_empty = [&](uint64_t offset, uint64_t size) {
    write_header(offset, {.chunk_class = ChunkClass::kEvictable,
                          .stored = static_cast<uint32_t>(size - sizeof(ChunkHeader)),
                          .sequence = chunk.header->sequence});
  };
  const auto [offset, size] = chunk.place.extent;
  make_empty(offset, chunk.place.replaces);
  if (size < chunk.place.replaces) make_empty(offset + size, chunk.place.replaces - size);
}

void Writer::copy_chunk(Chunk& chunk) {
  ChunkHeader header{.chunk_class = chunk.header->chunk_class,
                     .thread = chunk.header->thread,
                     .stored = chunk.header->stored,
                     .sequence = chunk.header->sequence};
  const uint64_t offset = chunk.place.extent.offset;
  if (!chunk.checksum) {
    if (chunk.place.replaces != 0) clear_for_reuse(chunk);
    write_header(offset, header);
    chunk.checksum = 0;
  }
  header.committed = std::atomic_ref(chunk.header->committed).load(std::memory_order_acquire);
  if (header.chunk_class == ChunkClass::kCallSlot && header.committed != 0) {
    const CallSlot slot = load_slot(*reinterpret_cast<CallSlot*>(chunk.payload()));
    header.checksum = checksum_of(header, bytes_of(slot), epoch_);
    if (std::exchange(chunk.checksum, header.checksum) != header.checksum)
      file_.write_at(offset, std::string(bytes_of(header)).append(bytes_of(slot)));
  } else if (header.committed != chunk.synced) {
    const std::string_view records(chunk.payload(), header.committed);
    file_.write_at(offset + sizeof header + chunk.synced, records.substr(chunk.synced));
    write_header(offset, header, records);
    chunk.synced = header.committed;
  }
}

// In the order in which they were begun, so that a kill leaves no gap in the chain of chunks, and a place is
// reused only after its last chunk has been written.
void Writer::copy_chunks() {
  if (file_.was_truncated()) buffers_.remove_file();
  state_.requests_read = requests_read_;
  std::vector<std::pair<ChunkHandle, bool>> chunks;
  {
    const std::scoped_lock lock(mutex_);
    for (auto chunk = chunks_.begin(); chunk != chunks_.end(); ++chunk)
      chunks.emplace_back(chunk, chunk->closed);
  }
  for (const auto& [chunk, closed] : chunks) {
    copy_chunk(*chunk);
    if (!closed) continue;
    const std::scoped_lock lock(mutex_);
    closed_bytes_ -= chunk->place.extent.size;
    buffers_.give_back(chunk->header);
    chunks_.erase(chunk);
  }
  write_state();
}

void Writer::sync() {
  const std::scoped_lock lock(file_mutex_);
  if (!handed_over_) copy_chunks();
}

void Writer::mark_stopped() const noexcept {
  constexpr uint32_t kStopped = 1;
  file_.try_to_overwrite(offsetof(FileHeader, stopped), bytes_of(kStopped));
}

void Writer::hand_over() {
  const std::scoped_lock lock(file_mutex_);
  handed_over_ = true;
  try {
    copy_chunks();
  } catch (const std::exception&) {
    mark_stopped();
    flock(file_.descriptor(), LOCK_UN);
    throw;
  }
  buffers_.remove_file();
  flock(file_.descriptor(), LOCK_UN);
}

Writer::Chunk& ThreadWriter::chunk_with_room(ChunkClass chunk_class, size_t bytes) {
  Lane& lane = lanes_[number(chunk_class)];
  if (lane.chunk) {
    const Writer::ChunkHandle chunk = *lane.chunk;
    if (chunk->header->stored - chunk->header->committed >= bytes) return *chunk;
    lane.chunk.reset();
    writer_.close_chunk(chunk);
  }
  // A thread's chunks start at one page and grow, so that short-lived threads cost little.
  const auto chunk = writer_.open_chunk(chunk_class, thread_, bytes, lane.next_capacity);
  lane = {.chunk = chunk, .next_capacity = size_t{4} * chunk->header->stored};
  return *chunk;
}

void ThreadWriter::write(ChunkClass chunk_class, RecordRef record) {
  const std::string_view bytes = encoder_.encode(record);
  const Writer::Chunk& chunk = chunk_with_room(chunk_class, bytes.size());
  const uint32_t used = chunk.header->committed;
  std::memcpy(chunk.payload() + used, bytes.data(), bytes.size());
  std::atomic_ref(chunk.header->committed)
      .store(used + static_cast<uint32_t>(bytes.size()), std::memory_order_release);
}

void ThreadWriter::enter_call(const record::OpenCall& call) {
  if (slot_ == nullptr) {
    const Writer::Chunk& chunk = chunk_with_room(ChunkClass::kCallSlot, sizeof(CallSlot));
    slot_ = new (chunk.payload()) CallSlot;
    std::atomic_ref(chunk.header->committed).store(sizeof(CallSlot), std::memory_order_release);
  }
  std::atomic_ref(slot_->api).store(number(call.api), std::memory_order_relaxed);
  std::atomic_ref(slot_->correlation).store(number(call.correlation), std::memory_order_relaxed);
  std::atomic_ref(slot_->start).store(call.start, std::memory_order_relaxed);
  std::atomic_ref(slot_->origin).store(number(call.origin), std::memory_order_relaxed);
  std::atomic_ref(slot_->executable).store(number(call.executable), std::memory_order_relaxed);
  std::atomic_ref(slot_->name).store(number(call.name), std::memory_order_release);
}

void ThreadWriter::leave_call() {
  if (slot_ != nullptr) std::atomic_ref(slot_->name).store(0, std::memory_order_release);
}

void ThreadWriter::close() {
  slot_ = nullptr;
  for (Lane& lane : lanes_) {
    if (const auto chunk = std::exchange(lane.chunk, std::nullopt)) writer_.close_chunk(*chunk);
  }
}

}  // namespace ctrace
