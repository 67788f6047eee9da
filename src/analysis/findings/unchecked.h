// Sentences that say what could not be checked in a recording. Each line is added only once.
#pragma once

#include <string>
#include <vector>

#include "model/process.h"

namespace ctrace {

// Why the recording is too incomplete for "no findings" to be trusted.
void note_obstacles(const Process& process, std::vector<std::string>& lines);
void note_unchecked(const Process& process, std::vector<std::string>& lines);
// The subset of note_unchecked()'s lines that depends on nodes and updates.
void note_unchecked_nodes(const Process& process, std::vector<std::string>& lines);

void add_once(std::vector<std::string>& lines, std::string line);

}  // namespace ctrace
