// A file that we write from inside the traced program, which may close our descriptor, limit the size of
// files or remove the file. All failures throw; none raises a signal.
#pragma once

#include <sys/stat.h>

#include <optional>

#include "recording/file.h"

namespace ctrace {

// Writing past the limit would raise SIGXFSZ.
bool is_within_file_size_limit(uint64_t size) noexcept;

class GuardedFile {
 public:
  // The file must not exist. Errors call it `shown_as`.
  GuardedFile(const std::filesystem::path& path, std::filesystem::path shown_as);
  ~GuardedFile() { abandon(); }
  GuardedFile(const GuardedFile&) = delete;
  GuardedFile& operator=(const GuardedFile&) = delete;

  [[nodiscard]] const std::filesystem::path& path() const { return file_.path(); }
  // Throws if the descriptor is no longer this file's, or if the file was removed or truncated.
  [[nodiscard]] int descriptor() const;
  // The length that the file has been extended to.
  [[nodiscard]] uint64_t length() const { return length_; }
  [[nodiscard]] bool was_truncated() const;

  void write_at(uint64_t offset, std::string_view bytes);
  // Writes within length(), from any thread. Errors are ignored.
  void try_to_overwrite(uint64_t offset, std::string_view bytes) const noexcept;
  // Appends zeros for which the file system has set space aside.
  void extend(size_t bytes);

  // In a forked child: closes the inherited descriptor, and with it the share in the parent's lock.
  void abandon() noexcept;

 private:
  [[nodiscard]] std::optional<struct stat> status_if_ours() const noexcept;

  File file_;
  std::filesystem::path shown_as_;
  dev_t device_ = 0;
  ino_t inode_ = 0;
  uint64_t length_ = 0;
};

}  // namespace ctrace
