#include "analysis/graph_diff.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <ranges>
#include <unordered_set>

#include "analysis/match.h"
#include "analysis/naming.h"

namespace ctrace {
namespace {

uint64_t mix_text(uint64_t hash, std::string_view text) {
  return mix_hash(hash, std::hash<std::string_view>()(text));
}

uint64_t kind_of(const Process& process, const Node& node) {
  const auto* kernel = node.as<KernelNode>();
  return kernel == nullptr ? node.params->index() : mix_text(0, process.strings.raw(kernel->function));
}

uint64_t source_of(const Process& process, const Origin& origin) {
  uint64_t hash = mix_text(mix_text(0, origin.operation), ranges_text(process, origin));
  return origin.frame ? mix_text(mix_text(hash, origin.frame->function), process.source_line(*origin.frame))
                      : hash;
}

struct KeyedSide {
  KeyedSide(const GraphView& view, Addresses addresses)
      : graph{.precedence = precedence_of(view.layout), .keys = {}} {
    FieldReader reader(view.process, Addresses::kIgnored);
    FieldReader with_addresses(view.process, Addresses::kCompared);
    std::unordered_map<OriginId, uint64_t> sources;
    for (uint32_t slot = 0; slot < view.layout.slots.size(); ++slot) {
      const Node& node = view.node(slot);
      const uint32_t parent = view.layout.parent_of(slot);
      NodeKeys keys{.kind =
                        mix_hash(kind_of(view.process, node), parent == kNone ? 0 : graph.keys[parent].kind)};
      keys.content = keys.kind;
      for (const Field& field : fields.emplace_back(reader.fields_of(node)))
        keys.content = mix_text(keys.content, field.value);
      if (addresses == Addresses::kCompared) fields.back() = with_addresses.fields_of(node);
      const auto [source, added] = sources.try_emplace(node.created.origin);
      if (added) source->second = source_of(view.process, view.process.origin(node.created.origin));
      keys.source = source->second;
      graph.keys.push_back(keys);
    }
  }

  KeyedGraph graph;
  std::vector<std::vector<Field>> fields;
};

bool is_same_kind(const Dependency& a, const Dependency& b) {
  return a.type == b.type && a.from_port == b.from_port && a.to_port == b.to_port;
}

// The paired nodes that a slot depends on through nodes that have no partner.
std::unordered_set<uint32_t> behind_unpaired(const Layout& layout, const std::vector<uint32_t>& partner,
                                             uint32_t slot) {
  std::unordered_set<uint32_t> seen;
  std::vector<uint32_t> open;
  std::ranges::copy_if(layout.slots[slot].after, std::back_inserter(open),
                       [&](uint32_t one) { return partner[one] == kNone; });
  while (!open.empty()) {
    const uint32_t next = open.back();
    open.pop_back();
    for (const uint32_t one : layout.slots[next].after) {
      if (seen.insert(one).second && partner[one] == kNone) open.push_back(one);
    }
  }
  return seen;
}

// The edges between paired nodes that `other` lacks.
std::vector<GraphDiff::Edge> edges_only_in(const Layout& layout, const std::vector<uint32_t>& partner,
                                           const Layout& other, const std::vector<uint32_t>& others_partner) {
  std::vector<GraphDiff::Edge> edges;
  std::unordered_map<uint32_t, const Dependency*> direct;
  for (uint32_t slot = 0; slot < layout.slots.size(); ++slot) {
    if (partner[slot] == kNone) continue;
    const Layout::Slot& here = layout.slots[slot];
    const Layout::Slot& there = other.slots[partner[slot]];
    direct = {};
    for (size_t i = 0; i < there.after.size(); ++i) direct[there.after[i]] = &there.node->dependencies[i];
    const auto indirect = behind_unpaired(other, others_partner, partner[slot]);
    for (size_t i = 0; i < here.after.size(); ++i) {
      const uint32_t from = partner[here.after[i]];
      const auto counterpart = direct.find(from);
      if (from != kNone &&
          (counterpart == direct.end() ? !indirect.contains(from)
                                       : !is_same_kind(*counterpart->second, here.node->dependencies[i])))
        edges.push_back({.from = here.after[i], .to = slot});
    }
  }
  return edges;
}

// Variants of a kernel differ in the sizes in their names, or in their template arguments.
std::string family_of(const GraphView& view, uint32_t slot) {
  const Node& node = view.node(slot);
  if (node.as<KernelNode>() == nullptr) return std::string(type_name(*node.params));
  const std::string name = node_label(view.process, *node.params);
  const size_t first_word = std::min(name.find('_'), name.size());  // which may name a GPU, as sm90 does
  return name.substr(0, std::min(name.find('<'), name.find_first_of("0123456789", first_word)));
}

bool is_replacement(const GraphDiff::Changed& change) {
  return change.fields.front().name == "type" || change.fields.front().name == "function";
}

}  // namespace

bool GraphDiff::changes_structure() const {
  return !removed.empty() || !added.empty() || !edges_removed.empty() || !edges_added.empty() ||
         std::ranges::any_of(changed, is_replacement);
}

GraphDiff diff_graphs(const GraphView& before, const GraphView& after, Addresses addresses,
                      Replacements replacements) {
  const KeyedSide a(before, addresses);
  const KeyedSide b(after, addresses);
  GraphDiff diff;
  diff.partner = match_nodes(a.graph, b.graph);
  std::vector<uint32_t> back(after.layout.slots.size(), kNone);
  for (uint32_t slot = 0; slot < diff.partner.size(); ++slot) {
    uint32_t& partner = diff.partner[slot];
    if (replacements == Replacements::kAlike && partner != kNone &&
        a.graph.keys[slot].kind != b.graph.keys[partner].kind &&
        family_of(before, slot) != family_of(after, partner))
      partner = kNone;
    if (partner == kNone) {
      diff.removed.push_back(slot);
      continue;
    }
    back[partner] = slot;
    if (auto fields = changes_between(a.fields[slot], b.fields[partner]); !fields.empty())
      diff.changed.push_back({.before = slot, .after = partner, .fields = std::move(fields)});
  }
  for (uint32_t slot = 0; slot < back.size(); ++slot) {
    if (back[slot] == kNone) diff.added.push_back(slot);
  }
  std::ranges::stable_partition(diff.changed, is_replacement);
  diff.edges_removed = edges_only_in(before.layout, diff.partner, after.layout, back);
  diff.edges_added = edges_only_in(after.layout, back, before.layout, diff.partner);
  return diff;
}

std::vector<std::string> difference_lines(const GraphView& before, const GraphView& after,
                                          const GraphDiff& diff, size_t most) {
  constexpr size_t kMostFields = 4;
  std::vector<std::string> lines;
  const auto add = [&](const auto& items, const auto& text_of) {
    for (const auto& item : items | std::views::take(most - lines.size())) lines.push_back(text_of(item));
  };
  const auto node = [](const GraphView& view, uint32_t slot) {
    return node_phrase(view.process, view.node(slot));
  };
  const auto edge = [&](const GraphView& view, const GraphDiff::Edge& one) {
    return fmt::format("the edge from {} to {}", node(view, one.from), node(view, one.to));
  };
  add(diff.added, [&](uint32_t slot) { return "added " + node(after, slot); });
  add(diff.removed, [&](uint32_t slot) { return "removed " + node(before, slot); });
  add(diff.edges_added, [&](const GraphDiff::Edge& one) { return "added " + edge(after, one); });
  add(diff.edges_removed, [&](const GraphDiff::Edge& one) { return "removed " + edge(before, one); });
  add(diff.changed, [&](const GraphDiff::Changed& change) {
    const auto fields =
        change.fields | std::views::take(kMostFields) | std::views::transform(&FieldChange::text);
    return fmt::format("changed {}: {}{}", node(after, change.after), fmt::join(fields, ", "),
                       change.fields.size() > kMostFields ? ", ..." : "");
  });
  return lines;
}

Ingredients::Ingredients(const GraphView& graph) : nodes_(graph.layout.slots.size()) {
  // Names are long, so each is hashed once.
  std::unordered_map<uint64_t, std::pair<const Node*, size_t>> kinds;
  for (const Layout::Slot& slot : graph.layout.slots) {
    const auto* kernel = slot.node->as<KernelNode>();
    auto& [node, count] = kinds[kernel == nullptr ? ~slot.node->params->index() : number(kernel->function)];
    node = slot.node.get();
    ++count;
  }
  for (const auto& [key, kind] : kinds)
    counts_.emplace_back(kind_of(graph.process, *kind.first), kind.second);
  std::ranges::sort(counts_);
}

double Ingredients::similarity(const Ingredients& other) const {
  size_t common = 0;
  auto theirs = other.counts_.begin();
  for (const auto& [kind, count] : counts_) {
    while (theirs != other.counts_.end() && theirs->first < kind) ++theirs;
    if (theirs != other.counts_.end() && theirs->first == kind) common += std::min(count, theirs->second);
  }
  return nodes_ + other.nodes_ == 0
             ? 1
             : 2 * static_cast<double>(common) / static_cast<double>(nodes_ + other.nodes_);
}

}  // namespace ctrace
