// Gives libFuzzer's bytes to the reader, and what it makes of them to every check and report, and to one
// export.
#include <fcntl.h>
#include <unistd.h>

#include <nlohmann/json.hpp>

#include "analysis/comparison/comparison.h"
#include "analysis/graph_groups.h"
#include "model/load_process.h"
#include "recording/checksum.h"
#include "recording/reader.h"
#include "report/advice.h"
#include "report/comparison.h"
#include "report/findings.h"
#include "report/reports.h"
#include "report/summary.h"
#include "viewer-export/export.h"

namespace ctrace {
namespace {

namespace fs = std::filesystem;

// Bytes that do not begin as a file does are taken for the records of one chunk, so that their length may
// change.
void write_recording(const fs::path& path, std::string_view bytes) {
  std::string file;
  if (!bytes.starts_with(bytes_of(kFileMagic))) {
    const auto size = static_cast<uint32_t>(bytes.size());
    ChunkHeader chunk{.stored = size, .committed = size};
    chunk.checksum = checksum_of(chunk, bytes, 0);
    file.append(bytes_of(FileHeader{.chunks_plus_one = 2})).append(bytes_of(chunk));
  }
  File(path, O_WRONLY | O_CREAT | O_TRUNC).write_at(0, file.append(bytes));
}

void use(const Trace& trace, const fs::path& folder, size_t choice) {
  const Diagnosis diagnosis = diagnose(trace);
  summary_text(trace, overview_of(trace), diagnosis);
  diagnosis_text(diagnosis, /*coloured=*/false);
  to_text(diagnosis_json(diagnosis));
  advice_text(advise(trace, ""), /*coloured=*/false, PTRDIFF_MAX);
  for (const std::string& name : report_names()) {
    const Report report = make_report(name, trace, {});
    report_text(report);
    table_csv(report.tables.back());
  }
  std::vector<Profile> profiles;
  for (const Subject& subject : select_executables(trace, ""))
    profiles.push_back(profile_of(*subject.process, *subject.executable));
  const auto half = profiles.begin() + (std::ssize(profiles) / 2);
  const Runs runs = {{{{.profiles = {profiles.begin(), half}, .processes = trace.processes}},
                      {{.profiles = {half, profiles.end()}, .processes = trace.processes}}}};
  comparison_text(compare(runs, {}), PTRDIFF_MAX);
  constexpr std::array kExports = {"a.json", "a.pftrace", "a.html", "a.dot"};
  export_trace({.trace = trace, .diagnosis = diagnosis}, folder / kExports[choice % kExports.size()]);
}

}  // namespace
}  // namespace ctrace

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  static const std::filesystem::path folder =
      std::filesystem::temp_directory_path() / std::to_string(getpid());
  std::filesystem::create_directory(folder);
  const std::filesystem::path file = folder / "a.rec";
  ctrace::write_recording(file, {reinterpret_cast<const char*>(data), size});
  try {
    ctrace::use({.processes = {ctrace::load_process(file)}}, folder, size);
  } catch (const std::runtime_error&) {
    return 0;  // a refusal; any other exception is a fault
  }
  return 0;
}
