#include "options/launcher.h"

#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <chrono>
#include <string_view>

#include "options/output_name.h"
#include "options/process_tree.h"
#include "options/values.h"

namespace ctrace {
namespace {

bool is_job_of_one() {
  for (const char* size : {"WORLD_SIZE", "OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"}) {
    if (!variable(size).empty()) return variable(size) == "1";
  }
  return false;
}

// The outermost process that was started with a variable of the launcher's, or else this one.
pid_t first_process_of_rank(std::string_view setting) {
  pid_t first = getpid();
  while (was_started_with(status_of(first).parent, setting)) first = status_of(first).parent;
  return first;
}

// For a launcher that does not identify itself.
Job job_by_rank(std::string id, pid_t first_process) {
  return {.id = std::move(id),
          .starter = unique_name_of(first_process),
          .place = "rank" + std::to_string(launcher_rank().value_or(0))};
}

Job torchrun_job() {
  // Each start of torchrun makes a new FOLDER for FOLDER/attempt_0/RANK/error.json.
  const std::string file = variable("TORCHELASTIC_ERROR_FILE");
  const size_t attempt = file.rfind("/attempt_");
  const std::string agent = attempt == std::string::npos ? "" : file.substr(0, attempt);
  // This is the user's own text, or "none".
  const std::string id = variable("TORCHELASTIC_RUN_ID", "none");
  if (id == "none") return {.id = agent.empty() ? "" : "torchrun-" + agent};
  if (agent.empty()) return job_by_rank("torchrun-" + id, first_process_of_rank("TORCHELASTIC_RUN_ID="));
  return {.id = "torchrun-" + id, .starter = agent, .place = "node" + variable("GROUP_RANK")};
}

// MPICH's mpiexec sets no id. But the proxy that starts the ranks of each host has its address as an
// argument.
Job hydra_job() {
  if (variable("PMI_RANK").empty() && variable("PMI_ID").empty()) return {};
  for (pid_t proxy = getppid(); proxy > 0; proxy = status_of(proxy).parent) {
    const std::vector<std::string> words = command_line_of(proxy);
    const auto value_of = [&](std::string_view flag) {
      const auto found = std::ranges::find(words, flag);
      return words.end() - found < 2 ? std::string() : found[1];
    };
    if (const std::string address = value_of("--control-port"); !address.empty())
      return {.id = "hydra-" + address,
              .starter = unique_name_of(proxy),
              .place = "proxy" + value_of("--pgid") + "." + value_of("--proxy-id")};
  }
  return {};
}

Job pmix_job() {
  const std::string id = variable("PMIX_NAMESPACE");
  return {.id = id.empty() ? "" : "pmix-" + id};
}

// A shell inside srun is one step for many runs.
bool is_in_slurm_shell() { return !variable("SLURM_PTY_PORT").empty(); }

Job slurm_job() {
  const std::string step = variable("SLURM_STEP_ID");
  if (step.empty() || is_in_slurm_shell()) return {};
  return {.id = "slurm-" + variable("SLURM_JOB_ID") + "." + step};
}

// Under any other launcher that speaks PMI, the ranks of one host at least have the same parent.
Job pmi_job() {
  if (variable("PMI_SIZE").empty() || is_in_slurm_shell()) return {};
  const pid_t first = first_process_of_rank("PMI_RANK=");
  const std::string parent = unique_name_of(status_of(first).parent);
  return parent.empty() ? Job() : job_by_rank("pmi-" + parent, first);
}

}  // namespace

Job launcher_job() {
  // It needs no shared id, and with one, two runs in the same job would merge.
  if (is_job_of_one()) return {};
  // The innermost first: torchrun and mpiexec may themselves run under srun.
  for (const auto find : {torchrun_job, hydra_job, pmix_job, slurm_job, pmi_job}) {
    if (Job job = find(); !job.id.empty()) return job;
  }
  return {};
}

std::optional<uint32_t> launcher_rank() {
  for (const char* name :
       {"RANK", "OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK", "PMI_ID", "SLURM_PROCID"}) {
    const std::string text = variable(name);
    const char* end = text.data() + text.size();
    uint32_t rank = 0;
    const auto [stop, error] = std::from_chars(text.data(), end, rank);
    if (error == std::errc() && stop == end) return rank;
  }
  return std::nullopt;
}

std::string new_run_id() {
  return host_name() + "-" + std::to_string(getpid()) + "-" +
         std::to_string(std::chrono::system_clock::now().time_since_epoch().count());
}

}  // namespace ctrace
