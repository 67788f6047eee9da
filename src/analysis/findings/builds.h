// The graphs that one source line has built, and their launches.
#pragma once

#include <string>
#include <vector>

#include "model/process.h"

namespace ctrace {

// A graph that became ready to launch, by an instantiation or an update.
struct Build {
  Moment began;  // the graph's creation
  Moment ready;
  const Executable* executable;
  GraphId graph;
  bool has_nodes = true;  // if not, it is one of Process::built.rebuilds
};

// Over the whole run, without tracer overhead.
struct SeriesTotals {
  uint64_t builds = 0;
  uint64_t launches = 0;
  Nanoseconds cost = 0;  // of all builds but the first, from the graph's creation until it was ready
  Nanoseconds span = 0;  // from the first to the last
  size_t threads = 1;    // whose costs are added up
};

// A set of launches, in call order.
class LaunchOrder {
 public:
  LaunchOrder() = default;
  explicit LaunchOrder(std::vector<const Launch*> launches);

  [[nodiscard]] uint64_t count() const { return count_before(kAtTheEnd); }
  [[nodiscard]] uint64_t count_before(uint64_t sequence) const;
  // `nth` counts from 0. An outline keeps only some launches, and gives the next one that it kept.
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
  std::vector<const Executable*> further;  // further executables of graphs that are already in `builds`
  LaunchOrder launches;
  bool is_torch_compiles = false;
  // torch.compile builds several different graphs for one shape: forward, backward, and more at graph breaks.
  size_t builds_per_step = 1;

  // Whether builds continued between launches until the end of the run, and so were not just a warm-up.
  [[nodiscard]] bool never_settles() const;
};

std::vector<Series> series_of(const Process& process);

// Nothing if the size limit has dropped launches, and the recording has no totals that count them.
std::optional<SeriesTotals> totals_of(const Process& process, const Series& series);

struct BuildDifferences {
  enum class Kind : uint8_t { kNothing, kAddresses, kValues, kSizes };  // the most significant change
  Kind kind = Kind::kNothing;
  std::vector<std::string> lines{};
  OriginId moved_tensor{};  // for kAddresses: where the tensor with the new address was allocated, if known

  [[nodiscard]] std::string remedy(const Process& process) const;
};

// How the last build differs from the most recent similar one. Nothing if no earlier build is similar.
std::optional<BuildDifferences> recent_differences(const Process& process, const Series& series);

}  // namespace ctrace
