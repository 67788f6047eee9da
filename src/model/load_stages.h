// The stages that turn a file's records into a Process, in their order.
#pragma once

#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "model/load_process.h"

namespace ctrace {

// GPU records that have no place of their own in a Process.
struct Replays {
  std::vector<record::GraphRan> from_host;
  std::vector<record::NodesRan> instrumented;
  std::vector<record::DeviceGraphRan> from_device;
  std::unordered_map<Correlation, uint64_t> untimed;  // operations without times, by their call
  std::unordered_set<Correlation> with_untimed_kernel;
  std::vector<record::Window> windows;
  Nanoseconds evicted_until = -kNever;
  Nanoseconds read_at = kNever;  // of a running process
};

// Fills in and sorts the plain lists: calls, changes, launches and work. Moves from the additions.
Replays read_records(Process& process, LoadOptions& options);
// Finds the periods that the file holds completely, and drops the remains of the others.
void trim_to_periods(Process& process, Replays& replays);
// Part of that stage: drops records that refer to a graph or executable evicted at the size limit.
void drop_parts_of_evicted_rebuilds(Process& process);
// Marks the changes of those recaptured graphs that are too many to expand into nodes.
void leave_out_rebuilds(Process& process);

// Builds graphs, captures, executables and allocations from the changes.
void replay_changes(Process& process);
void find_failures(Process& process);
// Matches GPU work to its launch and node, and gives launches their times.
void join_work(Process& process, Replays replays);
void follow_graph_memory(Process& process);
void label_graphs(Process& process);

// Parts of join_work(), for the light engine.
void list_untimed_work(Process& process);
void add_instrumented_work(Process& process, const record::NodesRan& ran, uint32_t launch);

// Parts of join_work(), each working around a CUPTI bug that its source file describes.
void disown_mislabelled_work(Process& process);
void infer_launches(Process& process);
void correct_updated_bodies(Process& process);
void bound_overwritten_samples(Process& process, Replays& replays);

}  // namespace ctrace
