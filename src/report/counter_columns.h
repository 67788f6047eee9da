// The columns that --counters adds to the tables of nodes, kernels and origins.
#pragma once

#include "analysis/hardware_counters.h"
#include "model/trace.h"
#include "report/table.h"

namespace ctrace {

// Appends the columns if the trace has counters. `of_rows` has an entry for each table row, and `covered` is
// the share of the replays' time that has counters.
void add_counter_columns(const Trace& trace, std::span<const CounterTotals> of_rows, double covered,
                         Table& table, Report& report);

}  // namespace ctrace
