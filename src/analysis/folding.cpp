#include "analysis/folding.h"

#include <algorithm>
#include <queue>
#include <span>
#include <utility>

#include "analysis/match.h"

namespace ctrace {
namespace {

constexpr size_t kSmallGraph = 32;
constexpr size_t kLongestBlock = 2000;
constexpr size_t kFewestSaved = 3;

struct Run {
  size_t start;
  size_t period;
  size_t repeats;

  [[nodiscard]] size_t saved() const { return period * (repeats - 1); }
  [[nodiscard]] size_t end() const { return start + (period * repeats); }
};

// Runs that do not overlap, chosen by how many nodes they save; in order.
std::map<size_t, Run> find_runs(std::span<const uint64_t> tokens) {
  const auto is_worse = [](const Run& a, const Run& b) {
    return std::tuple(a.saved(), b.period, b.start) < std::tuple(b.saved(), a.period, a.start);
  };
  std::priority_queue<Run, std::vector<Run>, decltype(is_worse)> candidates(is_worse);
  const auto offer = [&](size_t start, size_t end, size_t period) {
    if (end >= start + (2 * period) && ((end - start) / period - 1) * period >= kFewestSaved)
      candidates.push({.start = start, .period = period, .repeats = (end - start) / period});
  };
  for (size_t period = 1; period <= std::min(tokens.size() / 2, kLongestBlock); ++period) {
    for (size_t start = 0, at = 0; at + period <= tokens.size(); ++at) {
      if (at + period < tokens.size() && tokens[at] == tokens[at + period]) continue;
      if (at >= start + period) offer(start, at + period, period);
      start = at + 1;
    }
  }
  std::map<size_t, Run> chosen;
  while (!candidates.empty()) {
    const Run run = candidates.top();
    candidates.pop();
    const auto other = std::make_reverse_iterator(chosen.lower_bound(run.end()));
    if (other == chosen.rend() || other->second.end() <= run.start) {
      chosen.emplace(run.start, run);
    } else {
      offer(run.start, other->first, run.period);
      offer(other->second.end(), run.end(), run.period);
    }
  }
  return chosen;
}

// A topological order that stays close to creation order. Any contiguous range of it can be merged into one
// item without creating a cycle.
std::vector<uint32_t> order_of(const Layout& layout, uint32_t scope) {
  const std::vector<uint32_t>& slots = layout.scopes[scope].slots;
  std::unordered_map<uint32_t, std::vector<uint32_t>> dependents;
  std::unordered_map<uint32_t, size_t> waiting;
  std::priority_queue<uint32_t, std::vector<uint32_t>, std::greater<>> ready;
  for (const uint32_t slot : slots) {
    for (const uint32_t before : layout.slots[slot].after) dependents[before].push_back(slot);
    waiting[slot] = layout.slots[slot].after.size();
    if (waiting[slot] == 0) ready.push(slot);
  }
  std::vector<uint32_t> order;
  while (!ready.empty()) {
    order.push_back(ready.top());
    ready.pop();
    for (const uint32_t next : dependents[order.back()]) {
      if (--waiting[next] == 0) ready.push(next);
    }
  }
  return order.size() == slots.size() ? order : slots;
}

class Folder {
 public:
  Folder(const Profile& profile, bool fold_repeats)
      : profile_(profile),
        layout_(profile.layout),
        folds_(fold_repeats && layout_.slots.size() > kSmallGraph),
        tokens_(layout_.slots.size()),
        item_of_(layout_.slots.size()) {
    for (size_t scope = 0; scope < layout_.scopes.size(); ++scope)
      orders_.push_back(order_of(layout_, static_cast<uint32_t>(scope)));
    // Nested nodes have later slots.
    for (auto slot = static_cast<uint32_t>(tokens_.size()); slot-- > 0;) tokens_[slot] = token_of(slot);
  }

  FoldedGraph take() {
    graph_.boxes.emplace_back();
    add_stretches({orders_.front()}, 0);
    add_edges();
    return std::move(graph_);
  }

 private:
  // Ranges of slots that match position by position and are drawn as one.
  using Stretches = std::vector<std::span<const uint32_t>>;

  [[nodiscard]] uint64_t token_of(uint32_t slot) const {
    const Node& node = profile_.node(slot);
    const auto* kernel = node.as<KernelNode>();
    uint64_t token = mix_hash(node.params->index(), kernel == nullptr ? 0 : number(kernel->function));
    token = mix_hash(token, std::hash<std::string>()(profile_.process->origin(node.created.origin).text));
    for (const uint32_t body : layout_.slots[slot].bodies) {
      token = mix_hash(token, orders_[body].size());
      for (const uint32_t inner : orders_[body]) token = mix_hash(token, tokens_[inner]);
    }
    return token;
  }

  uint32_t add_box(FoldedGraph::Box box) {
    graph_.boxes.push_back(std::move(box));
    return static_cast<uint32_t>(graph_.boxes.size() - 1);
  }

  void add_stretches(const Stretches& stretches, uint32_t box) {
    std::vector<uint64_t> tokens;
    for (const uint32_t slot : stretches.front()) tokens.push_back(tokens_[slot]);
    const std::map<size_t, Run> runs = folds_ ? find_runs(tokens) : std::map<size_t, Run>();
    for (size_t at = 0; at < tokens.size();) {
      const auto found = runs.find(at);
      if (found == runs.end()) {
        add_item(stretches, at++, box);
        continue;
      }
      const Run& run = found->second;
      Stretches blocks;
      for (const auto stretch : stretches) {
        for (size_t repeat = 0; repeat < run.repeats; ++repeat)
          blocks.push_back(stretch.subspan(at + (repeat * run.period), run.period));
      }
      add_stretches(
          blocks,
          add_box({.parent = box, .repeats = run.repeats, .label = "x" + std::to_string(run.repeats)}));
      at = run.end();
    }
  }

  void add_item(const Stretches& stretches, size_t position, uint32_t box) {
    const auto number = static_cast<uint32_t>(graph_.items.size());
    FoldedGraph::Item item{.slots = {}, .box = box};
    for (const auto stretch : stretches) {
      const uint32_t slot = stretch[position];
      item_of_[slot] = number;
      item.slots.push_back(slot);
      item.time += profile_.nodes[slot].time;
      item.timed |= profile_.nodes[slot].is_timed();
      item.critical |= profile_.critical[slot];
    }
    graph_.items.push_back(item);
    const Layout::Slot& first = layout_.slots[item.slots.front()];
    for (size_t body = 0; body < first.bodies.size(); ++body) {
      Stretches nested;
      for (const uint32_t slot : item.slots) nested.emplace_back(orders_[layout_.slots[slot].bodies[body]]);
      add_stretches(nested, add_box({.parent = box,
                                     .owner = number,
                                     .label = first.node->as<ConditionalNode>() != nullptr
                                                  ? "body " + std::to_string(body)
                                                  : "child graph"}));
    }
  }

  void add_edges() {
    std::vector<uint32_t> next_on_path(layout_.slots.size(), kNone);
    for (std::map<uint32_t, uint32_t> last_in_scope; const uint32_t slot : profile_.schedule.path) {
      const auto [last, added] = last_in_scope.try_emplace(layout_.slots[slot].scope, slot);
      if (!added) next_on_path[std::exchange(last->second, slot)] = slot;
    }
    std::map<std::pair<uint32_t, uint32_t>, size_t> drawn;
    for (uint32_t slot = 0; slot < layout_.slots.size(); ++slot) {
      const Layout::Slot& here = layout_.slots[slot];
      for (size_t i = 0; i < here.after.size(); ++i) {
        const uint32_t from = item_of_[here.after[i]];
        const uint32_t to = item_of_[slot];
        if (from >= to && graph_.items[from].slots.size() > 1) continue;
        const auto [entry, added] = drawn.try_emplace({from, to}, graph_.edges.size());
        Dependency kind = here.node->dependencies[i];
        kind.node = {};
        if (added) graph_.edges.push_back({.from = from, .to = to, .kind = kind, .critical = false});
        graph_.edges[entry->second].critical |= next_on_path[here.after[i]] == slot;
      }
    }
  }

  const Profile& profile_;
  const Layout& layout_;
  bool folds_;
  std::vector<std::vector<uint32_t>> orders_;  // by scope
  std::vector<uint64_t> tokens_;               // by slot: equal where nodes are alike
  std::vector<uint32_t> item_of_;
  FoldedGraph graph_;
};

}  // namespace

FoldedGraph fold(const Profile& profile, bool fold_repeats) { return Folder(profile, fold_repeats).take(); }

}  // namespace ctrace
