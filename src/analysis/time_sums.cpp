#include "analysis/time_sums.h"

#include <algorithm>

#include "analysis/naming.h"

namespace ctrace {

TimedPart timed_part(const Process& process, const Node& node) {
  const Origin& origin = process.origin(node.created.origin);
  return {.process = process,
          .origin = origin,
          .name = node.as<KernelNode>() != nullptr ? node_label(process, *node.params)
                                                   : std::string(type_name(*node.params)),
          .range = origin.ranges.empty() ? nullptr : &process.range_name(origin.ranges.back())};
}

std::vector<TimeSum*> TimeSums::sums_for(const TimedPart& part, double time, double bytes) {
  std::vector<TimeSum*> sums = {&whole};
  for (const std::string& key : keys_of_(part)) sums.push_back(&by_key[key]);
  for (TimeSum* sum : sums) {
    sum->bytes += bytes;
    sum->has_kernels |= bytes == 0;
    sum->backward += part.origin.phase == Phase::kBackward ? time : 0;
    if (part.origin.module != ModuleId{}) sum->modules[part.process.module_path(part.origin)] += time;
  }
  needs_recompiling += part.origin.needs_recompiling ? time : 0;
  return sums;
}

void TimeSums::add(const Profile& profile, size_t in_steps) {
  launches_in_steps += in_steps;
  const Process& process = *profile.process;
  const auto launches = static_cast<double>(profile.replays.launches);
  std::vector<std::vector<TimeSum*>> sums_of(profile.nodes.size());
  std::map<TimeSum*, std::vector<Nanoseconds>> by_sample;
  const std::vector<CounterTotals> counters = counters_by_slot(profile);
  for (uint32_t slot = 0; slot < sums_of.size(); ++slot) {
    const NodeTime& time = profile.nodes[slot];
    if (!time.is_timed()) continue;
    sums_of[slot] =
        sums_for(timed_part(process, profile.node(slot)), static_cast<double>(time.time) * launches,
                 static_cast<double>(time.bytes) * launches);
    for (TimeSum* sum : sums_of[slot]) {
      by_sample[sum].resize(profile.samples.size());
      ++sum->nodes;
      sum->in_steps += static_cast<double>(time.time) * static_cast<double>(in_steps);
      sum->counters.add(counters[slot], static_cast<double>(time.time) * launches);
      sum->by_node += static_cast<double>(time.time) * launches;
    }
  }
  for (size_t sample = 0; sample < profile.samples.size(); ++sample) {
    for (const Work& work : process.work_of(*profile.samples[sample])) {
      if (work.slot == kNone) continue;
      for (TimeSum* sum : sums_of[work.slot]) by_sample[sum][sample] += work.duration;
    }
  }
  for (auto& [sum, times] : by_sample) {
    const bool missed_some = std::erase(times, 0) != 0;
    const Distribution each = distribution_of(std::move(times));
    sum->replayed += static_cast<double>(per_replay(profile, each)) * launches;
    sum->min = std::min(sum->min, missed_some ? 0 : each.min);
    sum->max = std::max(sum->max, each.max);
    sum->samples += profile.samples.size();
    sum->launches += profile.replays.launches;
  }
}

void TimeSums::add(const Process& process, const EagerWork& work) {
  const WorkKind kind = work.first->kind;
  const std::string_view type = kind == WorkKind::kCopy ? CopyNode::kName : MemsetNode::kName;
  const TimedPart part{
      .process = process,
      .origin = process.origin(work.origin),
      .name = kind == WorkKind::kKernel ? work_label(process, *work.first) : std::string(type),
      .range = work.range};
  estimated += work.estimated;
  for (TimeSum* sum : sums_for(part, work.time, static_cast<double>(work.bytes))) {
    sum->eager += work.time;
    sum->eager_operations += work.count;
  }
}

void TimeSums::make_additive() {
  whole.replayed = whole.by_node;
  for (auto& [key, sum] : by_key) sum.replayed = sum.by_node;
}

}  // namespace ctrace
