#include "cli/run_files.h"

#include <fnmatch.h>
#include <unistd.h>

#include <algorithm>
#include <stdexcept>
#include <thread>

#include "cli/name_lock.h"
#include "options/job_marks.h"
#include "options/output_name.h"
#include "recording/control.h"
#include "recording/folder.h"
#include "viewer-export/chrome_json.h"

namespace ctrace::cli {
namespace {

namespace fs = std::filesystem;

bool is_left_by_a_run(const fs::path& file) {
  const std::string name = file.filename();
  return name == kRunFile || name == kControlFile || name == kWrappersFile || name == kWaiterFile ||
         name.starts_with(kJobMarkPrefix) || name.ends_with(".rec") || name.ends_with(".rec.open") ||
         name.ends_with(".rec" + std::string(kDamagedSuffix)) ||
         fnmatch("*.rec.part[0-9]*", name.c_str(), 0) == 0;
}

// A folder for each process, with a file for each table. Each comes after what it holds.
void add_parquet_files(const fs::path& folder, std::vector<fs::path>& files, const auto& refuse) {
  if (!fs::exists(fs::symlink_status(folder))) return;
  if (!fs::is_directory(fs::symlink_status(folder))) refuse(folder, "is not a folder");
  for (const fs::directory_entry& process : fs::directory_iterator(folder)) {
    if (process.is_symlink() || !fs::exists(process.path() / "coverage.parquet"))
      refuse(process, "was not created by cupti-trace");
    for (const fs::directory_entry& table : fs::directory_iterator(process)) {
      if (table.is_directory() || table.path().extension() != kParquetEnding)
        refuse(table, "was not written by cupti-trace");
      files.push_back(table);
    }
    files.push_back(process);
  }
  files.push_back(folder);
}

// Removes all of it, or nothing.
void remove_older_run(const std::string& name) {
  const auto refuse = [](const fs::path& path, const std::string& why) {
    throw std::runtime_error(path.string() + " " + why +
                             ", so nothing was replaced; choose another name with -o");
  };
  std::vector<fs::path> files = exports_of(name);
  for (const fs::path& trace : files) {
    if (is_foreign_json(trace)) refuse(trace, "was not written by cupti-trace");
  }
  add_parquet_files(name + std::string(kParquetEnding), files, refuse);
  const fs::path folder = folder_for(name);
  if (fs::is_directory(folder)) {
    if (fs::is_symlink(folder)) refuse(folder, "is a symbolic link");
    if (std::ranges::any_of(files_in(folder), is_being_written))
      refuse(folder, "is being written by a running program");
    files.push_back(folder / kRunFile);  // first, so that no rank joins what is half removed
    for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
      if (entry.is_directory() || !is_left_by_a_run(entry)) refuse(entry, "was not written by cupti-trace");
      files.push_back(entry);
    }
    files.push_back(folder);
  } else if (fs::exists(fs::symlink_status(folder))) {
    refuse(folder, "is not a folder");
  }
  for (const fs::path& file : files) fs::remove(file);
}

bool claim_for_job(const std::string& name, const Job& job) {
  if (is_of_earlier_job(folder_for(name), job) || !claim_name(name, job.id)) return false;
  leave_mark(folder_for(name), job);
  return true;
}

// The ranks of a job all try at once. They take a lock, so that none removes what another has just made.
bool replace_older_run(const std::string& name, const Job& job) {
  NameLock lock(folder_for(name));
  while (!lock.try_lock()) {
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
    if (claim_for_job(name, job)) return true;
  }
  if (claim_for_job(name, job)) return true;
  remove_older_run(name);
  return claim_for_job(name, job);
}

std::string name_of_recording(const fs::path& recording) {
  const fs::path path = fs::absolute(recording).lexically_normal();
  if (fs::is_directory(path)) return name_of_folder(path);
  const fs::path folder = path.parent_path();
  return fs::exists(folder / kRunFile) ? name_of_folder(folder) + "-" + path.stem().string()
                                       : (folder / path.stem()).string();
}

}  // namespace

std::string claim_output(const RunRequest& request, const RecordingOptions& options, const Job& job,
                         pid_t pid) {
  try {
    if (options.output.empty())
      return first_numbered_name(program_name(request.command),
                                 [&](const std::string& name) { return claim_for_job(name, job); });
    std::string name = expand_output_name(options.output, pid);
    if (claim_for_job(name, job)) return name;
    if (request.force && replace_older_run(name, job)) return name;
    const bool is_rank = options.run_id.empty() && launcher_rank().has_value();
    throw std::runtime_error(
        name + " is already used by another run; overwrite it with -f, or choose another name with -o" +
        (is_rank ? ". If that run is another rank of this job, set the same CUPTI_TRACE_RUN_ID for all ranks"
                 : ""));
  } catch (const std::system_error& error) {
    if (error.code() == std::errc::file_too_large) throw;  // another location would not help
    throw std::runtime_error(std::string(error.what()) + "; choose another location with -o");
  }
}

// Under a launcher, the folder is shared with ranks that may not have started yet.
void discard_if_empty(const fs::path& folder) {
  if (!launcher_job().id.empty() || !files_in(folder).empty()) return;
  unlink((folder / kControlFile).c_str());
  unlink((folder / kRunFile).c_str());
  rmdir(folder.c_str());
}

void discard_parts(const fs::path& folder, pid_t writer) {
  std::vector<fs::path> targets = exports_of(name_of_folder(folder));
  std::ranges::copy(files_in(folder), std::back_inserter(targets));
  for (fs::path& target : targets) unlink((target += ".part" + std::to_string(writer)).c_str());
}

fs::path trace_beside(const fs::path& recording, std::string_view ending) {
  const std::string name = name_of_recording(recording);
  fs::path trace = name + std::string(ending);
  if (!ending.starts_with(".json") || !is_foreign_json(trace)) return trace;
  trace = folder_for(name) += ending;
  if (is_foreign_json(trace))
    throw std::runtime_error(
        trace.string() +
        " exists and was not written by cupti-trace; choose another name with `cupti-trace export -o`");
  return trace;
}

}  // namespace ctrace::cli
