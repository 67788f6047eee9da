#include "model/trace.h"

#include <algorithm>
#include <array>
#include <optional>
#include <set>
#include <stdexcept>

#include "recording/file.h"
#include "recording/folder.h"
#include "recording/layout.h"

namespace ctrace {

namespace fs = std::filesystem;

bool Trace::was_traced() const { return std::ranges::any_of(processes, &Process::was_traced); }

bool Trace::is_one_process() const {
  return processes.size() == 1 || (processes.size() == 2 && processes[0].is_same_process_as(processes[1]));
}

bool Trace::has_all_launches() const { return std::ranges::all_of(processes, &Process::has_all_launches); }

bool Trace::has_several_hosts() const {
  return std::ranges::any_of(processes, [&](const Process& process) {
    return process.identity.info.host != processes.front().identity.info.host;
  });
}

int64_t Trace::base_time() const {
  int64_t base = kNever;
  for (const Process& process : processes)
    base = std::min(base, process.identity.epoch + process.coverage.first_time);
  return base;
}

// The export of NAME.ctrace/FILE.rec alone is called NAME-FILE.
static std::optional<fs::path> file_exported_as(const std::string& name) {
  std::error_code error;
  for (size_t dash = name.find('-', name.rfind('/') + 1); dash != std::string::npos;
       dash = name.find('-', dash + 1)) {
    fs::path file = folder_for(name.substr(0, dash)) / name.substr(dash + 1).append(kFileSuffix);
    if (fs::is_regular_file(file, error)) return file;
  }
  return std::nullopt;
}

static void refuse_archive(const std::string& file) {
  // The first that matches counts.
  constexpr auto kTools =
      std::to_array<std::pair<std::string_view, std::string_view>>({{".tar", "tar -xf"},
                                                                    {".tar.gz", "tar -xf"},
                                                                    {".tar.bz2", "tar -xf"},
                                                                    {".tar.xz", "tar -xf"},
                                                                    {".tar.zst", "tar -xf"},
                                                                    {".tgz", "tar -xf"},
                                                                    {".zip", "unzip"},
                                                                    {".7z", "7z x"},
                                                                    {".gz", "gunzip"},
                                                                    {".bz2", "bunzip2"},
                                                                    {".xz", "unxz"},
                                                                    {".zst", "unzstd"}});
  for (const auto& [ending, tool] : kTools) {
    if (has_ending(file, ending) && !has_ending(file, ".json.gz"))
      throw std::runtime_error(file + " is an archive; unpack it with `" + std::string(tool) +
                               "`, and pass the .ctrace folder or .rec file inside");
  }
}

fs::path resolve_recording(const fs::path& argument) {
  std::string name = argument.string();
  while (name.size() > 1 && name.ends_with('/')) name.pop_back();
  for (const std::string_view known : {".gz", ".json", ".pftrace", ".html", ".sqlite", ".parquet"}) {
    if (has_ending(name, known)) name.resize(name.size() - known.size());
  }
  const std::string ending = argument.string().substr(name.size());
  std::error_code error;
  if (!ending.empty() && !fs::is_directory(folder_for(name), error)) name = name_of_folder(name);
  if (fs::is_directory(folder_for(name), error)) return folder_for(name);
  if (const auto file = file_exported_as(name)) return *file;
  if (!fs::exists(argument, error)) throw_file_error("open", argument, error ? error.value() : ENOENT);
  if (!fs::is_regular_file(argument, error)) return argument;
  refuse_archive(argument.string());
  if (!ending.empty())
    throw std::runtime_error(
        argument.string() +
        " is an exported file, and there is no recording of the same name next to it; pass a .ctrace folder");
  return argument;
}

std::vector<fs::path> recording_files(std::span<const fs::path> arguments) {
  std::vector<fs::path> files;
  std::set<fs::path> seen;
  for (const fs::path& argument : arguments) {
    const fs::path path = resolve_recording(argument);
    std::vector<fs::path> found = fs::is_directory(path) ? files_in(path) : std::vector{path};
    // A process that is only starting, or was killed as it started, has written nothing yet.
    if (fs::is_directory(path))
      std::erase_if(found, [](const fs::path& file) { return fs::file_size(file) == 0; });
    if (found.empty()) {
      throw std::runtime_error(path.string() +
                               (fs::exists(path / kRunFile) || !files_in(path).empty()
                                    ? " is empty: no process of that run has recorded any use of CUDA"
                                    : " is not a recording; pass a .ctrace folder"));
    }
    std::ranges::copy_if(found, std::back_inserter(files), [&](const fs::path& file) {
      return seen.insert(fs::weakly_canonical(file)).second;
    });
  }
  return files;
}

}  // namespace ctrace
