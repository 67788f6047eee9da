#include "analysis/findings/unchecked.h"

#include "analysis/findings/inquiry.h"

namespace ctrace {
namespace {

// A healthy program is usually in a wait when it is killed, so such a call is mentioned and not reported.
void note_end(const Process& process, std::vector<std::string>& lines) {
  if (process.status.running || process.status.ended) return;
  const std::string how = process.status.killed_by == 0
                              ? "ended without flushing (crashed or killed)"
                              : fmt::format("was killed by signal {}", process.status.killed_by);
  add_once(lines, "A process " + how + ", so its last GPU work may be missing from the recording.");
  for (const Call& call : process.host.calls) {
    if (!call.returned && !is_hang_or_crash(process, call))
      add_once(
          lines,
          fmt::format(
              "It is not known whether {}{} would have returned: {} had been in that call for at least {}.",
              process.strings.raw(call.name), at_place(process, {{.origin = call.origin}}),
              thread_phrase(process, call.thread), duration_text(call.duration)));
  }
}

std::string unchecked_frees(const Process& process) {
  const std::set<Allocator>& watched = process.evidence.allocators;
  if (watched.contains(Allocator::kCuPy))
    return "CuPy arrays are not tracked if they are freed outside the main thread or come from another kind "
           "of memory pool.";
  if (watched.contains(Allocator::kPyTorch))
    return "Freed pinned tensors are not tracked, nor is the reuse of memory within a graph's own memory "
           "pool.";
  return uses_pytorch(process)
             ? "Freed tensors were not tracked while PyTorch's caching allocator kept their memory."
             : "If the program has its own memory allocator, frees inside that allocator are not tracked.";
}

bool has_unwatched_host_memory(const Process& process) {
  return std::ranges::any_of(process.host.changes, [](const Change& change) {
    const auto* memory = std::get_if<record::PageableMemory>(&change.record);
    return memory != nullptr && !memory->watched;
  });
}

}  // namespace

void add_once(std::vector<std::string>& lines, std::string line) {
  if (std::ranges::find(lines, line) == lines.end()) lines.push_back(std::move(line));
}

void note_obstacles(const Process& process, std::vector<std::string>& lines) {
  if (!process.was_traced()) {
    const bool has_said_why = !process.status.notices.empty();
    return add_once(
        lines, has_said_why ? process.status.notices.front() : "a process ended before tracing had begun");
  }
  for (const Counter counter : {Counter::kRecordingStopped, Counter::kGraphBuildingDropped,
                                Counter::kDamagedChunks, Counter::kUnknownRecords, Counter::kUnmatchedIds,
                                Counter::kCuptiErrors, Counter::kDroppedRecords, Counter::kCuptiTaken}) {
    if (process.status.counters.contains(counter))
      add_once(lines, fmt::format("{}: there are {}", name_of(counter), meaning(counter)));
  }
}

void note_unchecked_nodes(const Process& process, std::vector<std::string>& lines) {
  if (!process.identity.cuda) return;
  const auto lacks_arguments = [](const Layout::Slot& slot) {
    return slot.node->as<KernelNode>() != nullptr && !slot.node->as<KernelNode>()->arguments;
  };
  const auto executables = process.built.executables | std::views::values;
  if (std::ranges::any_of(executables, [&](const Executable& one) {
        return std::ranges::any_of(one.layout.slots, lacks_arguments);
      }))
    add_once(
        lines,
        "Some kernel arguments were not recorded, as happens with --no-arguments or --driver-queries=off.");
  if (std::ranges::any_of(executables, [](const Executable& one) { return !one.changes.empty(); }) &&
      process.identity.cuda->graph_trace != "node" && !process.is_light())
    add_once(lines,
             "Whether a graph update took effect is checked only in replays with per-node times. Use "
             "--graph-trace=node to check every replay.");
}

void note_unchecked(const Process& process, std::vector<std::string>& lines) {
  if (process.identity.vulkan)
    add_once(lines, "Vulkan command buffers are checked only for calls that failed or hung.");
  if (!process.identity.cuda) return;
  const auto add = [&](bool applies, const std::string& line) {
    if (applies) add_once(lines, line);
  };
  const bool has_totals = !process.coverage.windowed && !process.coverage.build_totals.empty();
  add(!process.has_all_launches(),
      has_totals ? "Only the launches from part of the run were kept, so the graph-memory-leak and "
                   "graph-cache-growth checks were skipped."
                 : "Only the launches from part of the run were kept, so the graph-memory-leak, "
                   "graph-cache-growth and recapture-churn checks were skipped.");
  add(process.status.counters.contains(Counter::kUnknownCalls),
      "Graphs were changed by calls that this version of cupti-trace does not know, so mistakes that cause "
      "no CUDA error were not checked.");
  add(process.status.counters.contains(Counter::kDamagedChunks),
      "Part of the recording is damaged. A lost record can look like a mistake, so mistakes that cause no "
      "CUDA error were not checked.");
  add(process.status.counters.contains(Counter::kTimingStopped),
      "GPU timing stopped before the program ended, so later GPU work was not checked.");
  add(process.status.running, "A process is still running, and was checked only up to this point.");
  note_end(process, lines);
  add(process.source.stacks.origins.empty() && !process.built.graphs.empty(),
      "No source locations were recorded, so findings cannot name a source line.");
  add(process.status.counters.contains(Counter::kUnknownNodes),
      "Some nodes have a type that this version of cupti-trace does not know.");
  note_unchecked_nodes(process, lines);
  add(process.is_light(),
      "The light engine cannot see whether updates took effect, whether the program fell back to eager "
      "launches, or calls that the CUDA runtime rejected without calling the driver. Use --engine=cupti to "
      "check these.");
  add(has_unwatched_host_memory(process),
      "Some memcpy nodes use pageable host memory that could not be tracked, so it may have been freed "
      "before a launch.");
  add(!process.built.executables.empty(), unchecked_frees(process));
  add(!process.built.executables.empty(),
      "The code inside kernels is not checked, nor are pointers that kernels load from memory.");
}

}  // namespace ctrace
