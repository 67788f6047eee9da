#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <optional>

#include "cli/commands.h"
#include "cli/console.h"
#include "model/trace.h"
#include "recording/finished_writer.h"
#include "recording/folder.h"
#include "recording/reader.h"
#include "report/summary.h"
#include "report/text.h"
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

void finish_file(const fs::path& file) {
  const Reader reader(file);
  if (reader.header().finished != 0) return;
  const File lock(file, O_RDONLY);
  // Where the file system has no locks, only a clean end shows that the writer is gone.
  if (flock(lock.descriptor(), LOCK_SH | LOCK_NB) != 0 && (errno == EWOULDBLOCK || !has_ended(reader)))
    return;
  FinishedWriter writer(file, reader.header().epoch);
  reader.for_each_chunk(
      [&](const ChunkHeader& header, std::string_view records) { writer.add_chunk(header, records); });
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
  std::ranges::for_each(recording_files({&recording, 1}), finish_file);

  const Trace trace = load_trace({&recording, 1});
  say_verbatim("cupti-trace: " + summary_text(trace));
  if (request.export_format == "none" || std::ranges::none_of(trace.processes, [](const Process& process) {
        return process.cuda.has_value();
      })) {
    say_verbatim("  the recording is " + short_path(recording) +
                 "; `cupti-trace export` makes a trace of it\n");
    return 0;
  }
  const fs::path output = name_of_folder(recording) + "." + request.export_format;
  export_trace(trace, {}, output);
  say_verbatim("  wrote " + short_path(output) + " and " + short_path(recording) +
               "\n  open the first at https://ui.perfetto.dev\n");
  return 0;
}

}  // namespace ctrace::cli
