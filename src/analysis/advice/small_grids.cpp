// small-grid: a long kernel in a graph has too few blocks for the GPU, and nothing runs beside it.
#include <fmt/format.h>

#include "analysis/advice/advisor.h"
#include "analysis/frameworks.h"
#include "analysis/naming.h"
#include "analysis/occupancy.h"
#include "analysis/units.h"

namespace ctrace {
namespace {

// The nodes of one kernel at one source line. The sums are for the mean step.
struct SmallGrids {
  const Node* node = nullptr;
  KernelOnGpu kernel{};
  double count = 0;
  double time = 0;
  double gain = 0;
};

// A kernel of one warp is meant to be serial, or waits for something. A collective keeps to few SMs by
// design.
bool could_be_spread(const Process& process, const Node& node, const KernelOnGpu& kernel, Nanoseconds time) {
  constexpr Nanoseconds kShortest = 20'000;
  constexpr double kLargestShare = 0.25;
  return time >= kShortest && kernel.sm_share().value_or(1) <= kLargestShare &&
         kernel.shape->grid.volume() * kernel.shape->block.volume() > kWarp && !is_collective(process, node);
}

// By slot: whether other work of the typical replay ran beside it for much of its time.
std::vector<bool> overlapped_slots(const Profile& profile) {
  std::vector<bool> overlapped(profile.nodes.size());
  const Work* latest = nullptr;  // to end
  for (const Work& work : profile.process->work_of(*profile.typical)) {
    if (latest != nullptr) {
      const Nanoseconds shared = std::min(latest->end(), work.end()) - work.start;
      for (const Work* one : {latest, &work}) {
        if (one->slot != kNone && shared > one->duration / 10) overlapped[one->slot] = true;
      }
    }
    if (latest == nullptr || work.end() > latest->end()) latest = &work;
  }
  return overlapped;
}

void add_advice(Advisor& advisor, const SmallGrids& found) {
  const Process& process = advisor.process;
  const Origin& origin = process.origin(found.node->created.origin);
  Advice& advice = advisor.add("small-grid", origin.frame);
  advice.time_gain = found.gain;
  advice.is_upper_bound = true;
  advice.message = fmt::format("{} takes {:.0f}% of a step, and can use only {} of the GPU's {} SMs",
                               node_label(process, *found.node->params), 100 * found.time / advisor.step_time,
                               found.kernel.shape->grid.volume(), found.kernel.sms);
  advice.note(
      fmt::format("the kernel runs {}, for {} each time, with {} of {}; no other node "
                  "runs at the same time",
                  per_step_text(found.count), time_text(found.time / found.count),
                  count_text(found.kernel.shape->grid.volume(), "block"),
                  count_text(found.kernel.shape->block.volume(), "thread")));
  if (const std::string module = module_text(process, origin); !module.empty())
    advice.note("its first use is in " + module);
  if (const std::optional<Occupancy>& occupancy = found.kernel.occupancy)
    advice.note(fmt::format(
        "its theoretical occupancy is {:.0f}%, limited by {}, and the GPU holds {} such blocks at once",
        100 * occupancy->theoretical, occupancy->limited_by,
        count_text(uint64_t{occupancy->blocks_per_sm} * found.kernel.sms)));
  advice.note("the gain applies only if the kernel's work can be divided evenly");
  advice.change = advisor.remedies.small_grid;
}

}  // namespace

void advise_on_small_grids(Advisor& advisor) {
  constexpr double kLeastShare = 0.1;
  const Process& process = advisor.process;
  std::map<ExecutableId, double> launches;
  for (const UntracedStep& step : advisor.untraced) {
    for (const GpuRequest& request : step.requests) {
      if (request.launch != nullptr) launches[request.launch->executable] += step.weight;
    }
  }
  std::map<std::pair<std::string, StringId>, SmallGrids> by_line;
  for (const auto& [id, count] : launches) {
    const Executable* executable = process.executable(id);
    if (executable == nullptr) continue;
    const Profile profile = profile_of(process, *executable);
    if (profile.samples.empty()) continue;
    const std::vector<KernelOnGpu> kernels = kernels_on_gpu(profile);
    const std::vector<bool> overlapped = overlapped_slots(profile);
    for (uint32_t slot = 0; slot < kernels.size(); ++slot) {
      const Node& node = profile.node(slot);
      if (overlapped[slot] || !profile.critical[slot] ||
          !could_be_spread(process, node, kernels[slot], profile.nodes[slot].time))
        continue;
      SmallGrids& found = by_line[{process.origin(node.created.origin).text, kernels[slot].shape->name}];
      if (found.node == nullptr) found = {.node = &node, .kernel = kernels[slot]};
      const double time = count * static_cast<double>(profile.nodes[slot].time);
      found.count += count;
      found.time += time;
      found.gain += time * (1 - kernels[slot].sm_share().value_or(1));
    }
  }
  for (const auto& [line, found] : by_line) {
    if (found.time >= kLeastShare * advisor.step_time) add_advice(advisor, found);
  }
}

}  // namespace ctrace
