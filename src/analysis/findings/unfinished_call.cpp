// unfinished-call: a call in which the process hangs, or crashed.
#include "analysis/findings/inquiry.h"
#include "analysis/findings/running_nodes.h"
#include "model/wait_calls.h"

#include <csignal>

namespace ctrace {
namespace {

// The name of the signal, or "" if the process did not crash.
std::string_view crash_of(const Process& process) {
  constexpr auto kCrashes = std::to_array<std::pair<int, std::string_view>>({{SIGSEGV, "SIGSEGV"},
                                                                             {SIGBUS, "SIGBUS"},
                                                                             {SIGILL, "SIGILL"},
                                                                             {SIGFPE, "SIGFPE"},
                                                                             {SIGABRT, "SIGABRT"}});
  for (const auto& [signal, name] : kCrashes) {
    if (signal == process.status.killed_by) return name;
  }
  return "";
}

// Whether the call has lasted much longer than this program's other calls of the same function.
bool is_stuck(const Process& process, const Call& open) {
  constexpr Nanoseconds kShortestHang = 2'000'000'000;
  return open.duration >= kShortestHang && std::ranges::none_of(process.host.calls, [&](const Call& call) {
           return call.returned && call.name == open.name && 2 * call.duration > open.duration;
         });
}

// Whether the process was killed while the thread was waiting for a replay that made no progress.
bool is_behind_a_stuck_replay(const Process& process, const Call& open) {
  constexpr Nanoseconds kShortestSilence = 1'000'000'000;
  constexpr Nanoseconds kTimesTheSlowest = 10;
  if (process.status.running || open.duration < kShortestSilence || !process.identity.cuda ||
      process.status.counters.contains(Counter::kTimingStopped) ||
      process.status.counters.contains(Counter::kCuptiTaken))
    return false;
  const std::vector<uint32_t> unfinished = unfinished_launches(process, kAtTheEnd);
  if (unfinished.empty()) return false;
  Nanoseconds progress = open.start;
  for (const Work& work : process.device.work) progress = std::max(progress, work.end());
  std::unordered_map<ExecutableId, Nanoseconds> slowest;
  for (const Launch& launch : process.device.launches) {
    if (launch.timing == Timing::kNothing) continue;
    progress = std::max(progress, launch.end());
    slowest[launch.executable] = std::max(slowest[launch.executable], launch.duration);
  }
  // Before CUPTI 13.0 no completion is seen during a wait, so all that were queued count.
  const bool sees_each = !process.identity.cuda->cupti_version.starts_with("12.");
  Nanoseconds usual = 0;
  for (const uint32_t index : unfinished) {
    const Nanoseconds own = slowest[process.device.launches[index].executable];
    usual = sees_each ? std::max(usual, own) : std::min(usual + own, kNever / 4);
  }
  const Nanoseconds silence = process.coverage.last_time - progress;
  return silence >= kShortestSilence && silence / kTimesTheSlowest >= usual;
}

// SIGABRT during a wait is usually a watchdog's doing, not a crash in the call.
bool has_crashed_in(const Process& process, const Call& open) {
  return !crash_of(process).empty() &&
         (process.status.killed_by != SIGABRT || !is_wait(process.strings.raw(open.name)));
}

bool note_collectives(Finding& finding, const Process& process) {
  constexpr size_t kMostLines = 3;
  size_t graphs = 0;
  for (const auto& [id, executable] : process.built.executables) {
    if (executable.destroyed) continue;
    const auto collective = std::ranges::find_if(executable.layout.slots, [&](const Layout::Slot& slot) {
      return is_collective(process, *slot.node);
    });
    if (collective != executable.layout.slots.end() && graphs++ < kMostLines)
      finding.note(fmt::format("{} is alive and contains a collective: {}",
                               graph_phrase(process, executable.graph),
                               node_phrase(process, *collective->node)));
  }
  if (graphs > kMostLines) finding.note("the same goes for " + count_text(graphs - kMostLines, "more graph"));
  return graphs != 0;
}

constexpr const char* kCollectiveHelp =
    "a collective waits for every rank. Run `cupti-trace check` on all ranks' recordings together, make sure "
    "that every rank launches the same graphs in the same order, and destroy those graphs before their "
    "communicator";

// The program may be polling or asleep, and so in no call.
bool report_stuck_nodes(Inquiry& inquiry) {
  const Process& process = inquiry.process;
  const std::vector<MarkedReplay> stuck = stuck_replays(process);
  if (stuck.empty() || inquiry.fault || process.status.ended) return false;
  Finding& finding = *inquiry.report(process.status.running ? Severity::kWarning : Severity::kError,
                                     stuck.front().nodes.front()->created);
  const std::string culprit = culprit_phrase(process, stuck);
  const std::string time = duration_text(process.coverage.last_time - stuck.front().since);
  finding.message =
      process.status.running
          ? fmt::format("the GPU has been running {} for {}", culprit, time)
          : fmt::format("the GPU had been running {} for at least {} when the process ended", culprit, time);
  blame_nodes(finding, stuck);
  for (const Call& call : process.host.calls) {
    if (!call.returned)
      finding.note(fmt::format("{} is waiting in {}{}", thread_phrase(process, call.thread),
                               process.strings.raw(call.name), at_place(process, {{.origin = call.origin}})));
  }
  if (process.status.killed_by != 0)
    finding.note(fmt::format("the process was killed by signal {}", process.status.killed_by));
  const bool is_in_collective = std::ranges::any_of(
      finding.nodes, [&](const Finding::RunningNode& one) { return is_collective(process, *one.node); });
  finding.help =
      is_in_collective
          ? kCollectiveHelp
          : "find the condition that ends that node's loop or wait, and why it was not met in this replay";
  if (const std::string next = locating_help(process, stuck); !next.empty()) finding.help += ". Or " + next;
  return true;
}

}  // namespace

// Most healthy programs are in a wait when they are killed, so a wait alone is not a hang.
bool is_hang_or_crash(const Process& process, const Call& open) {
  return has_crashed_in(process, open) || is_behind_a_stuck_replay(process, open) ||
         ((process.status.running || !is_wait(process.strings.raw(open.name))) && is_stuck(process, open));
}

void find_unfinished_calls(Inquiry& inquiry) {
  const Process& process = inquiry.process;
  if (report_stuck_nodes(inquiry)) return;
  for (const Call& call : process.host.calls) {
    if (call.returned || !is_hang_or_crash(process, call)) continue;
    const bool is_behind_replay = is_behind_a_stuck_replay(process, call);
    const bool stuck = is_behind_replay || is_stuck(process, call);
    const Launch* last = process.device.launches.empty() ? nullptr : &process.device.launches.back();
    const Executable* launching = last != nullptr && last->moment.correlation == call.correlation
                                      ? process.executable(last->executable)
                                      : nullptr;
    const auto explains = [&](const Finding& other) {
      return other.severity == Severity::kError && std::ranges::count(other.executables, launching->id) != 0;
    };
    if (!stuck && launching != nullptr && std::ranges::any_of(inquiry.findings, explains)) continue;
    Finding* finding = inquiry.report(
        is_behind_replay || has_crashed_in(process, call) ? Severity::kError : Severity::kWarning,
        Moment{{.correlation = call.correlation, .time = call.start}, call.thread});
    if (finding == nullptr) continue;
    if (launching != nullptr)
      finding->note(fmt::format("the call was launching {}, instantiated{}",
                                graph_phrase(process, launching->graph),
                                at_place(process, launching->created)));
    const std::string thread = thread_phrase(process, call.thread);
    if (!stuck) {
      finding->message = fmt::format("the process crashed with {} while {} was in {}", crash_of(process),
                                     thread, finding->call);
      finding->help =
          "check the pointers and handles passed to this call, and those stored in any graph that was "
          "launched. The crash may also have been on another thread";
      continue;
    }
    finding->message =
        process.status.running
            ? fmt::format("{} has been in {} for {}", thread, finding->call, duration_text(call.duration))
            : fmt::format("{} had been in {} for at least {} when the process ended", thread, finding->call,
                          duration_text(call.duration));
    if (process.status.killed_by != 0)
      finding->note(fmt::format("the process was killed by signal {}", process.status.killed_by));
    const std::vector<uint32_t> unfinished = unfinished_launches(process, kAtTheEnd);
    for (std::string& line : launch_lines(process, unfinished, "not seen to finish"))
      finding->note(std::move(line));
    narrow_down(*finding, process, unfinished);
    finding->help = note_collectives(*finding, process)
                        ? kCollectiveHelp
                        : "look for a kernel or loop that never ends, or a node that waits forever for an "
                          "event, a memory value or a host function";
    if (const std::string next = locating_help(process, {});
        !next.empty() && !unfinished.empty() && process.identity.cuda)
      finding->help += ". Or " + next;
  }
}

}  // namespace ctrace
