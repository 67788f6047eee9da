// The graphs that one source line has built, and their launches.
#pragma once

#include <string>
#include <vector>

#include "model/process.h"

namespace ctrace {

// A graph that was made ready to run, by an instantiation or an update.
struct Build {
  Moment ready;
  const Executable* executable;
  GraphId graph;
};

struct Series {
  std::vector<Build> builds;       // in order; each graph once
  std::vector<uint64_t> launches;  // their sequence numbers, in order

  // Whether building went on to the end, in between the launches. A warm-up does not.
  [[nodiscard]] bool never_settles() const;
};

std::vector<Series> series_of(const Process& process);

// From the graph's creation to the end of the call that made it ready.
Nanoseconds cost_of(const Process& process, const Build& build);

// What differs between the last builds and earlier ones like them. Nothing if none are alike.
std::optional<std::vector<std::string>> recent_differences(const Process& process, const Series& series);

}  // namespace ctrace
