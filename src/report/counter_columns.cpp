#include "report/counter_columns.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "report/columns.h"
#include "report/reports.h"

namespace ctrace {

void add_counter_columns(const Trace& trace, std::span<const CounterTotals> of_rows, double covered,
                         Table& table, Report& report) {
  if (std::ranges::all_of(trace.processes, [](const Process& one) { return one.device.counters.empty(); }))
    return;
  table.columns.insert(
      table.columns.end(),
      {plain_column("DRAM read", Unit::kBytesPerSecond,
                    "Bytes per second that the whole GPU read from device memory while the nodes ran."),
       plain_column("DRAM write", Unit::kBytesPerSecond,
                    "Bytes per second that the whole GPU wrote to device memory while the nodes ran."),
       explained_column("SM active", Unit::kShare,
                        "Share of the time in which an SM had at least one warp, averaged over all SMs."),
       explained_column("tensor active", Unit::kShare,
                        "Share of the time in which the tensor cores were busy, averaged over all SMs.")});
  for (size_t row = 0; row < of_rows.size(); ++row) {
    const CounterTotals& totals = of_rows[row];
    table.rows[row].insert(
        table.rows[row].end(),
        {rate_cell(totals.bytes_read, totals.time), rate_cell(totals.bytes_written, totals.time),
         ratio_of(totals.sm_active, totals.time), ratio_of(totals.tensor_active, totals.time)});
  }
  report.notes.emplace_back(
      "the hardware counters measure the whole GPU, so a row includes any work that ran at the same time as "
      "its nodes");
  if (covered < 0.99)
    report.notes.push_back(
        fmt::format("the counters cover {:.0f}% of the nodes' time; for long replays, record with a longer "
                    "interval, such as --counters=20us",
                    std::floor(100 * covered)));
}

}  // namespace ctrace
