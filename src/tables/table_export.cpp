#include "tables/table_export.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "analysis/findings/unchecked.h"
#include "tables/schema.h"

namespace ctrace {

TableExport::TableExport(const std::filesystem::path& path, TableChoice choice)
    : choice_(std::move(choice)), database_(path, table_schema()) {}

// Nsight Systems has 24 bits for a thread, 24 for its process, and the rest for the machine. Those tell apart
// the processes that have one pid; by their rank, so that they also differ when each is exported alone.
int64_t TableExport::next_global_pid(const record::Process& info) {
  constexpr int64_t kIds = 1 << 24;
  constexpr int64_t kRanks = 1 << 14;
  int64_t id = (((1 + (info.rank.value_or(0) % kRanks)) * kIds) + (info.pid % kIds)) * kIds;
  while (!global_pids_.insert(id).second) id += kIds * kIds;
  return id;
}

void TableExport::add(const Process& part, const Diagnosis& diagnosis) {
  if (!rows_) {
    const Nanoseconds offset = part.identity.epoch - choice_.epoch;
    const auto own_time = [&](Nanoseconds time) { return std::abs(time) == kNever ? time : time - offset; };
    rows_.emplace(
        ProcessRows{.database = database_,
                    .strings = strings_,
                    .global_pid = next_global_pid(part.identity.info),
                    .offset = offset,
                    .asked = {.start = own_time(choice_.asked.start), .end = own_time(choice_.asked.end)}});
  }
  ProcessRows& rows = *rows_;
  write_graphs(part, rows);
  write_launches(part, rows);
  write_gpu_work(part, rows);
  write_calls_and_ranges(part, rows);
  write_steps(part, choice_.step, rows);
  step_search_.look_in(part);
  if (!part.part.has_outline) return;
  write_process(part, rows);
  write_findings(diagnosis, rows);
  for (std::string& line : write_coverage(part, rows)) add_once(missing_, std::move(line));
  end_ = std::max(end_, rows.offset + part.coverage.last_time);
  rows_.reset();
}

std::string TableExport::commit() {
  step_search_.require_found();
  TableWriter(database_, "TARGET_INFO_SESSION_START_TIME").add(choice_.epoch);
  TableWriter(database_, "ANALYSIS_DETAILS").add(end_, 0, end_);
  TableWriter facts(database_, "META_DATA_EXPORT");
  facts.add("EXPORT_PRODUCT_NAME", "cupti-trace");
  facts.add("EXPORT_PRODUCT_VERSION", CTRACE_VERSION);
  facts.add("EXPORT_COMPLETE", missing_.empty() ? "true" : "false");
  database_.commit();
  if (missing_.empty()) return "";
  return fmt::format(
      "  the tables omit {}\n  the table `coverage` has the counts; for totals, sum `weightedNs` in the view "
      "`work`\n",
      fmt::join(missing_, "; "));
}

}  // namespace ctrace
