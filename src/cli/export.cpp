#include "cli/export.h"

#include "cli/commands.h"
#include "cli/console.h"
#include "cli/loading.h"
#include "cli/parquet.h"
#include "cli/progress_bar.h"
#include "options/values.h"
#include "recording/folder.h"
#include "report/summary.h"
#include "tables/table_export.h"

namespace ctrace::cli {

namespace {

std::optional<Nanoseconds> parse_moment(const std::string& flag, std::string_view text) {
  if (text.empty()) return std::nullopt;
  try {
    return text.starts_with('-') ? -parse_time(text.substr(1)).count() : parse_time(text).count();
  } catch (const std::invalid_argument& error) {
    throw std::runtime_error(flag + " " + std::string(text) + ": " + error.what());
  }
}

TableChoice table_choice(const ExportRequest& request, const DetailChoice& detail,
                         const Recordings& recordings) {
  TableChoice choice{.epoch = kNever, .step = request.step};
  int64_t end = 0;
  for (const Survey& survey : recordings.surveys()) {
    choice.epoch = std::min(choice.epoch, survey.identity.epoch);
    end = std::max(end, survey.identity.epoch + survey.last_time);
  }
  const auto placed = [&](Nanoseconds time) { return time < 0 ? end - choice.epoch + time : time; };
  if (detail.from) choice.asked.start = placed(*detail.from);
  if (detail.to) choice.asked.end = placed(*detail.to);
  if (choice.asked.start >= choice.asked.end) throw std::runtime_error("--from must come before --to");
  return choice;
}

std::string export_sqlite(Recordings& recordings, const TableChoice& choice,
                          const std::filesystem::path& path) {
  TableExport tables(path, choice);
  ProgressBar bar("exporting");
  recordings.read(
      [&](ProcessReader& reader) {
        ProcessDiagnosis diagnosis;
        reader.for_each_part([&](const Process& part) {
          diagnosis.add(part);
          reader.wait_for_earlier();
          tables.add(part, diagnosis.result);
        });
      },
      bar.progress());
  return tables.commit();
}

// Each process is exported on its own, and so has its own start.
std::vector<std::string> parquet_options(const ExportRequest& request) {
  if (!request.from.empty() || !request.to.empty())
    throw std::runtime_error(
        "--from and --to do not apply to a .parquet export; export a .sqlite file to select a period");
  std::vector<std::string> options = {"--max-memory=" + std::to_string(request.memory)};
  if (!request.step.empty()) options.push_back("--step=" + request.step);
  for (const std::string& pattern : request.user_code) options.push_back("--user-code=" + pattern);
  return options;
}

void export_tables(const ExportRequest& request, const ExportChoice& choice,
                   const std::filesystem::path& path) {
  if (!choice.graph.empty() || choice.unfolded || choice.detail.most_slices)
    throw std::runtime_error(
        "--graph, --unfolded and --max-slices do not apply to a .sqlite or .parquet export");
  Recordings& recordings = open_recordings(request.recordings, request.user_code, request.memory);
  if (has_ending(path.native(), kParquetEnding)) {
    export_parquet(recordings, path, parquet_options(request));
    return say("wrote " + path.string());
  }
  const std::string missing =
      export_sqlite(recordings, table_choice(request, choice.detail, recordings), path);
  say_unmatched(request.user_code, {&recordings});
  say("wrote " + path.string());
  say_verbatim(missing + losses_text(recordings.trace()));
}

}  // namespace

std::string export_with_progress(Export what, const std::filesystem::path& path) {
  ProgressBar bar("exporting");
  what.progress = bar.progress();
  return export_trace(std::move(what), path);
}

int export_recordings(const ExportRequest& request) {
  const ExportChoice choice{.graph = request.graph,
                            .unfolded = request.unfolded,
                            .step = request.step,
                            .detail = {.from = parse_moment("--from", request.from),
                                       .to = parse_moment("--to", request.to),
                                       .most_slices = request.most_slices}};
  // A shell completes a folder's name with a slash.
  const std::filesystem::path named =
      request.output.has_filename() ? request.output : request.output.parent_path();
  if (has_ending(named.native(), kParquetEnding) || has_ending(request.output.native(), ".sqlite")) {
    export_tables(request, choice, named);
    return 0;
  }
  if (!request.step.empty() && !has_ending(request.output.native(), ".html"))
    throw std::runtime_error("--step applies only to a .html, .sqlite or .parquet export");
  check_export(choice, request.output);
  const Trace& trace = load(request.recordings, request.user_code);
  const std::string left_out =
      export_with_progress({.trace = trace, .diagnosis = diagnose(trace), .choice = choice}, request.output);
  say("wrote " + request.output.string());
  say_verbatim(left_out + (trace.has_all_launches() ? "" : "  the recording " + coverage_text(trace) + "\n") +
               losses_text(trace));
  return 0;
}

}  // namespace ctrace::cli
