// The graphs that one source line has built, and their launches.
#pragma once

#include <string>
#include <vector>

#include "model/process.h"

namespace ctrace {

// A graph that was made ready to run, by an instantiation or an update.
struct Build {
  Moment began;  // the graph's creation
  Moment ready;
  const Executable* executable;
  GraphId graph;
  bool has_nodes = true;  // if not, it is one of Process::built.rebuilds
};

// Over the whole run, and without the tracer's own time.
struct SeriesTotals {
  uint64_t builds = 0;
  uint64_t launches = 0;
  Nanoseconds cost = 0;  // of all builds but the first, from the graph's creation until it was ready
  Nanoseconds span = 0;  // from the first to the last
  size_t threads = 1;    // whose costs are added up
};

// Some launches, in order.
class LaunchOrder {
 public:
  LaunchOrder() = default;
  explicit LaunchOrder(std::vector<const Launch*> launches);

  [[nodiscard]] uint64_t count() const { return count_before(kAtTheEnd); }
  [[nodiscard]] uint64_t count_before(uint64_t sequence) const;
  // From 0. In an outline, it is that of the next one that was kept.
  [[nodiscard]] uint64_t sequence_of(uint64_t nth) const;

 private:
  struct Entry {
    uint64_t sequence;
    uint64_t count;  // so far
  };
  std::vector<Entry> entries_;
};

struct Series {
  std::string origin;
  std::vector<Build> builds;               // in order; each graph once
  std::vector<const Executable*> further;  // of graphs that had been made ready before
  LaunchOrder launches;

  // Whether building went on to the end, in between the launches. A warm-up does not.
  [[nodiscard]] bool never_settles() const;
};

std::vector<Series> series_of(const Process& process);

// Nothing if the size limit has dropped launches, and the recording has no totals that count them.
std::optional<SeriesTotals> totals_of(const Process& process, const Series& series);

struct BuildDifferences {
  enum class Kind : uint8_t { kNothing, kAddresses, kValues, kSizes };  // the gravest that changes
  Kind kind = Kind::kNothing;
  std::vector<std::string> lines{};

  [[nodiscard]] std::string remedy(const Process& process) const;
};

// What differs between the last builds and earlier ones like them. Nothing if none are alike.
std::optional<BuildDifferences> recent_differences(const Process& process, const Series& series);

}  // namespace ctrace
