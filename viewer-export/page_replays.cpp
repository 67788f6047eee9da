#include "viewer-export/page_replays.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <ranges>

namespace ctrace {
namespace {

struct Replay {
  uint64_t number;  // from 1, as in findings
  const Launch* launch;

  [[nodiscard]] Nanoseconds duration() const { return launch->duration; }
};

// The one in which the host asked for the launch; null in the warm-up, and outside all steps.
const Step* step_of(const Steps& steps, const Launch& launch) {
  const std::span<const GpuRequest> requests = steps.requests();
  const auto request = std::ranges::lower_bound(requests, launch.moment.time, {}, &GpuRequest::made);
  const auto position = static_cast<size_t>(request - requests.begin());
  const auto step = std::ranges::upper_bound(steps.all(), position, {}, &Step::end);
  return step != steps.all().end() && step->first <= position ? &*step : nullptr;
}

}  // namespace

Json page_replays(const Profile& profile, const Steps& steps, Nanoseconds base,
                  const std::set<uint64_t>& wanted) {
  constexpr size_t kMostBuckets = 600;
  constexpr size_t kSlowest = 20;
  std::vector<Replay> timed;
  if (profile.executable != nullptr) {
    for (uint64_t number = 0; const uint32_t index : profile.executable->launches) {
      const Launch& launch = profile.process->device.launches[index];
      ++number;
      if (launch.timing == Timing::kWhole || launch.timing == Timing::kByNode)
        timed.push_back({number, &launch});
    }
  }
  const size_t bucket = timed.size() <= 2 * kMostBuckets ? 1 : (timed.size() / kMostBuckets) + 1;
  std::map<uint64_t, const Launch*> kept;
  const auto keep = [&](const Replay& replay) { kept.emplace(replay.number, replay.launch); };
  for (size_t first = 0; first < timed.size(); first += bucket) {
    const auto [fastest, slowest] = std::ranges::minmax(
        std::span(timed).subspan(first, std::min(bucket, timed.size() - first)), {}, &Replay::duration);
    keep(fastest);
    keep(slowest);
  }
  for (const Replay& replay : timed) {
    if (wanted.contains(replay.number)) keep(replay);
  }
  if (profile.replays.whole.count != 0)
    std::erase_if(timed, [](const Replay& replay) { return replay.launch->timing == Timing::kByNode; });
  std::vector<Replay> slowest(std::min(kSlowest, timed.size()));
  std::ranges::partial_sort_copy(timed, slowest, std::greater(), &Replay::duration, &Replay::duration);
  std::ranges::for_each(slowest, keep);

  Json points = Json::array();
  for (const auto& [number, launch] : kept) {
    const Step* step = step_of(steps, *launch);
    points.push_back({number, launch->start - base, launch->duration, launch->timing == Timing::kByNode,
                      step == nullptr ? Json() : Json(step->number),
                      step == nullptr ? Json() : Json(step->time())});
  }
  return {{"launches", profile.replays.launches},
          {"timed", profile.replays.whole.count + profile.replays.by_node.count},
          {"median", profile.replays.typical().median},
          {"bucket", bucket},
          {"points", std::move(points)}};
}

}  // namespace ctrace
