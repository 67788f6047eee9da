// The nodes that were running when the GPU faulted or hung, according to the marker kernels of --locate.
#pragma once

#include "analysis/findings/finding.h"

namespace ctrace {

struct MarkedReplay {
  const Executable* executable;
  uint64_t number;    // from 1
  Nanoseconds since;  // when these nodes were first seen running
  std::vector<SharedNode> nodes;
};

// The replays that had begun and not ended, according to the last record for each executable.
std::vector<MarkedReplay> marked_replays(const Process& process);
// The subset that has made no progress for much longer than a replay usually takes.
std::vector<MarkedReplay> stuck_replays(const Process& process);

// "node 25 of graph 1 (scale)", or "one of 3 nodes"
std::string culprit_phrase(const Process& process, const std::vector<MarkedReplay>& replays);
// Points the finding at the first running node, and lists all running nodes with their arguments.
void blame_nodes(Finding& finding, const std::vector<MarkedReplay>& replays);
// For when no marker kernel identifies a node: notes the oldest unfinished replays, their first unfinished
// nodes, and why --locate did not help.
void narrow_down(Finding& finding, const Process& process, const std::vector<uint32_t>& unfinished);
// How to record again to identify the node, or "" if the recording already used those options.
std::string locating_help(const Process& process, const std::vector<MarkedReplay>& replays);

// What a process is doing, if its graphs contain collectives but it is running none of them. Otherwise "".
std::string absence_from_collectives(const Process& process);
// Adds those lines to a finding whose running node is a collective.
void note_absent_ranks(Finding& finding, const std::vector<std::string>& absences);

}  // namespace ctrace
