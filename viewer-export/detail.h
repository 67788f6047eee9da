// How much of a trace its timeline shows: the period that was asked for, and no more than a browser can open.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "model/trace.h"

namespace ctrace {

// Times count from the timeline's start or, if negative, back from its end.
struct DetailChoice {
  std::optional<Nanoseconds> from{};
  std::optional<Nanoseconds> to{};
  std::optional<uint64_t> most_slices{};  // 0 for no limit; by default, the format's
};

struct Detail {
  Period asked{.start = 0, .end = kNever};  // on the timeline
  Period shown = asked;                     // failures and findings are shown in all of `asked`
  std::map<const Process*, std::vector<bool>> without_nodes{};  // by launch; absent if none is
  uint64_t slices = 0;
  std::string left_out{};  // in words, if the limit cut anything
};

// Drops the nodes of replays first, down to a quarter of the limit, and then the oldest slices of all kinds.
// Throws if the period is empty.
Detail choose_detail(const Trace& trace, const DetailChoice& choice, uint64_t usual_limit);

}  // namespace ctrace
