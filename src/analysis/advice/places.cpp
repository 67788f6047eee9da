#include "analysis/advice/places.h"

#include <fmt/format.h>

#include <algorithm>

#include "analysis/call_sites.h"
#include "analysis/naming.h"

namespace ctrace {
namespace {

struct WeightedStack {
  std::vector<Frame> frames;  // the outermost first
  double weight;
};

// The frame at that depth with the most weight, and the weight.
std::pair<std::optional<Frame>, double> heaviest_at(const std::vector<WeightedStack>& stacks, size_t depth) {
  std::map<std::string, double> sums;
  std::pair<std::optional<Frame>, double> most(std::nullopt, -1);
  for (const auto& [frames, weight] : stacks) {
    if (depth >= frames.size()) continue;
    if (const double sum = sums[frames[depth].text(/*whole_path=*/true)] += weight; sum > most.second)
      most = {frames[depth], sum};
  }
  return most;
}

WeightedOrigins::Place lines_around(const std::vector<WeightedStack>& stacks, size_t depth, Frame first) {
  uint32_t last = first.line;
  for (const WeightedStack& stack : stacks) {
    if (depth >= stack.frames.size()) continue;
    const Frame& frame = stack.frames[depth];
    if (frame.file != first.file || frame.function != first.function) continue;
    last = std::max(last, frame.line);
    first.line = std::min(first.line, frame.line);
  }
  return {first, last == first.line ? "" : fmt::format("the work spans lines {} to {}", first.line, last)};
}

}  // namespace

WeightedOrigins::Place WeightedOrigins::around(const Process& process) const {
  constexpr double kMost = 0.85;
  std::vector<WeightedStack> stacks;
  double total = 0;
  for (const auto& [id, weight] : weights_) {
    const OriginId backward_call = process.origin(id).backward_call;
    std::vector<Frame> frames = users_frames(process, backward_call == OriginId{} ? id : backward_call);
    if (frames.empty()) continue;
    std::ranges::reverse(frames);
    stacks.push_back({.frames = std::move(frames), .weight = weight});
    total += weight;
  }
  if (stacks.empty()) return {heaviest(process), ""};
  Place place;
  for (size_t depth = 0;; ++depth) {
    const auto [frame, weight] = heaviest_at(stacks, depth);
    if (!frame || (place.frame && (frame->function == "forward" || frame->function == "__call__")))
      return place;
    if (weight < kMost * total) {
      double in_function = 0;
      for (const WeightedStack& stack : stacks)
        in_function +=
            depth < stack.frames.size() && stack.frames[depth].function == frame->function ? stack.weight : 0;
      return place.frame && in_function < kMost * total ? place : lines_around(stacks, depth, *frame);
    }
    place.frame = frame;
    std::erase_if(stacks, [&, text = frame->text(/*whole_path=*/true)](const WeightedStack& stack) {
      return depth >= stack.frames.size() || stack.frames[depth].text(/*whole_path=*/true) != text;
    });
  }
}

std::optional<Frame> WeightedOrigins::heaviest(const Process& process) const {
  std::vector<WeightedStack> lines;
  for (const auto& [id, weight] : weights_) {
    if (const std::optional<Frame>& frame = process.origin(id).frame)
      lines.push_back({.frames = {*frame}, .weight = weight});
  }
  return heaviest_at(lines, 0).first;
}

std::string at_origin(const Process& process, OriginId origin) {
  return at_place(process, {{.origin = origin}});
}

}  // namespace ctrace
