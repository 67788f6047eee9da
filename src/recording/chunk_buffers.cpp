#include "recording/chunk_buffers.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/mman.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <atomic>
#include <bit>
#include <cerrno>
#include <system_error>

namespace ctrace {
namespace {

size_t buffer_size(const ChunkHeader& header) { return std::bit_ceil(sizeof header + header.stored); }

// Copy-on-write and network file systems can fault a mapping (SIGBUS) although its space was reserved.
// An overlay does not say what lies under it; container engines put it on ext4 or XFS.
bool is_safe_to_map(const std::filesystem::path& file) {
  struct statfs system{};
  if (statfs(file.c_str(), &system) != 0) return false;
  return system.f_type == EXT4_SUPER_MAGIC || system.f_type == XFS_SUPER_MAGIC ||
         system.f_type == TMPFS_MAGIC || system.f_type == OVERLAYFS_SUPER_MAGIC;
}

ChunkHeader header_at(const File& file, uint64_t offset) {
  ChunkHeader header{.magic = 0};
  file.read_at(offset, sizeof header).copy(reinterpret_cast<char*>(&header), sizeof header);
  return header;
}

}  // namespace

std::filesystem::path buffer_file_of(const std::filesystem::path& file) {
  return file.parent_path() / ("." + file.filename().string() + ".open");
}

ChunkBuffers::~ChunkBuffers() {
  for (const std::span<char> buffer : all_) munmap(buffer.data(), buffer.size());
}

void ChunkBuffers::map_beside(const std::filesystem::path& file) {
  if (!is_safe_to_map(file)) return;
  try {
    file_.emplace(buffer_file_of(file), file);
    // Read-only, so that a shell's `>` cannot truncate it.
    std::filesystem::permissions(file_->path(), std::filesystem::perms{0222},
                                 std::filesystem::perm_options::remove);
    add_buffer(static_cast<size_t>(sysconf(_SC_PAGESIZE)));
  } catch (const std::system_error&) {
    remove_file();
    file_.reset();
  }
}

void ChunkBuffers::add_buffer(size_t size) {
  constexpr int kAccess = PROT_READ | PROT_WRITE;
  all_.reserve(all_.size() + 1);
  if (file_) file_->extend(size);
  void* memory = file_ ? mmap(nullptr, size, kAccess, MAP_SHARED, file_->descriptor(),
                              static_cast<off_t>(file_->length() - size))
                       : mmap(nullptr, size, kAccess, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) throw std::system_error(errno, std::generic_category(), "cannot map a buffer");
  madvise(memory, size, MADV_DONTFORK);
  all_.emplace_back(static_cast<char*>(memory), size);
  const auto stored = static_cast<uint32_t>(size - sizeof(ChunkHeader));
  free_.emplace(size, new (memory) ChunkHeader{.magic = 0, .stored = stored});
}

ChunkHeader* ChunkBuffers::take(const ChunkHeader& header) {
  if (!free_.contains(buffer_size(header))) add_buffer(buffer_size(header));
  ChunkHeader* buffer = free_.extract(buffer_size(header)).mapped();
  ChunkHeader unmarked = header;
  unmarked.magic = 0;
  *buffer = unmarked;
  std::atomic_ref(buffer->magic).store(kChunkMagic, std::memory_order_release);
  return buffer;
}

void ChunkBuffers::give_back(ChunkHeader* buffer) {
  buffer->magic = 0;
  free_.emplace(buffer_size(*buffer), buffer);
}

void ChunkBuffers::remove_file() const {
  if (file_) unlink(file_->path().c_str());
}

void ChunkBuffers::abandon() noexcept {
  if (file_) file_->abandon();
}

std::map<uint64_t, BufferedChunk> read_buffered_chunks(const std::filesystem::path& file) {
  std::optional<File> buffers;
  try {
    buffers.emplace(buffer_file_of(file), O_RDONLY | O_NONBLOCK);
  } catch (const std::system_error& error) {
    if (error.code() == std::errc::no_such_file_or_directory) return {};
    throw;
  }
  std::map<uint64_t, BufferedChunk> chunks;
  ChunkHeader header;
  for (uint64_t offset = 0; (header = header_at(*buffers, offset)).stored != 0;
       offset += buffer_size(header)) {
    if (header.magic != kChunkMagic || header.committed > std::min<uint64_t>(header.stored, buffers->size()))
      continue;
    std::string records = buffers->read_at(offset + sizeof header, header.committed);
    // A buffer that has been given back meanwhile is in the recording file by now.
    if (const ChunkHeader now = header_at(*buffers, offset);
        now.magic == kChunkMagic && now.sequence == header.sequence)
      chunks[header.sequence] = {.header = header, .records = std::move(records)};
  }
  return chunks;
}

}  // namespace ctrace
