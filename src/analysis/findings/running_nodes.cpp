#include "analysis/findings/running_nodes.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "analysis/frameworks.h"
#include "analysis/naming.h"
#include "analysis/node_fields.h"
#include "analysis/statistics.h"
#include "analysis/units.h"

namespace ctrace {
namespace {

constexpr size_t kMostNodesListed = 16;

uint64_t marking_stride(const Process& process) {
  return process.identity.cuda ? process.identity.cuda->locate : 0;
}

std::vector<std::string> arguments_of(const Process& process, const Node& node) {
  std::vector<std::string> arguments;
  for (const Field& field : FieldReader(process, Addresses::kCompared).fields_of(node)) {
    const bool is_wanted = node.as<KernelNode>() == nullptr ? field.name != "type"
                                                            : field.name == "grid" || field.name == "block" ||
                                                                  field.name.starts_with("argument");
    if (is_wanted) arguments.push_back(field.name + ": " + field.value);
  }
  // Pointers were listed after the other arguments.
  std::ranges::stable_sort(arguments, {}, [](const std::string& text) {
    constexpr std::string_view kArgument = "argument ";
    return text.starts_with(kArgument) ? std::stoi(text.substr(kArgument.size())) : -1;
  });
  return arguments;
}

// The nodes that have no timing record, although all their dependencies have one.
std::vector<uint32_t> first_without_work(const Process& process, const Launch& launch,
                                         const Executable& executable) {
  std::vector<bool> is_over(executable.layout.slots.size());
  for (const Work& work : process.work_of(launch)) {
    if (work.slot != kNone) is_over[work.slot] = true;
  }
  const Precedence precedence = precedence_of(executable.layout);
  std::vector<uint32_t> first;
  for (const uint32_t slot : precedence.order) {
    if (is_over[slot] || !std::ranges::all_of(precedence.before[slot], [&](const auto& edge) {
          return static_cast<bool>(is_over[edge.slot]);
        }))
      continue;
    if (executable.is_sure_to_give_work(slot, launch.moment.sequence)) {
      first.push_back(slot);
    } else {
      is_over[slot] = true;
    }
  }
  return first;
}

bool holds_collective(const Process& process, const Executable& executable) {
  return std::ranges::any_of(executable.layout.slots,
                             [&](const Layout::Slot& slot) { return is_collective(process, *slot.node); });
}

std::string activity_text(const Process& process, const std::vector<MarkedReplay>& replays) {
  if (!replays.empty())
    return fmt::format("its GPU is running {}, in replay {}",
                       node_phrase(process, *replays.front().nodes.front()), replays.front().number);
  std::string text = process.status.ended ? "it has exited" : "its GPU is not running any graph";
  const Executable* last = process.device.launches.empty()
                               ? nullptr
                               : process.executable(process.device.launches.back().executable);
  if (last != nullptr && process.has_all_launches())
    text += fmt::format(", after {} of {}", count_text(process.launch_count(*last), "launch", "launches"),
                        graph_phrase(process, last->graph));
  for (const Call& call : process.host.calls) {
    if (!call.returned)
      text += fmt::format("; {} is in {}{}", thread_phrase(process, call.thread),
                          process.strings.raw(call.name), at_place(process, {{.origin = call.origin}}));
  }
  return text;
}

}  // namespace

std::vector<MarkedReplay> marked_replays(const Process& process) {
  std::map<ExecutableId, const record::NodesInFlight*> last;
  for (const record::NodesInFlight& seen : process.evidence.all<record::NodesInFlight>())
    last[seen.executable] = &seen;
  std::vector<MarkedReplay> replays;
  for (const auto& [id, seen] : last) {
    const Executable* executable = process.executable(id);
    if (executable == nullptr || seen->replay == 0) continue;
    const uint64_t launched =
        process.has_all_launches() && process.part.is_whole() && seen->replay <= executable->launches.size()
            ? process.device.launches[executable->launches[seen->replay - 1]].moment.sequence
            : seen->stamp.sequence;
    MarkedReplay replay{
        .executable = executable, .number = seen->replay, .since = seen->stamp.time, .nodes = {}};
    for (const uint32_t slot : seen->nodes) {
      if (slot >= executable->layout.slots.size()) continue;
      const NodeState state = executable->state_at(slot, launched);
      if (state.enabled && state.node->as<EmptyNode>() == nullptr) replay.nodes.push_back(state.node);
    }
    if (!replay.nodes.empty()) replays.push_back(std::move(replay));
  }
  return replays;
}

std::vector<MarkedReplay> stuck_replays(const Process& process) {
  constexpr Nanoseconds kShortestSilence = 1'000'000'000;
  constexpr Nanoseconds kTimesTheSlowest = 10;
  std::vector<MarkedReplay> replays = marked_replays(process);
  std::erase_if(replays, [&](const MarkedReplay& replay) {
    const Nanoseconds silence = process.coverage.last_time - replay.since;
    return silence < kShortestSilence ||
           silence / kTimesTheSlowest < replay_times(process, replay.executable->launches).typical().median;
  });
  return replays;
}

std::string culprit_phrase(const Process& process, const std::vector<MarkedReplay>& replays) {
  size_t count = 0;
  for (const MarkedReplay& replay : replays) count += replay.nodes.size();
  const Node& node = *replays.front().nodes.front();
  return count == 1 ? fmt::format("{} ({})", node_id_phrase(node.made_as), node_label(process, *node.params))
                    : "one of " + count_text(count, "node");
}

void blame_nodes(Finding& finding, const std::vector<MarkedReplay>& replays) {
  const Process& process = finding.process();
  finding.places.front().moment = replays.front().nodes.front()->created;
  finding.call = call_name(process, finding.moment());
  for (const MarkedReplay& replay : replays) {
    finding.executables.push_back(replay.executable->id);
    for (const SharedNode& node : replay.nodes)
      finding.nodes.push_back(
          {.node = node, .replay = replay.number, .arguments = arguments_of(process, *node)});
  }
  for (size_t listed = 0; const MarkedReplay& replay : replays) {
    finding.note(fmt::format("in replay {} of {}", count_text(replay.number),
                             graph_phrase(process, replay.executable->graph)));
    for (const SharedNode& node : replay.nodes) {
      if (listed++ < kMostNodesListed) finding.note("running: " + node_phrase(process, *node));
    }
  }
  if (finding.nodes.size() > kMostNodesListed)
    finding.note(fmt::format("and {} more", count_text(finding.nodes.size() - kMostNodesListed)));
  if (finding.nodes.size() == 1 && !finding.nodes.front().arguments.empty())
    finding.note(fmt::format("its parameters: {}", fmt::join(finding.nodes.front().arguments, "; ")));
}

void narrow_down(Finding& finding, const Process& process, const std::vector<uint32_t>& unfinished) {
  constexpr size_t kMostLines = 4;
  std::set<uint32_t> streams;
  for (const uint32_t index : unfinished) {
    const Launch& launch = process.device.launches[index];
    const Executable* executable = process.executable(launch.executable);
    if (executable == nullptr || !streams.insert(launch.stream).second || streams.size() > kMostLines)
      continue;
    if (process.has_all_launches())
      finding.note(fmt::format("the oldest unfinished launch in its stream is replay {} of {}",
                               process.launch_count(*executable, index),
                               graph_phrase(process, executable->graph)));
    if (launch.timing != Timing::kByNode) continue;
    for (const uint32_t slot :
         first_without_work(process, launch, *executable) | std::views::take(kMostLines))
      finding.note("the first node not seen to finish is " +
                   node_phrase(process, *executable->state_at(slot, launch.moment.sequence).node));
  }
  if (marking_stride(process) == 0 || unfinished.empty()) return;
  std::set<std::string> reasons;
  for (const record::InstrumentedCopyMade& made : process.evidence.all<record::InstrumentedCopyMade>()) {
    const auto is_its = [&](uint32_t index) {
      return process.device.launches[index].executable == made.executable;
    };
    if (!made.why_not.empty() && std::ranges::any_of(unfinished, is_its)) reasons.insert(made.why_not);
  }
  for (const std::string& reason : reasons)
    finding.note("--locate could not add marker kernels to one of these graphs, because " + reason);
  if (reasons.empty())
    finding.note("the marker kernels of --locate show that the GPU was not running any of these replays");
}

std::string locating_help(const Process& process, const std::vector<MarkedReplay>& replays) {
  if (marking_stride(process) == 0)
    return "record again with --locate, which names the node that was running";
  return marking_stride(process) > 1 && !replays.empty()
             ? "record again with --locate and no number, which adds a marker kernel for every node"
             : "";
}

std::string absence_from_collectives(const Process& process) {
  if (marking_stride(process) == 0 || std::ranges::none_of(process.built.executables, [&](const auto& entry) {
        return holds_collective(process, entry.second);
      }))
    return "";
  const std::vector<MarkedReplay> replays = marked_replays(process);
  for (const MarkedReplay& replay : replays) {
    if (std::ranges::any_of(replay.nodes,
                            [&](const SharedNode& node) { return is_collective(process, *node); }))
      return "";
  }
  const std::optional<uint32_t> rank = process.identity.info.rank;
  return fmt::format("{} is not in the collective: {}",
                     rank ? fmt::format("rank {}", *rank) : fmt::format("pid {}", process.identity.info.pid),
                     activity_text(process, replays));
}

void note_absent_ranks(Finding& finding, const std::vector<std::string>& absences) {
  constexpr size_t kMostRanks = 8;
  if (std::ranges::none_of(finding.nodes, [&](const Finding::RunningNode& running) {
        return is_collective(finding.process(), *running.node);
      }))
    return;
  for (const std::string& absence : absences | std::views::take(kMostRanks)) finding.note(absence);
  if (absences.size() > kMostRanks)
    finding.note(fmt::format("the same goes for {}",
                             count_text(absences.size() - kMostRanks, "more process", "more processes")));
}

}  // namespace ctrace
