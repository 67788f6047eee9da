#include "cli/loading.h"

#include <malloc.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <set>

#include "cli/console.h"
#include "cli/progress_bar.h"
#include "options/output_name.h"
#include "recording/reader.h"
#include "report/text.h"
#include "symbols/symbols.h"

namespace ctrace::cli {
namespace {

namespace fs = std::filesystem;

// Half the time of loading millions of nodes is page faults. So the heap is grown at once, untouched, and
// marked for huge pages.
void prepare_heap(std::span<const fs::path> recordings) {
  constexpr uint64_t kGrowth = 64;  // from a finished recording to its model, at most
  constexpr uint64_t kWorthIt = 256U << 20U;
  uint64_t bytes = 0;
  for (const fs::path& file : recording_files(recordings)) bytes += kGrowth * fs::file_size(file);
  const auto page = static_cast<uint64_t>(sysconf(_SC_PAGESIZE));
  bytes = std::min(bytes, static_cast<uint64_t>(sysconf(_SC_PHYS_PAGES)) * page / 2);
  if (bytes < kWorthIt) return;
  mallopt(M_MMAP_MAX, 0);
  mallopt(M_TRIM_THRESHOLD, -1);
  void* heap = aligned_alloc(page, bytes / page * page);
  if (heap != nullptr) madvise(heap, bytes, MADV_HUGEPAGE);
  std::free(heap);
}

// So that the recording can show them on any machine.
void add_source_lines(Process& process, std::vector<record::Record>& records) {
  constexpr size_t kLongestLine = 300;
  std::map<std::string, std::set<uint32_t>> wanted;
  for (const auto& [id, origin] : process.origins) {
    if (origin.frame && process.source_line(*origin.frame).empty())
      wanted[origin.frame->file].insert(origin.frame->line);
  }
  for (const auto& [file, lines] : wanted) {
    std::error_code error;
    // A file that was edited after the run began may have other lines there.
    if (!fs::is_regular_file(file, error) ||
        std::chrono::file_clock::to_sys(fs::last_write_time(file, error)).time_since_epoch().count() >
            process.epoch)
      continue;
    std::ifstream source(file);
    std::string text;
    for (uint32_t line = 1; line <= *lines.rbegin() && std::getline(source, text); ++line) {
      if (!lines.contains(line)) continue;
      text = shortened(text.erase(0, text.find_first_not_of(" \t")), kLongestLine);
      records.emplace_back(record::SourceLine{
          .file = file, .line = line, .text = process.stacks.source_lines[{file, line}] = text});
    }
  }
}

bool some_frame_matches(const Trace& trace, const std::string& pattern) {
  for (const Process& process : trace.processes) {
    for (const auto& [id, origin] : process.origins) {
      if (std::ranges::any_of(mixed_stack(process.stacks, process.strings, id),
                              [&](const Frame& frame) { return frame.matches(pattern); }))
        return true;
    }
  }
  return false;
}

}  // namespace

Loaded& load_part(std::span<const fs::path> recordings, const std::vector<std::string>& user_code) {
  static auto* const all = new std::deque<Loaded>;
  Loaded& loaded = all->emplace_back();
  prepare_heap(recordings);
  Symbolizer symbolizer;
  const auto symbols = [&](const fs::path& file) {
    return loaded.additions[file] = symbolizer.symbols_for(file);
  };
  {
    ProgressBar bar("reading");
    loaded.trace =
        load_trace(recordings, {.user_code = user_code, .more_records = symbols, .progress = bar.progress()});
  }
  for (Process& process : loaded.trace.processes) {
    // The paths in one that came from elsewhere name other files here.
    if (process.info.host == host_name() || !Reader(process.file).header().is_finished())
      add_source_lines(process, loaded.additions[process.file]);
  }
  return loaded;
}

void say_unmatched(const std::vector<std::string>& user_code, const std::vector<const Trace*>& parts) {
  for (const std::string& pattern : user_code) {
    if (std::ranges::none_of(parts, [&](const Trace* part) { return some_frame_matches(*part, pattern); }))
      say("--user-code " + pattern + " matches no path in the recorded stacks, and has no effect");
  }
}

Loaded& load(std::span<const fs::path> recordings, const std::vector<std::string>& user_code) {
  Loaded& loaded = load_part(recordings, user_code);
  say_unmatched(user_code, {&loaded.trace});
  return loaded;
}

}  // namespace ctrace::cli
