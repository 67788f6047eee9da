#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <fstream>
#include <optional>
#include <set>

#include "cli/commands.h"
#include "cli/console.h"
#include "cli/loading.h"
#include "recording/codec.h"
#include "recording/finished_writer.h"
#include "recording/folder.h"
#include "recording/reader.h"
#include "report/summary.h"
#include "report/text.h"
#include "viewer-export/chrome_json.h"
#include "viewer-export/export.h"

namespace ctrace::cli {
namespace {

namespace fs = std::filesystem;

bool has_ended(const Reader& reader) {
  bool ended = false;
  reader.for_each_record([&](const ChunkHeader&, const record::Record& record) {
    ended |= std::holds_alternative<record::End>(record);
  });
  return ended;
}

// So that the recording can show them on any machine.
void add_source_lines(Process& process, std::vector<record::Record>& records) {
  constexpr size_t kLongestLine = 300;
  std::map<std::string, std::set<uint32_t>> wanted;
  for (const auto& [id, origin] : process.origins) {
    if (origin.frame) wanted[origin.frame->file].insert(origin.frame->line);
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

void finish_file(Process& process, std::vector<record::Record> additions) {
  const fs::path& file = process.file;
  const Reader reader(file);
  // One that was running when it was loaded may have stacks by now that have no symbols.
  if (reader.header().finished != 0 || process.running) return;
  const File lock(file, O_RDONLY);
  // Where the file system has no locks, only a clean end shows that the writer is gone.
  if (flock(lock.descriptor(), LOCK_SH | LOCK_NB) != 0 && (errno == EWOULDBLOCK || !has_ended(reader)))
    return;
  FinishedWriter writer(file, reader.header().epoch);
  reader.for_each_chunk(
      [&](const ChunkHeader& header, std::string_view records) { writer.add_chunk(header, records); });
  add_source_lines(process, additions);
  RecordEncoder encoder;
  std::string encoded;
  for (const record::Record& record : additions) {
    encoded += encoder.encode(record);
    if (encoded.size() >= kLargestChunk / 16 || &record == &additions.back())
      writer.add_chunk({}, std::exchange(encoded, {}));
  }
  writer.commit();
}

std::string short_path(const fs::path& path) {
  std::error_code error;
  const fs::path relative = fs::relative(path, error);
  return printable(error || relative.empty() || *relative.begin() == ".." ? path.string()
                                                                          : relative.string());
}

}  // namespace

int finish(const FinishRequest& request) {
  (void)std::signal(SIGXFSZ, SIG_IGN);
  const fs::path recording = resolve_recording(request.recording);
  const fs::path folder = fs::is_directory(recording) ? recording : fs::absolute(recording).parent_path();
  // Ranks that end together take turns, so that the last export has them all.
  std::optional<File> turn;
  if (fs::exists(folder / kRunFile))
    flock(turn.emplace(folder / kRunFile, access((folder / kRunFile).c_str(), W_OK) == 0 ? O_RDWR : O_RDONLY)
              .descriptor(),
          LOCK_EX);
  auto [trace, symbols] = load({&recording, 1}, request.user_code);
  for (Process& process : trace.processes) finish_file(process, std::move(symbols[process.file]));

  say_verbatim("cupti-trace: " + summary_text(trace));
  if (request.export_format == "none" || !trace.used_cuda()) {
    say_verbatim("  the recording is " + short_path(recording) +
                 "; `cupti-trace export` makes a trace of it\n");
    return 0;
  }
  std::string name = name_of_folder(recording);
  // The program may have written a file of that name itself.
  while (request.export_format == "json" && is_foreign_json(name + ".json")) name += "-trace";
  const fs::path output = name + "." + request.export_format;
  export_trace(trace, {}, output);
  say_verbatim("  wrote " + short_path(output) + " and " + short_path(recording) +
               "\n  open the first at https://ui.perfetto.dev\n");
  return 0;
}

}  // namespace ctrace::cli
