#include "analysis/findings/unchecked.h"

#include "analysis/findings/inquiry.h"

namespace ctrace {
namespace {

// A wait is where a kill most often finds a program.
void note_end(const Process& process, std::vector<std::string>& lines) {
  if (process.status.running || process.status.ended) return;
  const std::string how = process.status.killed_by == 0
                              ? "cut short"
                              : fmt::format("killed by signal {}", process.status.killed_by);
  add_once(lines, "the last GPU work of a process that was " + how);
  for (const Call& call : process.host.calls) {
    if (!call.returned && !is_hang_or_crash(process, call))
      add_once(lines,
               fmt::format("whether {}{} would have returned: {} had been in it for at least {}",
                           process.strings.raw(call.name), at_place(process, {{.origin = call.origin}}),
                           thread_phrase(process, call.thread), duration_text(call.duration)));
  }
}

std::string unchecked_frees(const Process& process) {
  const std::set<Allocator>& watched = process.evidence.allocators;
  if (watched.contains(Allocator::kCuPy))
    return "arrays that CuPy freed on other threads than the main one, or in a pool of another kind";
  if (watched.contains(Allocator::kPyTorch))
    return "pinned tensors that were dropped, and mistakes within a graph's own memory pool";
  return uses_pytorch(process) ? "tensors that were dropped while PyTorch's allocator kept their block"
                               : "memory that was freed only inside the program's own allocator";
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
    add_once(lines,
             "kernel arguments that were not recorded, as with --no-arguments or --driver-queries=off");
  if (std::ranges::any_of(executables, [](const Executable& one) { return !one.changes.empty(); }) &&
      process.identity.cuda->graph_trace != "node" && !process.is_light())
    add_once(
        lines,
        "whether updates took effect in replays that were not timed by node; --graph-trace=node times all");
}

void note_unchecked(const Process& process, std::vector<std::string>& lines) {
  if (process.identity.vulkan) add_once(lines, "Vulkan's command buffers, but for calls that failed or hang");
  if (!process.identity.cuda) return;
  const auto add = [&](bool applies, const std::string& line) {
    if (applies) add_once(lines, line);
  };
  const bool has_totals = !process.coverage.windowed && !process.coverage.build_totals.empty();
  add(!process.has_all_launches(),
      has_totals
          ? "launches outside the period that was kept, and so graph-memory-leak and graph-cache-growth"
          : "launches outside the period that was kept, and so graph-memory-leak, graph-cache-growth and "
            "recapture-churn");
  add(process.status.counters.contains(Counter::kUnknownCalls),
      "mistakes that made no call fail, since graphs were changed by calls that this version cannot follow");
  add(process.status.counters.contains(Counter::kDamagedChunks),
      "mistakes that made no call fail, since a lost record can look like one");
  add(process.status.counters.contains(Counter::kTimingStopped),
      "what ran on the GPU after timing had stopped");
  add(process.status.running, "what a process that is still running does from now on");
  note_end(process, lines);
  add(process.source.stacks.origins.empty() && !process.built.graphs.empty(),
      "source lines: no origins were recorded");
  add(process.status.counters.contains(Counter::kUnknownNodes),
      "nodes of a type that is newer than this version");
  note_unchecked_nodes(process, lines);
  add(process.is_light(),
      "what needs --engine=cupti: whether updates took effect, a return to eager launches, and calls that "
      "the "
      "CUDA runtime refused without asking the driver");
  add(has_unwatched_host_memory(process),
      "whether the pageable host memory of some copy nodes was still there at their launches");
  add(!process.built.executables.empty(), unchecked_frees(process));
  add(!process.built.executables.empty(), "what kernels do, and pointers that they read from memory");
}

}  // namespace ctrace
