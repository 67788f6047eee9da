// Recognises PyTorch, and NCCL's kernels.
#pragma once

#include <vector>

#include "model/process.h"

namespace ctrace {

bool uses_pytorch(const Process& process);
bool is_collective(const Process& process, const Node& node);
// In the order of process.device.work.
std::vector<const Work*> collective_work(const Process& process);

}  // namespace ctrace
