// An open file whose failures throw errors that name it and the cause.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>

namespace ctrace {

// Throws "cannot ACTION PATH: CAUSE".
[[noreturn]] void throw_file_error(std::string_view action, const std::filesystem::path& path, int error);

class File {
 public:
  // `flags` are open(2)'s; the file is always closed on exec.
  File(std::filesystem::path path, int flags);
  ~File() { close(); }
  File(const File&) = delete;
  File& operator=(const File&) = delete;

  [[nodiscard]] int descriptor() const { return descriptor_; }
  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  [[nodiscard]] uint64_t size() const;

  // Returns fewer bytes only at the end of the file.
  [[nodiscard]] std::string read_at(uint64_t offset, size_t bytes) const;
  void write_at(uint64_t offset, std::string_view bytes) const;

  void close() noexcept;
  // Forgets a descriptor that is no longer ours.
  void disown() noexcept { descriptor_ = -1; }

 private:
  std::filesystem::path path_;
  int descriptor_;
};

// A new file that gets its final name only once complete. It keeps the permissions of the file it replaces.
class ReplacementFile {
 public:
  static constexpr size_t kMostAtOnce = 64;  // the most that discard_unfinished() can track

  explicit ReplacementFile(std::filesystem::path target);
  ~ReplacementFile();
  ReplacementFile(const ReplacementFile&) = delete;
  ReplacementFile& operator=(const ReplacementFile&) = delete;

  // For a library that writes by name.
  [[nodiscard]] const std::string& name_until_complete() const { return name_; }
  void append(std::string_view bytes);
  void overwrite(uint64_t offset, std::string_view bytes) const { file_.write_at(offset, bytes); }
  // With `durable`, the bytes reach the disk first: for a file that replaces the only copy of its data.
  void commit(bool durable = false);

  // For a signal handler: removes all replacement files that are still being written.
  static void discard_unfinished() noexcept;

 private:
  std::filesystem::path target_;
  std::string name_;
  File file_;
  uint64_t size_ = 0;
};

template <class T>
std::string_view bytes_of(const T& value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

}  // namespace ctrace
