// Finds the layers and lines whose GPU time differs between two runs.
#pragma once

#include <array>
#include <map>
#include <string>
#include <vector>

#include "analysis/graph_diff.h"
#include "analysis/profile.h"
#include "analysis/steps/steps.h"

namespace ctrace {

enum Side : uint8_t { kBefore, kAfter };

struct LayerChange {
  struct Part {
    std::string name;
    Nanoseconds before = 0;
    Nanoseconds after = 0;
  };
  Part layer;         // a module or an NVTX range; without a name if the line is in neither
  Part line;          // the one in it that changed most
  size_t layers = 1;  // if more, the times are their sums, and all changed at that line
};

struct LayerChanges {
  std::vector<LayerChange> all{};  // the largest first
  double drift = 1;                // the ratio by which all kernels' times differ, as GPU clocks make them
  std::optional<double> beyond_drift{};  // the change of their sum, without that

  // Whether kernels account for at least half of it.
  [[nodiscard]] bool explain(double change) const { return beyond_drift.value_or(0) / change >= 0.5; }
};

class LayerTimes {
 public:
  // Outermost modules are named by their class and a count, as in Block#6, so giving one of them another
  // class renames all later ones. Call this first, and the older side takes the names of the nodes' partners.
  void follow_renaming(const Profile& before, const Profile& after, const GraphDiff& diff);
  // Each sampled replay, or each step, is one measurement.
  void add_replays(Side side, const Profile& profile);
  void add_eager_work(Side side, const Steps& steps, std::span<const Step* const> some);

  [[nodiscard]] LayerChanges changes(double threshold) const;

  // A layer, or as a leaf a line.
  struct Branch {
    std::string name;
    std::array<std::vector<Nanoseconds>, 2> times;  // by side and measurement
    std::map<std::string, Branch> layers;
    std::map<std::string, Branch> lines;  // by their text, since an edit moves their numbers
  };

 private:
  // From the root to the line. `operation` stands for a line that is not known.
  std::vector<Branch*> branches_of(Side side, const Process& process, OriginId id,
                                   const std::string& operation);
  void add(Side side, const std::vector<Branch*>& branches, Nanoseconds time) const;

  Branch root_;
  std::map<std::string, std::string> new_names_;  // of the older side's outermost modules
  std::array<size_t, 2> measurements_{};
};

}  // namespace ctrace
