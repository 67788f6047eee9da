#include "analysis/comparison/pace.h"

#include <fmt/format.h>

#include <cmath>

#include "analysis/statistics.h"
#include "analysis/units.h"
#include "recording/histogram.h"

namespace ctrace {
namespace {

// Times can stay at one level for a while and then move to another, so their noise is judged by the medians
// of blocks of them.
struct Levels {
  size_t runs = 0;
  Nanoseconds median = 0;
  Nanoseconds low = 0;  // of one run, the fastest and the slowest block; of several, the runs' quartiles
  Nanoseconds high = 0;
  Nanoseconds fastest = kNever;  // block, in any run
  Nanoseconds uncertainty = 0;   // of the median, from the noise within blocks

  explicit Levels(const TimesByRun& all) {
    constexpr size_t kMostBlocks = 10;
    constexpr size_t kShortestBlock = 5;
    std::vector<Nanoseconds> medians;
    std::vector<Nanoseconds> residuals;
    for (const std::vector<Nanoseconds>& times : all) {
      if (times.size() < kFewestTimes) continue;
      medians.push_back(distribution_of(times).median);
      const auto blocks = static_cast<ptrdiff_t>(std::min(kMostBlocks, times.size() / kShortestBlock));
      for (ptrdiff_t i = 0; i < blocks; ++i) {
        const std::vector block(times.begin() + (i * std::ssize(times) / blocks),
                                times.begin() + ((i + 1) * std::ssize(times) / blocks));
        const Nanoseconds level = distribution_of(block).median;
        low = fastest = std::min(fastest, level);
        high = std::max(high, level);
        for (const Nanoseconds time : block) residuals.push_back(time - level);
      }
    }
    runs = medians.size();
    median = distribution_of(medians).median;
    uncertainty = distribution_of(std::move(residuals)).doubt;
    if (runs < 2) return;
    std::ranges::sort(medians);
    const size_t quartile = nearest_rank(runs, 75);
    std::tie(low, high) = std::pair(medians[runs - quartile], medians[quartile - 1]);
  }
};

size_t most_times_in(const TimesByRun& all) {
  size_t most = 0;
  for (const std::vector<Nanoseconds>& times : all) most = std::max(most, times.size());
  return most;
}

std::string unsteady_text(const Levels& before, const Levels& after, std::string_view things) {
  const bool is_older = before.high - before.fastest >= after.high - after.fastest;
  const Levels& wider = is_older ? before : after;
  return fmt::format(
      "{} varied between {} and {} {} the {} {}; pass {} recordings to both --before and --after", things,
      duration_text(wider.fastest), duration_text(wider.high), wider.runs == 1 ? "within" : "among",
      is_older ? "older" : "newer", wider.runs == 1 ? "run" : "runs", wider.runs == 1 ? "several" : "more");
}

}  // namespace

bool PaceVerdict::is_under_threshold() const {
  constexpr double kLeastWorthSaying = 0.01;
  return pace == Pace::kSame && std::abs(after - before) > noise &&
         std::abs(relative_change()) >= kLeastWorthSaying;
}

void PaceVerdict::doubt_up_to(double share, std::string reason) {
  const auto [less, more] = std::minmax(before, after);
  if (has_changed() && static_cast<double>(more - less) <= share * static_cast<double>(less))
    std::tie(pace, doubt) = std::pair(Pace::kUnknown, std::move(reason));
}

PaceVerdict judge_pace(const TimesByRun& before, const TimesByRun& after, double threshold,
                       std::string_view things) {
  const Levels a(before);
  const Levels b(after);
  PaceVerdict verdict{.before = a.median, .after = b.median};
  if (a.runs == 0 || b.runs == 0) {
    return {.doubt = fmt::format(
                "too few {}: {} in the older run and {} in the newer, and each run needs at least {}", things,
                count_text(most_times_in(before)), count_text(most_times_in(after)), kFewestTimes)};
  }
  // hypot needs glibc 2.35.
  const Nanoseconds within = std::llround(std::sqrt(std::pow(a.uncertainty, 2) + std::pow(b.uncertainty, 2)));
  const Nanoseconds between =
      b.median > a.median ? a.high - a.median + b.median - b.low : a.median - a.low + b.high - b.median;
  verdict.noise = std::max(within, between);
  const auto least = static_cast<Nanoseconds>(threshold * static_cast<double>(a.median));
  const Nanoseconds change = std::abs(b.median - a.median);
  const bool are_fastest_alike = std::abs(b.fastest - a.fastest) <= least;
  verdict.are_fastest_alike = are_fastest_alike;
  if (change > std::max(verdict.noise, least)) {
    verdict.pace = b.median > a.median ? Pace::kSlower : Pace::kFaster;
  } else if (within > least && least != 0) {
    verdict.doubt = fmt::format(
        "{} vary so much that their median is uncertain by {}, more than the threshold; record a longer run, "
        "or raise --threshold",
        things, duration_text(within));
  } else if (least == 0 || (change <= least && (are_fastest_alike || change + between <= least))) {
    verdict.pace = Pace::kSame;
  } else if (are_fastest_alike && std::min(a.runs, b.runs) > 1) {
    verdict = {.pace = Pace::kSame, .before = a.fastest, .after = b.fastest, .noise = verdict.noise};
  } else {
    verdict.doubt = unsteady_text(a, b, things);
  }
  return verdict;
}

}  // namespace ctrace
