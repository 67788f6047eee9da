// The nodes that were running when the GPU faulted or hung, as the marks of --locate show them.
#pragma once

#include "analysis/findings/finding.h"

namespace ctrace {

struct MarkedReplay {
  const Executable* executable;
  uint64_t number;    // from 1
  Nanoseconds since;  // when it was seen to stand there
  std::vector<SharedNode> nodes;
};

// Those that had begun and had not ended, by the last that the recording says of each executable.
std::vector<MarkedReplay> marked_replays(const Process& process);
// Those of them that have stood still for longer than their replays take.
std::vector<MarkedReplay> stuck_replays(const Process& process);

// "node 1:25 (scale)", or "one of 3 nodes"
std::string culprit_phrase(const Process& process, const std::vector<MarkedReplay>& replays);
// Makes the first node the finding's culprit, and lists them all with their arguments.
void blame_nodes(Finding& finding, const std::vector<MarkedReplay>& replays);
// Without marks that name a node: which replay it must be, which of its nodes can be, and why marks are
// lacking.
void narrow_down(Finding& finding, const Process& process, const std::vector<uint32_t>& unfinished);
// What to do next to learn the node, or "" if that has been done.
std::string locating_help(const Process& process, const std::vector<MarkedReplay>& replays);

// Where a process stands that has collectives, and whose marks show it in none. Empty for all others.
std::string absence_from_collectives(const Process& process);
// Adds those to a finding whose culprit is a collective.
void note_absent_ranks(Finding& finding, const std::vector<std::string>& absences);

}  // namespace ctrace
