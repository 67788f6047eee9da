#include "report/counter_columns.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "report/reports.h"

namespace ctrace {

void add_counter_columns(const Trace& trace, std::span<const CounterTotals> of_rows, double covered,
                         Table& table, Report& report) {
  if (std::ranges::all_of(trace.processes, [](const Process& one) { return one.device.counters.empty(); }))
    return;
  table.columns.insert(table.columns.end(), {{"DRAM read", Unit::kBytesPerSecond},
                                             {"DRAM write", Unit::kBytesPerSecond},
                                             {"SM active", Unit::kShare},
                                             {"tensor active", Unit::kShare}});
  for (size_t row = 0; row < of_rows.size(); ++row) {
    const CounterTotals& totals = of_rows[row];
    table.rows[row].insert(
        table.rows[row].end(),
        {rate_cell(totals.bytes_read, totals.time), rate_cell(totals.bytes_written, totals.time),
         ratio_of(totals.sm_active, totals.time), ratio_of(totals.tensor_active, totals.time)});
  }
  report.notes.emplace_back(
      "counters are of the whole GPU while a row's nodes ran, so they take in what ran beside them");
  if (covered < 0.99)
    report.notes.push_back(
        fmt::format("counters cover {:.0f}% of the nodes' time; for long replays, record with a longer "
                    "interval, as in --counters=20us",
                    std::floor(100 * covered)));
}

}  // namespace ctrace
