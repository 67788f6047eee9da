#include "analysis/gpu_ranges.h"

#include <algorithm>
#include <array>
#include <map>

#include "analysis/gpu_requests.h"

namespace ctrace {
namespace {

void extend(GpuRange& range, Nanoseconds start, Nanoseconds end) {
  range.start = std::min(range.start, start);
  range.end = std::max(range.end, end);
}

using Names = std::vector<const std::string*>;  // outermost first

Names captured_ranges(const Process& process, const Origin& origin) {
  Names names;
  for (const uint32_t path : origin.ranges) names.push_back(&process.range_name(path));
  return names;
}

// The whole model and its lists of layers would only repeat the level above.
Names model_ranges(const Process& process, const Origin& origin) {
  static const std::array<std::string, 4> phases = {"", std::string(name_of(Phase::kForward)),
                                                    std::string(name_of(Phase::kBackward)),
                                                    std::string(name_of(Phase::kOptimizer))};
  if (origin.phase == Phase::kUnknown || origin.phase == Phase::kSetup) return {};
  Names names = {&phases.at(number(origin.phase))};
  const ModuleTree& modules = process.source.modules;
  for (const ModuleId id : modules.lineage(origin.module)) {
    if (id == origin.module || (!modules[id].is_model && modules[id].class_name != "ModuleList"))
      names.push_back(&modules[id].path);
  }
  if (!origin.text.empty()) names.push_back(&origin.text);
  return names;
}

// Consecutive nodes that were captured under the same ranges share them. A later range with the same name is
// a separate range.
void add_from_capture(const Process& process, const Launch& launch, bool of_model,
                      std::vector<GpuRange>& ranges) {
  const Executable* executable = process.executable(launch.executable);
  if (executable == nullptr) return;
  std::vector<const Work*> in_order;
  for (const Work& work : process.work_of(launch)) {
    if (work.slot != kNone) in_order.push_back(&work);
  }
  std::ranges::stable_sort(in_order, {}, &Work::slot);
  std::vector<size_t> open;  // places in `ranges`
  for (const Work* work : in_order) {
    const Origin& origin =
        process.origin(executable->state_at(work->slot, launch.moment.sequence).node->created.origin);
    const Names names = of_model ? model_ranges(process, origin) : captured_ranges(process, origin);
    for (uint32_t depth = 0; depth < names.size(); ++depth) {
      if (depth >= open.size() || *ranges[open[depth]].name != *names[depth]) {
        open.resize(depth);
        open.push_back(ranges.size());
        ranges.push_back({.name = names[depth],
                          .from_capture = true,
                          .is_of_model = of_model,
                          .depth = depth,
                          .device = launch.device,
                          .stream = launch.stream,
                          .launch = static_cast<uint32_t>(&launch - process.device.launches.data())});
      }
      extend(ranges[open[depth]], work->start, work->end());
    }
    open.resize(names.size());
  }
}

void add_from_host(const Process& process, std::vector<GpuRange>& ranges) {
  if (process.host.annotations.empty()) return;
  std::vector<GpuRequest> requests = gpu_requests(process);
  const auto order = [](const GpuRequest& one) { return std::pair(one.thread, one.made); };
  std::ranges::sort(requests, {}, order);
  std::vector<const record::Annotation*> around;
  for (const record::Annotation& annotation : process.host.annotations) {
    if (annotation.mark) continue;
    std::erase_if(around, [&](const record::Annotation* other) {
      return other->thread != annotation.thread || other->start + other->duration <= annotation.start;
    });
    std::map<std::pair<uint32_t, uint32_t>, GpuRange> by_stream;
    auto request =
        std::ranges::lower_bound(requests, std::pair(annotation.thread, annotation.start), {}, order);
    for (; request != requests.end() && request->thread == annotation.thread &&
           request->made <= annotation.start + annotation.duration;
         ++request) {
      const GpuRange empty{.name = &annotation.text,
                           .depth = static_cast<uint32_t>(around.size()),
                           .device = request->device,
                           .stream = request->stream};
      extend(by_stream.try_emplace({request->device, request->stream}, empty).first->second, request->start,
             request->end);
    }
    for (const auto& [stream, range] : by_stream) ranges.push_back(range);
    around.push_back(&annotation);
  }
}

}  // namespace

std::vector<GpuRange> gpu_ranges(const Process& process) {
  std::vector<GpuRange> ranges;
  add_from_host(process, ranges);
  const bool has_model = std::ranges::any_of(
      process.source.origins, [](const auto& origin) { return origin.second.phase != Phase::kUnknown; });
  for (const Launch& launch : process.device.launches) {
    if (launch.work_count == 0) continue;
    if (!process.source.stacks.range_paths.empty())
      add_from_capture(process, launch, /*of_model=*/false, ranges);
    if (has_model) add_from_capture(process, launch, /*of_model=*/true, ranges);
  }
  return ranges;
}

}  // namespace ctrace
