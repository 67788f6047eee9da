// Before CUPTI 13.2, work inside a conditional node has no correlation id. Launches of one executable never
// overlap, so each has a window of time in which such work can be its own.
#include <algorithm>
#include <map>

#include "model/load_stages.h"
#include "model/waits.h"

namespace ctrace {
namespace {

struct Window {
  uint32_t launch = kNone;
  Nanoseconds opens = -kNever;
  Nanoseconds closes = kNever;
};

enum class Relation : uint8_t { kUnordered, kBefore, kAfter };

std::vector<Relation> relations_to(const Precedence& precedence, uint32_t conditional) {
  std::vector<Relation> relations(precedence.before.size(), Relation::kUnordered);
  for (const uint32_t slot : precedence.order) {
    for (const Precedence::Edge& edge : precedence.before[slot]) {
      if (edge.slot == conditional || relations[edge.slot] == Relation::kAfter)
        relations[slot] = Relation::kAfter;
    }
  }
  for (const uint32_t slot : std::views::reverse(precedence.order)) {
    if (slot != conditional && relations[slot] != Relation::kBefore) continue;
    for (const Precedence::Edge& edge : precedence.before[slot]) relations[edge.slot] = Relation::kBefore;
  }
  return relations;
}

class Inference {
 public:
  Inference(Process& process, const Waits& waits, const Executable& executable,
            const std::vector<Work*>& work)
      : executable_(executable), precedence_(precedence_of(executable.layout)) {
    for (const Work* one : work) {
      if (one->launch != kNone) reported_[one->launch].push_back(one);
    }
    for (const uint32_t index : executable.launches) {
      const Launch& launch = process.device.launches[index];
      if (launch.succeeded())
        windows_.push_back({.launch = index, .opens = launch.moment.time, .closes = waits.over_by(launch)});
    }
    bound_by_neighbours(process);
    std::erase_if(windows_, [&](const Window& window) {
      return process.device.launches[window.launch].timing == Timing::kWhole;
    });
  }

  void place(Work& work) {
    const std::vector<Window>& windows = windows_of(executable_.layout.conditional_around(work.slot));
    const auto opened = std::ranges::upper_bound(windows, work.start, {}, &Window::opens);
    if (windows.empty()) return;
    // The clocks of GPU and host differ a little, so work may lie just outside every window: it is assigned
    // to the nearer window.
    auto chosen = opened == windows.begin() ? opened : std::prev(opened);
    if (opened != windows.end() && chosen->closes < work.start &&
        opened->opens - work.start < work.start - chosen->closes)
      chosen = opened;
    const auto first_open = std::ranges::lower_bound(windows, work.start, {}, &Window::closes);
    work.launch = chosen->launch;
    work.certainty = windows.size() == 1 || (first_open == chosen && opened != windows.begin())
                         ? Certainty::kInferred
                         : Certainty::kAmbiguous;
  }

 private:
  // A launch's work lies after all that earlier launches are known to have run, and before the later ones'.
  void bound_by_neighbours(const Process& process) {
    const auto known = [&](const Window& window) {
      const Launch& launch = process.device.launches[window.launch];
      if (launch.timing == Timing::kWhole) return Period{.start = launch.start, .end = launch.end()};
      Period span = kNoPeriod;
      for (const Work* work : reported_[window.launch])
        span.extend({.start = work->start, .end = work->end()});
      return span;
    };
    for (Nanoseconds bound = -kNever; Window& window : windows_) {
      window.opens = std::max(window.opens, bound);
      bound = std::max(window.opens, known(window).end);
    }
    for (Nanoseconds bound = kNever; Window& window : std::views::reverse(windows_)) {
      window.closes = std::min(window.closes, bound);
      bound = std::min(window.closes, known(window).start);
    }
  }

  // Narrowed by the launch's own nodes that run before and after the conditional node.
  const std::vector<Window>& windows_of(uint32_t conditional) {
    const auto [entry, added] = narrowed_.try_emplace(conditional, windows_);
    if (!added || conditional == kNone) return entry->second;
    const std::vector<Relation> relations = relations_to(precedence_, conditional);
    for (Window& window : entry->second) {
      for (const Work* work : reported_[window.launch]) {
        const Relation relation = work->slot == kNone ? Relation::kUnordered : relations[work->slot];
        if (relation == Relation::kBefore) window.opens = std::max(window.opens, work->start);
        if (relation == Relation::kAfter) window.closes = std::min(window.closes, work->start);
      }
    }
    return entry->second;
  }

  const Executable& executable_;
  Precedence precedence_;
  std::map<uint32_t, std::vector<const Work*>> reported_;  // by launch
  std::vector<Window> windows_;
  std::map<uint32_t, std::vector<Window>> narrowed_;  // by conditional slot
};

}  // namespace

void infer_launches(Process& process) {
  const auto is_orphan = [](const Work& work) {
    return work.slot != kNone && work.correlation == Correlation{};
  };
  std::map<ExecutableId, std::vector<Work*>> affected;
  for (const Work& work : process.device.work) {
    if (is_orphan(work)) affected[work.executable()];
  }
  if (affected.empty()) return;
  for (Work& work : process.device.work) {
    if (const auto list = affected.find(work.executable()); list != affected.end())
      list->second.push_back(&work);
  }
  const Waits waits(process);
  for (const auto& [id, work] : affected) {
    Inference inference(process, waits, *process.executable(id), work);
    for (Work* one : work) {
      if (is_orphan(*one)) inference.place(*one);
    }
  }
}

}  // namespace ctrace
