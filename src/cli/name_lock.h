// A lock, valid across hosts, that a process must hold to replace a recording.
#pragma once

#include <chrono>
#include <filesystem>

namespace ctrace::cli {

// It is a folder, NAME.ctrace.lock, since mkdir is atomic on every shared file system. NFS keeps the flock of
// a folder to one host, and other file systems may be mounted without flock.
class NameLock {
 public:
  explicit NameLock(const std::filesystem::path& recording) : path_(recording.string() + ".lock") {}
  ~NameLock();
  NameLock(const NameLock&) = delete;
  NameLock& operator=(const NameLock&) = delete;

  // Throws if it has been held for so long that its holder must have been killed.
  bool try_lock();

 private:
  std::filesystem::path path_;
  std::chrono::steady_clock::time_point first_try_ = std::chrono::steady_clock::now();
  bool held_ = false;
};

}  // namespace ctrace::cli
