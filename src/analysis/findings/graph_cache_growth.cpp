// graph-cache-growth: live executables that grow in number while the old ones lie unused.
#include "analysis/findings/inquiry.h"

namespace ctrace {

void find_growing_caches(Inquiry& inquiry) {
  constexpr size_t kFewestLive = 16;
  const Process& process = inquiry.process;
  for (const Series& series : inquiry.series) {
    if (!series.never_settles()) continue;
    const uint64_t halfway = series.launches[series.launches.size() / 2];
    const uint64_t end = series.builds.back().ready.sequence;
    size_t live_halfway = 0;
    size_t live = 0;
    size_t nodes = 0;
    size_t old = 0;
    size_t unused = 0;
    for (const Build& build : series.builds) {
      const Executable& executable = *build.executable;
      if (executable.graph != build.graph) continue;
      live_halfway += executable.is_live_at(halfway) ? 1 : 0;
      if (!executable.is_live_at(end)) continue;
      ++live;
      nodes += executable.layout.slots.size();
      if (executable.created.sequence > halfway) continue;
      ++old;
      unused += process.first_launch(executable, halfway) == nullptr ? 1 : 0;
    }
    if (live < kFewestLive || 4 * live < 5 * live_halfway || 2 * unused < old) continue;
    Finding* finding = inquiry.report(Severity::kWarning, series.builds.back().began);
    if (finding == nullptr) continue;
    finding->message =
        fmt::format("{} executables made here are alive, with {}, and their number keeps growing",
                    count_text(live), count_text(nodes, "node"));
    finding->note(
        fmt::format("halfway through their {} there were {}, and {} of those were never launched again",
                    count_text(series.launches.size(), "launch", "launches"), count_text(live_halfway),
                    count_text(unused)));
    for (const std::string& line : recent_differences(process, series).value_or(std::vector<std::string>()))
      finding->note(line);
    finding->help =
        "each holds host and GPU memory: pad sizes to a few steps so that graphs are used again, or limit "
        "the cache and destroy the least recently used";
  }
}

}  // namespace ctrace
