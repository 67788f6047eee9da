// Where a finding or a piece of advice applies: the source location, and the process.
#pragma once

#include <string>

#include "model/process.h"
#include "recording/describe.h"

namespace ctrace {

// "--> model.py:41 in step (aten::add)", and under it the source line if the recording has that.
std::string place_text(const Process& process, const Frame& frame, const std::string& operation,
                       bool coloured);

Json process_json(const Process& process);

}  // namespace ctrace
