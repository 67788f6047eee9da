// What mpirun, mpiexec, srun and torchrun tell a process about its job.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace ctrace {

struct Job {
  std::string id{};  // the same in all ranks of one job; "" outside a launcher
  // These are set if a later job may have the same id. See job_marks.h.
  std::string starter{};  // the process that started this rank, which takes part in no other job
  std::string place{};    // of that process in the job, as a part of a file's name
};

Job launcher_job();
std::optional<uint32_t> launcher_rank();

// An id that no other run has.
std::string new_run_id();

}  // namespace ctrace
