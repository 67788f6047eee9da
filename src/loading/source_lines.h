// Copies the source lines that a recording refers to, so that it can show them on any machine.
#pragma once

#include "model/process.h"
#include "recording/additions.h"

namespace ctrace {

// Adds those that it lacks to the process, and to `records`.
void add_source_lines(Process& process, Additions& records);

}  // namespace ctrace
