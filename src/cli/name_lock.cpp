#include "cli/name_lock.h"

#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <stdexcept>

#include "recording/file.h"

namespace ctrace::cli {

NameLock::~NameLock() {
  if (held_) rmdir(path_.c_str());
}

bool NameLock::try_lock() {
  using namespace std::chrono_literals;
  held_ = mkdir(path_.c_str(), 0777) == 0;
  if (held_) return true;
  if (errno != EEXIST) throw_file_error("create", path_, errno);
  std::error_code gone;
  const auto made = std::filesystem::last_write_time(path_, gone);
  // That timestamp comes from the file server's clock, which may differ from ours.
  const bool is_old = !gone && std::chrono::file_clock::now() - made > 1h;
  if (is_old || std::chrono::steady_clock::now() - first_try_ > 1min)
    throw std::runtime_error(path_.string() +
                             " was left behind by a run that was killed, so nothing was replaced; remove "
                             "that folder and try again");
  return false;
}

}  // namespace ctrace::cli
