#include "viewer-export/detail.h"

#include <fmt/format.h>

#include <algorithm>
#include <random>
#include <stdexcept>

#include "analysis/units.h"

namespace ctrace {
namespace {

Period period_asked_for(const Trace& trace, const DetailChoice& choice) {
  const int64_t base = trace.base_time();
  Nanoseconds end = 0;
  for (const Process& process : trace.processes)
    end = std::max(end, process.identity.epoch - base + process.coverage.last_time);
  const auto placed = [&](Nanoseconds time) {
    return time < 0 ? std::max<Nanoseconds>(end + time, 0) : time;
  };
  const Period period{.start = placed(choice.from.value_or(0)),
                      .end = choice.to ? placed(*choice.to) : kNever};
  if (period.start > end)
    throw std::runtime_error("--from is after the end of the run, which took " + duration_text(end));
  if (period.end == 0)
    throw std::runtime_error("--to is before the start of the run, which took " + duration_text(end));
  if (period.start >= period.end) throw std::runtime_error("--from must come before --to");
  return period;
}

// Of every slice in the period but those of replayed nodes.
std::vector<Nanoseconds> ends_of_slices(const Trace& trace, const Period& period) {
  const int64_t base = trace.base_time();
  std::vector<Nanoseconds> ends;
  for (const Process& process : trace.processes) {
    const auto add = [&, offset = process.identity.epoch - base](Nanoseconds start, Nanoseconds duration) {
      if (period.touches(offset + start, duration)) ends.push_back(offset + start + duration);
    };
    for (const Call& call : process.host.calls) add(call.start, call.duration);
    for (const record::Annotation& range : process.host.annotations) add(range.start, range.duration);
    for (const Launch& launch : process.device.launches) add(launch.start, launch.duration);
    for (const Work& work : process.device.work) {
      if (work.launch == kNone) add(work.start, work.duration);
    }
    for (const Change& change : process.host.changes) {
      if (std::holds_alternative<record::NodeAdded>(change.record)) add(change.moment.time, 0);
    }
  }
  return ends;
}

struct Sample {
  uint64_t place;  // in the order in which samples keep their nodes
  const Process* process;
  uint32_t launch;

  [[nodiscard]] size_t nodes() const { return process->device.launches[launch].work_count; }
};

// Each executable's slowest comes first, and the others in random order: taking every Nth could always miss
// one of a step's graphs.
std::vector<Sample> samples_in(const Trace& trace, const Period& period) {
  const int64_t base = trace.base_time();
  std::vector<Sample> samples;
  std::minstd_rand random;  // NOLINT(bugprone-random-generator-seed): an export is the same every time
  for (const Process& process : trace.processes) {
    std::map<ExecutableId, size_t> slowest;
    for (uint32_t index = 0; index < process.device.launches.size(); ++index) {
      const Launch& launch = process.device.launches[index];
      if (launch.work_count == 0 ||
          !period.touches(process.identity.epoch - base + launch.start, launch.duration))
        continue;
      size_t& known = slowest.try_emplace(launch.executable, samples.size()).first->second;
      samples.push_back({.place = random(), .process = &process, .launch = index});
      if (launch.duration > process.device.launches[samples[known].launch].duration)
        known = samples.size() - 1;
    }
    for (const auto& [executable, sample] : slowest) samples[sample].place = 0;
  }
  std::ranges::stable_sort(samples, {}, &Sample::place);
  return samples;
}

}  // namespace

Detail choose_detail(const Trace& trace, const DetailChoice& choice, uint64_t usual_limit) {
  const uint64_t limit = choice.most_slices == 0 ? UINT64_MAX : choice.most_slices.value_or(usual_limit);
  Detail detail{.asked = period_asked_for(trace, choice)};
  std::vector<std::string> cuts;

  uint64_t nodes = 0;
  for (const Sample& sample : samples_in(trace, detail.asked))
    nodes += nodes + sample.nodes() <= limit / 4 ? sample.nodes() : 0;
  std::vector<Nanoseconds> ends = ends_of_slices(trace, detail.asked);
  detail.slices = std::min<uint64_t>(ends.size(), limit - nodes);
  if (detail.slices < ends.size()) {
    const auto oldest = ends.end() - static_cast<ptrdiff_t>(detail.slices);
    std::ranges::nth_element(ends, oldest);
    detail.shown.start = std::min(*oldest, detail.asked.end);
    cuts.push_back("everything except failures before " + duration_text(detail.shown.start));
  }

  const std::vector<Sample> samples = samples_in(trace, detail.shown);
  size_t without_nodes = 0;
  for (const Sample& sample : samples) {
    if (detail.slices + sample.nodes() <= limit) {
      detail.slices += sample.nodes();
      continue;
    }
    detail.without_nodes.try_emplace(sample.process, sample.process->device.launches.size())
        .first->second[sample.launch] = true;
    ++without_nodes;
  }
  if (without_nodes != 0)
    cuts.push_back(fmt::format("the nodes of {} of {}", count_text(without_nodes),
                               count_text(samples.size(), "replay")));
  if (!cuts.empty()) detail.left_out = cuts.front() + (cuts.size() == 1 ? "" : ", and " + cuts.back());
  return detail;
}

}  // namespace ctrace
