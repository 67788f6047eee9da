// recapture-churn: graphs that are built again and again, or given up for eager launches.
#include "analysis/findings/inquiry.h"

namespace ctrace {
namespace {

void check_rebuilding(Inquiry& inquiry, const Series& series) {
  constexpr size_t kLaunchesWorthABuild = 20;
  const Process& process = inquiry.process;
  const std::optional<SeriesTotals> totals = totals_of(process, series);
  if (!totals || totals->launches >= kLaunchesWorthABuild * totals->builds || !series.never_settles()) return;
  const uint64_t made = series.builds.back().began.sequence;
  if (std::ranges::any_of(inquiry.findings, [&](const Finding& other) {
        return other.id == "graph-cache-growth" && other.moment().sequence == made;
      }))
    return;
  const auto differences = recent_differences(process, series);
  if (!differences) return;
  Finding* finding = inquiry.report(Severity::kWarning, series.builds.back().began);
  if (finding == nullptr) return;
  finding->message = fmt::format("a graph was built {} times, and launched only {:.1f} times per build",
                                 count_text(totals->builds),
                                 static_cast<double>(totals->launches) / static_cast<double>(totals->builds));
  finding->note(totals->threads == 1 && totals->cost <= totals->span
                    ? fmt::format("rebuilding took {} of the {} between the first build and the last",
                                  duration_text(totals->cost), duration_text(totals->span))
                    : fmt::format("a build took {} on average; builds ran on {} and may have overlapped "
                                  "during the {} between the first and the last",
                                  duration_text(totals->cost / static_cast<Nanoseconds>(std::max<uint64_t>(
                                                                   totals->builds - 1, 1))),
                                  count_text(totals->threads, "thread"), duration_text(totals->span)));
  if (series.builds.back().ready.own_time != 0)
    finding->note(std::string("both times exclude cupti-trace's own overhead") +
                  (inquiry.process.is_light() ? "" : ", but include CUPTI's, which cannot be measured"));
  for (const std::string& line : differences->lines) finding->note(line);
  finding->help = differences->remedy(process);
}

void check_return_to_eager(Inquiry& inquiry) {
  constexpr uint64_t kFewestRounds = 8;
  const Process& process = inquiry.process;
  const auto last =
      std::ranges::find_if(process.device.launches.rbegin(), process.device.launches.rend(),
                           [](const Launch& launch) { return launch.succeeded() && !launch.from_device; });
  const Executable* executable =
      last == process.device.launches.rend() ? nullptr : process.executable(last->executable);
  if (executable == nullptr) return;
  std::unordered_map<StringId, uint64_t> eager;
  for (const Work& work : process.device.work) {
    if (!work.replayed() && work.kind == WorkKind::kKernel && work.correlation > last->moment.correlation)
      ++eager[process.shape_of(work).name];
  }
  for (const auto& [shape, count] : process.part.eager_left_out)
    eager[process.shape_of({.bytes_or_shape = number(shape)}).name] += count;
  std::unordered_map<StringId, uint64_t> in_graph;
  for (const Layout::Slot& slot : executable->layout_at(kAtTheEnd).slots) {
    if (const auto* kernel = slot.node->as<KernelNode>()) ++in_graph[kernel->function];
  }
  std::vector<uint64_t> rounds;
  rounds.reserve(in_graph.size());
  for (const auto& [function, nodes] : in_graph) rounds.push_back(eager[function] / nodes);
  std::ranges::sort(rounds);
  // A few kernels may be chosen differently outside a capture.
  const uint64_t repeats = rounds.size() < 2 ? 0 : rounds[rounds.size() / 5];
  Finding* finding =
      repeats < kFewestRounds
          ? nullptr
          : inquiry.report(Severity::kWarning, process.built.graphs.at(executable->graph).created, "eager");
  if (finding == nullptr) return;
  finding->message =
      fmt::format("replays of graph {} stopped, and its kernels then ran eagerly about {} times",
                  number(executable->graph), count_text(repeats));
  finding->note(
      fmt::format("the last of its {} came {} into the run, and no graph was launched in the remaining {}",
                  count_text(process.launch_count(*executable), "launch", "launches"),
                  duration_text(last->moment.time - process.coverage.first_time),
                  duration_text(process.coverage.last_time - last->moment.time)));
  finding->help =
      "find out why the program falls back to eager execution. Common causes are an input size that has no "
      "graph, and a limit on rebuilds or failed updates";
}

}  // namespace

void find_recapture_churn(Inquiry& inquiry) {
  if (inquiry.process.coverage.windowed) return;
  for (const Series& series : inquiry.series) check_rebuilding(inquiry, series);
  if (inquiry.process.has_all_launches()) check_return_to_eager(inquiry);
}

}  // namespace ctrace
