// unfinished-call: a call in which the process hangs, or crashed.
#include "analysis/findings/inquiry.h"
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

// Longer than this program's waits usually are.
bool is_stuck(const Process& process, const Call& open) {
  constexpr Nanoseconds kShortestHang = 2'000'000'000;
  return open.duration >= kShortestHang && std::ranges::none_of(process.host.calls, [&](const Call& call) {
           return call.returned && call.name == open.name && 2 * call.duration > open.duration;
         });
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
      finding.note(fmt::format("{} is alive and holds a collective: {}",
                               graph_phrase(process, executable.graph),
                               node_phrase(process, *collective->node)));
  }
  if (graphs > kMostLines)
    finding.note(fmt::format("so {} {}", graphs == kMostLines + 1 ? "does" : "do",
                             count_text(graphs - kMostLines, "more graph")));
  return graphs != 0;
}

}  // namespace

void find_unfinished_calls(Inquiry& inquiry) {
  const Process& process = inquiry.process;
  for (const Call& call : process.host.calls) {
    if (call.returned) continue;
    const bool stuck = is_stuck(process, call);
    if (!stuck && (crash_of(process).empty() || is_wait(process.strings.raw(call.name)))) continue;
    const Launch* last = process.device.launches.empty() ? nullptr : &process.device.launches.back();
    const Executable* launching = last != nullptr && last->moment.correlation == call.correlation
                                      ? process.executable(last->executable)
                                      : nullptr;
    const auto explains = [&](const Finding& other) {
      return other.severity == Severity::kError && std::ranges::count(other.executables, launching->id) != 0;
    };
    if (!stuck && launching != nullptr && std::ranges::any_of(inquiry.findings, explains)) continue;
    Finding* finding = inquiry.report(
        Severity::kWarning, Moment{{.correlation = call.correlation, .time = call.start}, call.thread});
    if (finding == nullptr) continue;
    if (launching != nullptr)
      finding->note(fmt::format("it was launching {}, instantiated{}",
                                graph_phrase(process, launching->graph),
                                at_place(process, launching->created)));
    const std::string thread = thread_phrase(process, call.thread);
    if (!stuck) {
      finding->message =
          fmt::format("the process died of {} while {} was in {}", crash_of(process), thread, finding->call);
      finding->help =
          "check the pointers and handles that this call is given, and those that a launched graph holds. "
          "Another thread may be the one that crashed";
      continue;
    }
    finding->message =
        process.status.running
            ? fmt::format("{} has been in {} for {}", thread, finding->call, duration_text(call.duration))
            : fmt::format("{} had been in {} for at least {} when the process ended", thread, finding->call,
                          duration_text(call.duration));
    if (process.status.killed_by != 0)
      finding->note(fmt::format("the process was killed by signal {}", process.status.killed_by));
    for (std::string& line :
         launch_lines(process, unfinished_launches(process, kAtTheEnd), "no completion seen"))
      finding->note(std::move(line));
    finding->help =
        note_collectives(*finding, process)
            ? "a collective waits for every rank: check all ranks' recordings together, see that each "
              "launches the same graphs in the same order, and destroy those graphs before their communicator"
            : "look for a kernel or loop that never ends, or a node that waits for an event, a value or a "
              "host function that never comes";
  }
}

}  // namespace ctrace
