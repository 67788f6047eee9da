#include "recording/writer.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <cstring>
#include <new>
#include <stdexcept>
#include <tuple>
#include <utility>

namespace ctrace {
namespace {

size_t whole_pages(size_t bytes) {
  const auto page = static_cast<size_t>(sysconf(_SC_PAGESIZE));
  return (bytes + page - 1) / page * page;
}

// Copy-on-write and network file systems can fault a mapping (SIGBUS) although its space was reserved.
// An overlay does not say what lies under it; container engines put it on ext4 or XFS.
bool is_safe_to_map(const File& file) {
  struct statfs system{};
  if (fstatfs(file.descriptor(), &system) != 0) return false;
  return system.f_type == EXT4_SUPER_MAGIC || system.f_type == XFS_SUPER_MAGIC ||
         system.f_type == TMPFS_MAGIC || system.f_type == OVERLAYFS_SUPER_MAGIC;
}

// Growing a file past the limit would raise SIGXFSZ.
void check_size_limit(const File& file, uint64_t size) {
  rlimit limit{};
  if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY && size > limit.rlim_cur) {
    throw_file_error("extend", file.path(), EFBIG);
  }
}

// Returns 0 or the error.
int reserve(const File& file, uint64_t offset, size_t bytes) {
  while (fallocate(file.descriptor(), 0, static_cast<off_t>(offset), static_cast<off_t>(bytes)) != 0) {
    if (errno != EINTR) return errno;
  }
  return 0;
}

}  // namespace

Writer::Writer(const std::filesystem::path& path, int64_t epoch, Storage storage, SizeLimit limit)
    : file_(path, O_RDWR | O_CREAT | O_EXCL),
      now_(std::move(limit.now)),
      space_(whole_pages(sizeof(FileHeader)), limit.bytes) {
  const size_t first_chunk = whole_pages(sizeof(FileHeader));
  try {
    // Where the file system has no locks, `finish` cannot get one either, and goes by the End record.
    flock(file_.descriptor(), LOCK_EX);
    struct stat status{};
    if (fstat(file_.descriptor(), &status) != 0) throw_file_error("examine", path, errno);
    device_ = status.st_dev;
    inode_ = status.st_ino;
    check_size_limit(file_, first_chunk);
    file_.write_at(0,
                   bytes_of(FileHeader{.first_chunk = static_cast<uint32_t>(first_chunk), .epoch = epoch}));
    mapped_ = storage == Storage::kAutomatic && is_safe_to_map(file_) && reserve(file_, 0, first_chunk) == 0;
  } catch (const std::exception&) {
    unlink(path.c_str());
    throw;
  }
}

Writer::~Writer() {
  for (const Chunk& chunk : open_chunks_) release(chunk);
}

// A program that closes all descriptors may have opened a file of its own under our number.
void Writer::check_descriptor() {
  struct stat status{};
  if (fstat(file_.descriptor(), &status) != 0 || !is_our_file(status)) {
    file_.disown();
    throw_file_error("write", file_.path(), EBADF);
  }
  if (status.st_nlink == 0) throw_file_error("write", file_.path(), ENOENT);
}

void Writer::abandon() noexcept {
  if (struct stat status{}; fstat(file_.descriptor(), &status) != 0 || !is_our_file(status)) file_.disown();
  file_.close();
}

void Writer::write_state() {
  check_size_limit(file_, sizeof(FileHeader) + sizeof state_);
  file_.write_at(sizeof(FileHeader), bytes_of(state_));
}

void Writer::acknowledge(uint64_t requests_read) {
  const std::scoped_lock lock(mutex_);
  check_descriptor();
  state_.requests_read = requests_read;
  write_state();
}

// In an order that leaves a whole chain of chunks wherever a kill comes.
void Writer::clear_for_reuse(const FileSpace::Grant& grant) {
  state_.evicted_until = space_.evicted().until;
  state_.evicted_bytes = space_.evicted().bytes;
  write_state();
  const auto make_empty = [&](uint64_t offset, uint64_t size) {
    file_.write_at(offset, bytes_of(ChunkHeader{.chunk_class = ChunkClass::kEvictable,
                                                .stored = static_cast<uint32_t>(size - sizeof(ChunkHeader)),
                                                .sequence = chunks_begun_++}));
  };
  const auto [offset, size] = grant.extent;
  make_empty(offset, grant.replaces);
  if (size < grant.replaces) make_empty(offset + size, grant.replaces - size);
}

Writer::ChunkHandle Writer::open_chunk(ChunkClass chunk_class, ThreadId thread, size_t least, size_t wanted) {
  const size_t least_size = whole_pages(sizeof(ChunkHeader) + least);
  if (least_size > kLargestChunk) throw_file_error("fit a record into", file_.path(), EMSGSIZE);

  // Headers are written in file order, under the lock, so a kill leaves no gap in the chain of chunks.
  const std::scoped_lock lock(mutex_);
  check_descriptor();
  const auto grant = space_.take(chunk_class, least_size,
                                 std::max(least_size, std::min(whole_pages(wanted), space_.usual_size())));
  if (!grant)
    throw std::runtime_error(file_.path().string() + " has reached --max-size, with nothing left to drop");
  const auto [offset, size] = grant->extent;
  fullness_ = space_.fullness();
  bytes_begun_ += size;
  check_size_limit(file_, offset + std::max(size, grant->replaces));
  if (grant->replaces != 0) {
    clear_for_reuse(*grant);
  } else if (const int error = mapped_ ? reserve(file_, offset, size) : 0) {
    throw_file_error("extend", file_.path(), error);
  }
  const ChunkHeader header{.chunk_class = chunk_class,
                           .thread = thread,
                           .stored = static_cast<uint32_t>(size - sizeof(ChunkHeader)),
                           .sequence = chunks_begun_++};
  if (!mapped_) file_.write_at(offset, bytes_of(header));

  constexpr int kAccess = PROT_READ | PROT_WRITE;
  void* memory =
      mapped_ ? mmap(nullptr, size, kAccess, MAP_SHARED, file_.descriptor(), static_cast<off_t>(offset))
              : mmap(nullptr, size, kAccess, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) throw_file_error("map", file_.path(), errno);
  madvise(memory, size, MADV_DONTFORK);  // a child's mapping would keep the file locked
  return open_chunks_.insert(open_chunks_.end(),
                             Chunk{.header = new (memory) ChunkHeader(header), .offset = offset});
}

void Writer::close_chunk(ChunkHandle chunk) {
  const Nanoseconds now = now_();
  const std::scoped_lock lock(mutex_);
  sync_chunk(*chunk);
  space_.give_back(chunk->header->chunk_class,
                   {.offset = chunk->offset, .size = sizeof(ChunkHeader) + chunk->header->stored}, now);
  release(*chunk);
  open_chunks_.erase(chunk);
}

void Writer::release(const Chunk& chunk) const {
  munmap(chunk.header, sizeof(ChunkHeader) + chunk.header->stored);
}

void Writer::sync() {
  const std::scoped_lock lock(mutex_);
  for (Chunk& chunk : open_chunks_) sync_chunk(chunk);
}

void Writer::sync_chunk(Chunk& chunk) {
  if (mapped_) return;
  const uint32_t committed = std::atomic_ref(chunk.header->committed).load(std::memory_order_acquire);
  const uint32_t from = chunk.header->chunk_class == ChunkClass::kCallSlot ? 0 : chunk.synced;
  if (from == committed) return;
  check_descriptor();
  const uint64_t payload = chunk.offset + sizeof(ChunkHeader);
  check_size_limit(file_, payload + committed);
  file_.write_at(payload + from, {chunk.payload() + from, committed - from});
  file_.write_at(chunk.offset + offsetof(ChunkHeader, committed), bytes_of(committed));
  chunk.synced = committed;
}

void Writer::mark_stopped() const noexcept {
  constexpr uint32_t kStopped = 1;
  rlimit limit{};
  if (getrlimit(RLIMIT_FSIZE, &limit) != 0 || limit.rlim_cur < sizeof(FileHeader)) return;
  if (struct stat status{}; fstat(file_.descriptor(), &status) == 0 && is_our_file(status))
    std::ignore = pwrite(file_.descriptor(), &kStopped, sizeof kStopped, offsetof(FileHeader, stopped));
}

void Writer::unlock() {
  const std::scoped_lock lock(mutex_);
  check_descriptor();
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
