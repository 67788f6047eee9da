// What a recording cannot tell. Each line is added only once.
#pragma once

#include <string>
#include <vector>

#include "model/process.h"

namespace ctrace {

// Why the lack of a finding would mean nothing.
void note_obstacles(const Process& process, std::vector<std::string>& lines);
void note_unchecked(const Process& process, std::vector<std::string>& lines);
// Those of the same lines that go by nodes and updates.
void note_unchecked_nodes(const Process& process, std::vector<std::string>& lines);

void add_once(std::vector<std::string>& lines, std::string line);

}  // namespace ctrace
