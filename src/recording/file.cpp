#include "recording/file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <system_error>
#include <utility>

namespace ctrace {
namespace {

// The names of the replacement files that are being written, for a signal handler.
std::array<std::atomic<const char*>, ReplacementFile::kMostAtOnce> unfinished{};

void exchange_unfinished(const char* before, const char* after) {
  for (std::atomic<const char*>& slot : unfinished) {
    if (const char* expected = before; slot.compare_exchange_strong(expected, after)) return;
  }
}

// A program that closed a standard stream must not find our file under its number.
int above_standard_streams(int descriptor) {
  if (descriptor < 0 || descriptor > STDERR_FILENO) return descriptor;
  const int moved = fcntl(descriptor, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
  close(descriptor);
  return moved;
}

File open_beside(const std::filesystem::path& target, const std::string& name) {
  // A signal may come as soon as the file is there.
  exchange_unfinished(nullptr, name.c_str());
  try {
    return {name, O_WRONLY | O_CREAT | O_TRUNC};
  } catch (const std::system_error& error) {
    exchange_unfinished(name.c_str(), nullptr);
    throw_file_error("write", target, error.code().value());
  }
}

}  // namespace

void throw_file_error(std::string_view action, const std::filesystem::path& path, int error) {
  throw std::system_error(error, std::generic_category(),
                          "cannot " + std::string(action) + " " + path.string());
}

File::File(std::filesystem::path path, int flags)
    : path_(std::move(path)),
      descriptor_(above_standard_streams(open(path_.c_str(), flags | O_CLOEXEC, 0666))) {
  if (descriptor_ < 0) throw_file_error((flags & O_CREAT) != 0 ? "create" : "open", path_, errno);
}

uint64_t File::size() const {
  struct stat status{};
  if (fstat(descriptor_, &status) != 0) throw_file_error("examine", path_, errno);
  return static_cast<uint64_t>(status.st_size);
}

std::string File::read_at(uint64_t offset, size_t bytes) const {
  std::string data(bytes, '\0');
  size_t done = 0;
  while (done < bytes) {
    const ssize_t got =
        pread(descriptor_, data.data() + done, bytes - done, static_cast<off_t>(offset + done));
    if (got == 0) break;
    if (got < 0 && errno != EINTR) throw_file_error("read", path_, errno);
    if (got > 0) done += static_cast<size_t>(got);
  }
  data.resize(done);
  return data;
}

void File::write_at(uint64_t offset, std::string_view bytes) const {
  while (!bytes.empty()) {
    const ssize_t put = pwrite(descriptor_, bytes.data(), bytes.size(), static_cast<off_t>(offset));
    if (put < 0 && errno == EINTR) continue;
    if (put < 0) throw_file_error("write", path_, errno);
    bytes.remove_prefix(static_cast<size_t>(put));
    offset += static_cast<uint64_t>(put);
  }
}

void File::close() noexcept {
  if (descriptor_ >= 0) ::close(std::exchange(descriptor_, -1));
}

ReplacementFile::ReplacementFile(std::filesystem::path target)
    : target_(std::move(target)),
      name_(target_.string() + ".part" + std::to_string(getpid())),
      file_(open_beside(target_, name_)) {
  if (struct stat older{}; stat(target_.c_str(), &older) == 0)
    fchmod(file_.descriptor(), older.st_mode & ACCESSPERMS);
}

ReplacementFile::~ReplacementFile() {
  unlink(name_.c_str());
  exchange_unfinished(name_.c_str(), nullptr);
}

void ReplacementFile::discard_unfinished() noexcept {
  for (const char* path : unfinished) {
    if (path != nullptr) unlink(path);
  }
}

void ReplacementFile::append(std::string_view bytes) {
  file_.write_at(size_, bytes);
  size_ += bytes.size();
}

void ReplacementFile::commit(bool durable) {
  if (durable && fdatasync(file_.descriptor()) != 0) throw_file_error("write", target_, errno);
  if (rename(file_.path().c_str(), target_.c_str()) != 0) throw_file_error("write", target_, errno);
}

}  // namespace ctrace
