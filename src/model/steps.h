// The steps that turn a file's records into a Process, in the order in which load() takes them.
#pragma once

#include <vector>

#include "model/process.h"

namespace ctrace {

// The records of whole replays, which have no place of their own in a Process.
struct Replays {
  std::vector<record::GraphRan> from_host;
  std::vector<record::DeviceGraphRan> from_device;
};

// Fills in and sorts the plain lists: calls, changes, launches and work.
Replays read_records(Process& process);
// Builds graphs, captures, executables and allocations from the changes.
void replay_changes(Process& process);
void find_failures(Process& process);
// Ties GPU work to its launch and node, and gives launches their times.
void join_work(Process& process, const Replays& replays);
// Part of join_work(): places the work that CUPTI reported without a correlation id.
void infer_launches(Process& process);
void follow_graph_memory(Process& process);

}  // namespace ctrace
