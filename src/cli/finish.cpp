#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <optional>

#include "cli/commands.h"
#include "cli/console.h"
#include "cli/export.h"
#include "cli/loading.h"
#include "cli/parquet.h"
#include "cli/run_files.h"
#include "options/output_name.h"
#include "recording/encoder.h"
#include "recording/finished_writer.h"
#include "recording/folder.h"
#include "recording/reader.h"
#include "report/findings.h"
#include "report/summary.h"
#include "report/text.h"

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

bool keep_original(const fs::path& damaged) {
  const fs::path kept = damaged.string().append(kDamagedSuffix);
  std::error_code error;
  fs::remove(kept, error);
  fs::create_hard_link(damaged, kept, error);
  if (error) fs::copy_file(damaged, kept, error);  // not every file system has links
  say("parts of " + damaged.string() + " cannot be read; " +
      (error ? "the file is left unfinished, because a backup copy could not be made: " + error.message()
             : "the original is kept as " + kept.string()));
  return !error;
}

void finish_file(const Process& process, const Additions& additions) {
  const fs::path& file = process.identity.file;
  const Reader reader(file);
  // A process that was running when we loaded it may since have added stacks, which would lack symbols.
  if (reader.header().is_finished() || process.status.running) return;
  const File lock(file, O_RDONLY);
  // Where the file system has no locks, only a clean end shows that the writer is gone.
  if (flock(lock.descriptor(), LOCK_SH | LOCK_NB) != 0 && (errno == EWOULDBLOCK || !has_ended(reader)))
    return;
  if (process.status.counters.contains(Counter::kDamagedChunks) && !keep_original(file)) return;
  FinishedWriter writer(file, reader.header().epoch);
  reader.for_each_chunk(
      [&](const ChunkHeader& header, std::string_view records) { writer.add_chunk(header, records); });
  RecordEncoder encoder;
  std::string encoded;
  for (const auto& record : additions) {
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

void finish_files(Recordings& recordings, const FinishRequest& request, TraceDiagnosis* diagnosis,
                  Overview* overview) {
  // Record the signal, which some findings depend on.
  const auto is_killed = [&](const record::Process& info) {
    return request.signal != 0 && info.pid == request.pid && info.host == host_name();
  };
  for (size_t position = 0; const Survey& survey : recordings.surveys()) {
    if (is_killed(survey.identity.info))
      recordings.add_record(position, record::Killed{.signal = static_cast<uint32_t>(request.signal)});
    ++position;
  }
  read_into(recordings, diagnosis, overview,
            [](ProcessReader& reader) { finish_file(reader.process(), reader.additions()); });
}

void export_parquet_beside(const fs::path& recording, const Recordings& recordings) {
  const fs::path folder = trace_beside(recording, kParquetEnding);
  export_parquet(recordings, folder, {"--skip-existing"});
  say_verbatim("  wrote " + short_path(folder) + " and " + short_path(recording) + "\n");
}

// If every rank read all files, a job's end would take time in the square of its size. So each finishes its
// own program's file, and only the last goes on. Returns whether that is this one.
bool leave_job(const FinishRequest& request, const fs::path& folder) {
  if (flock(request.wrappers->descriptor(), LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK) return true;
  flock(request.wrappers->descriptor(), LOCK_UN);
  const std::string own = host_name() + "-" + std::to_string(request.pid) + "-";
  for (const fs::path& file : files_in(folder)) {
    if (!file.filename().string().starts_with(own)) continue;
    Recordings& recordings = open_recordings({&file, 1}, request.user_code, request.memory);
    finish_files(recordings, request, nullptr, nullptr);
    if (request.export_format == "parquet") export_parquet_beside(folder, recordings);
  }
  if (request.export_format == "parquet") return false;
  say("the last rank to exit will write the trace; if that rank is killed, run `cupti-trace finish "
      "--export=json " +
      shell_word(short_path(folder)) + "`");
  return false;
}

void export_beside(const fs::path& recording, const std::string& format, Recordings& recordings,
                   const Diagnosis& diagnosis) {
  const Trace& trace = recordings.trace();
  if (format == "none" || !trace.was_traced()) {
    say_verbatim("  the recording is " + short_path(recording) +
                 "; `cupti-trace export` converts it to a timeline\n");
    return;
  }
  if (format == "parquet") return export_parquet_beside(recording, recordings);
  const fs::path output = trace_beside(recording, "." + format);
  load_whole(recordings);
  const std::string left_out = export_with_progress({.trace = trace, .diagnosis = diagnosis}, output);
  say_verbatim(left_out + "  wrote " + short_path(output) + " and " + short_path(recording) +
               "\n  to see it in https://ui.perfetto.dev: cupti-trace open " +
               shell_word(short_path(output)) + "\n");
}

}  // namespace

int finish(const FinishRequest& request) {
  const fs::path recording = resolve_recording(request.recording);
  const fs::path folder = fs::is_directory(recording) ? recording : fs::absolute(recording).parent_path();
  // Ranks that end together finish one at a time, so that the last export has them all.
  std::optional<File> lock;
  if (fs::exists(folder / kRunFile))
    flock(lock.emplace(folder / kRunFile, access((folder / kRunFile).c_str(), W_OK) == 0 ? O_RDWR : O_RDONLY)
              .descriptor(),
          LOCK_EX);
  if (request.wrappers != nullptr && !leave_job(request, folder)) return 0;
  Recordings& recordings = open_recordings({&recording, 1}, request.user_code, request.memory);
  TraceDiagnosis found;
  Overview overview;
  finish_files(recordings, request, &found, &overview);
  say_unmatched(request.user_code, {&recordings});
  const Diagnosis diagnosis = std::move(found).conclude();
  say_verbatim("cupti-trace: " + summary_text(recordings.trace(), overview, diagnosis));
  const auto say_findings = [&] {
    constexpr size_t kMostFindings = 5;
    if (!diagnosis.findings.empty())
      say_verbatim("\n" + findings_text(diagnosis, wants_colour(STDERR_FILENO), kMostFindings));
  };
  try {
    export_beside(recording, request.export_format, recordings, diagnosis);
  } catch (const std::exception&) {
    say_findings();
    throw;
  }
  say_findings();
  return 0;
}

}  // namespace ctrace::cli
