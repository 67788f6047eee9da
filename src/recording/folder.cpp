#include "recording/folder.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <system_error>

#include "recording/file.h"
#include "recording/layout.h"

namespace ctrace {
namespace {

namespace fs = std::filesystem;

bool belongs_to(const fs::path& folder, const std::string& run) {
  try {
    return File(folder / kRunFile, O_RDONLY).read_at(0, run.size() + 2) == run + "\n";
  } catch (const std::system_error&) {
    return false;
  }
}

bool is_present(const fs::path& path) {
  std::error_code ignored;
  return fs::exists(fs::symlink_status(path, ignored));
}

// The folder is prepared under another name and then renamed, so no process sees it without its run file.
void create_unless_present(const fs::path& folder, const std::string& run) {
  std::error_code error;
  if (folder.has_parent_path()) fs::create_directories(folder.parent_path(), error);
  if (error) throw_file_error("create", folder, error.value());
  uint32_t random = 0;
  if (getrandom(&random, sizeof random, GRND_NONBLOCK) < 0) random = static_cast<uint32_t>(getpid());
  const fs::path draft = folder.string() + ".part" + std::to_string(random);
  int failure = mkdir(draft.c_str(), 0777) == 0 ? 0 : errno;
  try {
    if (failure == 0) File(draft / kRunFile, O_WRONLY | O_CREAT).write_at(0, run + "\n");
    if (failure == 0 && rename(draft.c_str(), folder.c_str()) != 0) failure = errno;
  } catch (const std::system_error& cause) {
    failure = cause.code().value();
  }
  if (failure == 0) return;
  unlink((draft / kRunFile).c_str());
  rmdir(draft.c_str());
  if (!is_present(folder)) throw_file_error("create", folder, failure);
}

}  // namespace

bool has_ending(std::string_view name, std::string_view ending) {
  const auto lower = [](char c) { return c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c; };
  return name.size() >= ending.size() &&
         std::ranges::equal(name.substr(name.size() - ending.size()), ending, {}, lower);
}

fs::path folder_for(const std::string& name) { return name + std::string(kFolderSuffix); }

std::string name_of_folder(const fs::path& folder) {
  std::string name = folder.string();
  while (name.size() > 1 && name.ends_with('/')) name.pop_back();
  if (name.ends_with(kFolderSuffix)) name.resize(name.size() - kFolderSuffix.size());
  return name;
}

std::vector<fs::path> exports_of(const std::string& name) {
  const std::string folder = folder_for(name);
  return {name + ".json", name + ".json.gz", folder + ".json", folder + ".json.gz"};
}

bool claim_name(const std::string& name, const std::string& run) {
  const fs::path folder = folder_for(name);
  if (!is_present(folder) && !is_present(name + std::string(kParquetEnding)) &&
      std::ranges::none_of(exports_of(name), is_present)) {
    create_unless_present(folder, run);
  }
  return belongs_to(folder, run);
}

std::vector<fs::path> files_in(const fs::path& folder) {
  std::vector<fs::path> files;
  std::error_code error;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, error)) {
    // Copies made on macOS have a ._NAME beside each file.
    if (entry.path().extension() == kFileSuffix && !entry.path().filename().string().starts_with("._"))
      files.push_back(entry.path());
  }
  if (error) throw_file_error("open", folder, error.value());
  std::ranges::sort(files);
  return files;
}

bool is_being_written(const fs::path& file) {
  return flock(File(file, O_RDONLY | O_NONBLOCK).descriptor(), LOCK_SH | LOCK_NB) != 0 &&
         errno == EWOULDBLOCK;
}

}  // namespace ctrace
