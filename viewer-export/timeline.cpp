#include "viewer-export/timeline.h"

#include <algorithm>
#include <set>

#include "report/summary.h"
#include "viewer-export/gpu_timeline.h"

namespace ctrace {
namespace {

// A process keeps its own id unless another host's has it. GPUs take the smallest that are free.
class Pids {
 public:
  explicit Pids(const Trace& trace) {
    for (const Process& process : trace.processes) real_.insert(process.identity.info.pid);
  }

  // Also returns whether it is new: the two files of one process share theirs.
  std::pair<uint32_t, bool> of(const Process& process) {
    std::vector<std::pair<const Process*, uint32_t>>& alike = given_[process.identity.info.pid];
    for (const auto& [other, pid] : alike) {
      if (process.is_same_process_as(*other)) return {pid, false};
    }
    return {alike
                .emplace_back(&process, alike.empty() && process.identity.info.pid <= INT32_MAX
                                            ? process.identity.info.pid
                                            : fresh())
                .second,
            true};
  }

  uint32_t fresh() {
    while (real_.contains(next_)) ++next_;
    return next_++;
  }

 private:
  std::set<uint32_t> real_;
  std::map<uint32_t, std::vector<std::pair<const Process*, uint32_t>>> given_;
  uint32_t next_ = 0;
};

}  // namespace

Json provenance(const Export& what) {
  const Trace& trace = what.trace;
  Json processes = Json::array();
  for (const Process& process : trace.processes) {
    Json entry = describe(process.identity.info, {});
    if (process.identity.cuda) entry.update(describe(*process.identity.cuda, {}));
    if (process.identity.vulkan) entry.update(describe(*process.identity.vulkan, {}));
    entry.erase("type");
    entry["cut short"] = !process.status.ended;
    entry["notices"] = process.status.notices;
    entry["counters"] = Json::object();
    for (const auto& [counter, amount] : process.status.counters)
      entry["counters"][name_of(counter)] = amount;
    processes.push_back(std::move(entry));
  }
  return {{"version", CTRACE_VERSION},
          {"processes", std::move(processes)},
          {"covers", coverage_text(trace)},
          {"left out", what.detail.left_out}};
}

void draw_timeline(const Export& what, TimelineSink& sink, const Progress& progress) {
  const Trace& trace = what.trace;
  sink.report_progress(progress, what.detail.slices);
  std::map<const Process*, std::vector<PlacedFinding>> findings;
  for (const Finding& finding : what.diagnosis.findings) {
    for (const Finding::Place& place : finding.places)
      findings[place.process].emplace_back(&finding, place.moment);
  }
  const int64_t base = trace.base_time();
  const bool several_hosts = trace.has_several_hosts();
  const auto by_gpu = [&](const Process& process) {
    return !trace.is_one_process() && !process.identity.info.rank && !process.identity.gpu.empty();
  };
  Pids pids(trace);
  uint64_t arrows = 0;
  for (const Process& process : trace.processes) {
    const std::string name = process.name() + (by_gpu(process) ? " on GPU " + process.identity.gpu : "") +
                             (several_hosts ? " on " + process.identity.info.host : "");
    const auto [pid, is_new] = pids.of(process);
    const Canvas canvas{
        .process = process,
        .sink = sink,
        .pid = pid,
        .offset = process.identity.epoch - base,
        .prefix = (trace.is_one_process() ? "" : name + ", ") + (process.identity.vulkan ? "Vulkan " : ""),
        .new_pid = [&] { return pids.fresh(); },
        .arrows_used = arrows,
        .detail = what.detail};
    if (is_new) sink.process(canvas.pid, name + (process.status.ended ? "" : " (cut short)"));
    GpuTimeline gpu(canvas);
    draw_host(canvas, gpu.arrows_from_calls(), findings[&process]);
    gpu.draw();
  }
}

}  // namespace ctrace
