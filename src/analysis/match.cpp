#include "analysis/match.h"

#include <algorithm>
#include <ranges>
#include <unordered_map>

namespace ctrace {
namespace {

using Keys = std::vector<uint64_t>;

// A graph as it is walked, forwards or backwards.
struct Walk {
  std::vector<std::vector<uint32_t>> behind;
  std::vector<uint32_t> order;
};

std::array<Walk, 2> walks_of(const Precedence& precedence) {
  const size_t size = precedence.before.size();
  std::array<Walk, 2> walks;
  for (Walk& walk : walks) walk.behind.resize(size);
  for (uint32_t slot = 0; slot < size; ++slot) {
    for (const Precedence::Edge& edge : precedence.before[slot]) {
      walks[0].behind[slot].push_back(edge.slot);
      walks[1].behind[edge.slot].push_back(slot);
    }
  }
  walks[0].order = precedence.order;
  walks[1].order.assign(precedence.order.rbegin(), precedence.order.rend());
  return walks;
}

// Mixes each key with the keys of its predecessors in the walk. If `from` is `keys`, all ancestors are
// included.
void mix_from_behind(const Walk& walk, const Keys& from, Keys& keys) {
  for (const uint32_t slot : walk.order) {
    uint64_t sum = 0;
    for (const uint32_t other : walk.behind[slot]) sum += from[other];
    keys[slot] = mix_hash(keys[slot], sum);
  }
}

struct MatchedSide {
  explicit MatchedSide(const KeyedGraph& graph)
      : keys(graph.keys), walks(walks_of(graph.precedence)), partner(graph.keys.size(), kNone) {}

  template <class Key>
  [[nodiscard]] Keys keys_by(Key key) const {
    Keys all(keys.size());
    std::ranges::transform(keys, all.begin(), key);
    return all;
  }

  // Distinguishes equal siblings by all their successors, or by the next `ahead` of them.
  [[nodiscard]] Keys whole_keys(size_t direction, unsigned ahead) const {
    Keys all = keys_by([](const NodeKeys& key) { return mix_hash(key.content, key.source); });
    if (ahead == kNone) mix_from_behind(walks[1 - direction], all, all);
    for (unsigned step = 0; ahead != kNone && step < ahead; ++step)
      mix_from_behind(walks[1 - direction], Keys(all), all);
    return all;
  }

  [[nodiscard]] std::vector<uint32_t> unpaired() const {
    std::vector<uint32_t> slots;
    for (uint32_t slot = 0; slot < partner.size(); ++slot) {
      if (partner[slot] == kNone) slots.push_back(slot);
    }
    return slots;
  }

  const std::vector<NodeKeys>& keys;
  std::array<Walk, 2> walks;
  std::vector<uint32_t> partner;
};

class Matcher {
 public:
  Matcher(const KeyedGraph& before, const KeyedGraph& after) : a_(before), b_(after) {}

  std::vector<uint32_t> match() {
    for (const unsigned ahead : {kNone, 4U, 2U, 1U, 0U}) {
      for (const size_t direction : {0U, 1U})
        grow(direction, a_.whole_keys(direction, ahead), b_.whole_keys(direction, ahead));
    }
    align(a_.unpaired(), b_.unpaired());
    grow_by([](const NodeKeys& key) { return key.kind; });
    grow_by([](const NodeKeys&) { return uint64_t{0}; });
    return std::move(a_.partner);
  }

 private:
  void pair(uint32_t before, uint32_t after) {
    a_.partner[before] = after;
    b_.partner[after] = before;
  }

  void grow_by(auto key) {
    for (const size_t direction : {0U, 1U}) grow(direction, a_.keys_by(key), b_.keys_by(key));
  }

  // Pairs nodes that have the same key and whose predecessors in the walk are already paired.
  void grow(size_t direction, const Keys& a_keys, const Keys& b_keys) {
    std::unordered_map<uint64_t, std::vector<uint32_t>> waiting;
    const std::vector<uint32_t> unpaired = b_.unpaired();
    for (const uint32_t slot : std::views::reverse(unpaired)) {
      uint64_t place = 0;
      for (const uint32_t other : b_.walks[direction].behind[slot]) place += mix_hash(1, other);
      waiting[mix_hash(b_keys[slot], place)].push_back(slot);
    }
    for (const uint32_t slot : a_.walks[direction].order) {
      if (a_.partner[slot] != kNone) continue;
      uint64_t place = 0;
      for (const uint32_t other : a_.walks[direction].behind[slot]) place += mix_hash(1, a_.partner[other]);
      const auto found = waiting.find(mix_hash(a_keys[slot], place));
      if (found == waiting.end() || found->second.empty()) continue;
      pair(slot, found->second.back());
      found->second.pop_back();
    }
  }

  [[nodiscard]] int32_t likeness(uint32_t before, uint32_t after) const {
    const NodeKeys& a = a_.keys[before];
    const NodeKeys& b = b_.keys[after];
    return a.kind != b.kind ? 0 : 2 + (a.content == b.content ? 1 : 0) + (a.source == b.source ? 1 : 0);
  }

  // Needleman and Wunsch's alignment, within a band around the diagonals of the lists' starts and ends.
  void align(const std::vector<uint32_t>& a, const std::vector<uint32_t>& b) {
    enum class Step : uint8_t { kSkipA, kSkipB, kPair };
    constexpr size_t kMargin = 256;
    constexpr size_t kMostCells = 128U << 20U;
    const size_t below = kMargin + (a.size() - std::min(a.size(), b.size()));
    const size_t above = kMargin + (b.size() - std::min(a.size(), b.size()));
    const size_t width = std::min(below + above + 1, b.size());
    if (a.size() * width > kMostCells) return;
    const auto first_of = [&](size_t row) { return std::min(row - std::min(row, below), b.size() - width); };

    std::vector<Step> steps(a.size() * width);
    std::vector<int32_t> best(b.size() + 1);  // for the rows so far, and that many of b
    for (size_t row = 0; row < a.size(); ++row) {
      const size_t first = first_of(row);
      for (int32_t diagonal = best[first], offset = 0; offset < static_cast<int32_t>(width); ++offset) {
        const size_t column = first + static_cast<size_t>(offset);
        const int32_t gain = likeness(a[row], b[column]);
        const int32_t paired = gain == 0 ? -1 : diagonal + gain;
        diagonal = best[column + 1];
        best[column + 1] = std::max({paired, diagonal, best[column]});
        Step step = best[column + 1] == diagonal ? Step::kSkipA : Step::kSkipB;
        if (paired > std::max(diagonal, best[column])) step = Step::kPair;
        steps[(row * width) + static_cast<size_t>(offset)] = step;
      }
    }
    for (size_t row = a.size(), column = b.size(); row > 0 && column > 0;) {
      const size_t first = first_of(row - 1);
      Step step = column <= first ? Step::kSkipA : Step::kSkipB;
      if (column > first && column <= first + width) step = steps[((row - 1) * width) + column - 1 - first];
      if (step == Step::kPair) pair(a[row - 1], b[column - 1]);
      if (step != Step::kSkipB) --row;
      if (step != Step::kSkipA) --column;
    }
  }

  MatchedSide a_;
  MatchedSide b_;
};

}  // namespace

// The finaliser of SplitMix64.
uint64_t mix_hash(uint64_t hash, uint64_t value) {
  hash = (hash * 0x9e3779b97f4a7c15U) + value + 1;
  hash = (hash ^ (hash >> 30U)) * 0xbf58476d1ce4e5b9U;
  hash = (hash ^ (hash >> 27U)) * 0x94d049bb133111ebU;
  return hash ^ (hash >> 31U);
}

std::vector<uint32_t> match_nodes(const KeyedGraph& before, const KeyedGraph& after) {
  return Matcher(before, after).match();
}

}  // namespace ctrace
