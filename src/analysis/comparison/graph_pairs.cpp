#include "analysis/comparison/graph_pairs.h"

#include <algorithm>
#include <deque>
#include <utility>

#include "analysis/match.h"
#include "analysis/naming.h"

namespace ctrace {
namespace {

// Both hashes are equal for the same graph in two runs, whatever the order of its nodes.
uint64_t hash_of_fields(const Profile& profile) {
  FieldReader reader(*profile.process, Addresses::kIgnored);
  uint64_t sum = 0;
  for (const Layout::Slot& slot : profile.layout.slots) {
    uint64_t hash = 0;
    for (const Field& field : reader.fields_of(*slot.node))
      hash = mix_hash(hash, std::hash<std::string>()(field.value));
    sum += hash;
  }
  return sum;
}

uint64_t hash_of_grids(const Profile& profile) {
  uint64_t sum = 0;
  for (const Layout::Slot& slot : profile.layout.slots) {
    const auto* kernel = slot.node->as<KernelNode>();
    sum += mix_hash(std::hash<std::string>()(node_label(*profile.process, *slot.node->params)),
                    kernel == nullptr ? 0 : kernel->grid.volume());
  }
  return sum;
}

void pair_equal(std::vector<GraphPair>& pairs, std::vector<const Profile*>& newer,
                uint64_t (*hash_of)(const Profile&)) {
  const auto key_of = [&](const Profile& profile) {
    return mix_hash(hash_of(profile), profile.process->identity.info.rank.value_or(0));
  };
  std::unordered_map<uint64_t, std::deque<size_t>> alike;
  for (size_t i = 0; i < newer.size(); ++i) alike[key_of(*newer[i])].push_back(i);
  for (GraphPair& pair : pairs) {
    if (pair.after != nullptr) continue;
    std::deque<size_t>& candidates = alike[key_of(*pair.before)];
    if (candidates.empty()) continue;
    pair.after = std::exchange(newer[candidates.front()], nullptr);
    candidates.pop_front();
  }
  std::erase(newer, nullptr);
}

std::vector<const Profile*> in_order_of_creation(const std::vector<Profile>& profiles) {
  std::vector<const Profile*> all(profiles.size());
  std::ranges::transform(profiles, all.begin(), [](const Profile& profile) { return &profile; });
  std::ranges::stable_sort(
      all, {}, [](const Profile* profile) { return std::pair(profile->process, profile->graph); });
  return all;
}

// Graphs that have changed: each of the older ones takes the most similar, the earliest among equals.
void pair_changed(std::vector<GraphPair>& pairs, const std::vector<const Profile*>& newer) {
  constexpr size_t kMostCompared = 512;
  const bool only_pair = newer.size() == 1 && std::ranges::count(pairs, nullptr, &GraphPair::after) == 1;
  std::deque<std::pair<const Profile*, Ingredients>> left;
  for (const Profile* profile : newer) left.emplace_back(profile, Ingredients(view_of(*profile)));
  for (GraphPair& pair : pairs) {
    if (pair.after != nullptr) continue;
    const Ingredients ingredients(view_of(*pair.before));
    auto best = left.end();
    double most = only_pair ? -1 : 0.5;
    for (auto other = left.begin();
         other != left.begin() + static_cast<ptrdiff_t>(std::min(left.size(), kMostCompared)); ++other) {
      const bool same_rank =
          other->first->process->identity.info.rank == pair.before->process->identity.info.rank;
      const double similarity = ingredients.similarity(other->second) - (same_rank ? 0 : 0.25);
      if (similarity > most) std::tie(best, most) = std::pair(other, similarity);
    }
    if (best == left.end()) continue;
    pair.after = best->first;
    left.erase(best);
  }
  for (const auto& [profile, ingredients] : left) pairs.push_back({.before = nullptr, .after = profile});
}

}  // namespace

std::vector<GraphPair> pair_graphs(const std::vector<Profile>& before, const std::vector<Profile>& after) {
  std::vector<GraphPair> pairs;
  for (const Profile* profile : in_order_of_creation(before))
    pairs.push_back({.before = profile, .after = nullptr});
  std::vector<const Profile*> newer = in_order_of_creation(after);
  pair_equal(pairs, newer, hash_of_fields);
  pair_equal(pairs, newer, hash_of_grids);
  pair_changed(pairs, newer);
  return pairs;
}

}  // namespace ctrace
