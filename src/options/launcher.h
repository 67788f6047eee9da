// What mpirun, srun and torchrun tell a process about its job.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace ctrace {

// The same text in all ranks of one job and in no other job; "" outside a launcher.
std::string launcher_job();
std::optional<uint32_t> launcher_rank();

// An id that no other run has.
std::string new_run_id();

}  // namespace ctrace
