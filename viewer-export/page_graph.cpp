#include "viewer-export/page_graph.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "analysis/folding.h"
#include "analysis/naming.h"
#include "analysis/occupancy.h"
#include "report/origin_keys.h"
#include "viewer-export/node_arguments.h"
#include "viewer-export/picture.h"

namespace ctrace {
namespace {

// A model's layers have most of their names, frames and arguments in common.
class SharedValues {
 public:
  size_t add(Json value) {
    const auto [known, added] = positions_.try_emplace(to_text(value), values_.size());
    if (added) values_.push_back(std::move(value));
    return known->second;
  }
  Json add_each(const Json& list) {
    Json positions = Json::array();
    for (const Json& value : list) positions.push_back(add(value));
    return positions;
  }
  Json take() { return std::move(values_); }

 private:
  Json values_ = Json::array();
  std::unordered_map<std::string, size_t> positions_;
};

Json origin_json(const Process& process, const Node& node, SharedValues& shared) {
  const Origin& origin = process.origin(node.created.origin);
  Json json = whole_origin_arguments(process, node.created.origin);
  json["stack"] = shared.add_each(json.value("stack", Json::array()));
  if (origin.frame) json["place"] = origin.frame->place();
  return json;
}

// The rows that the node counts for in each table of the section on time.
Json rows_json(const Process& process, const Node& node) {
  const TimedPart part = timed_part(process, node);
  Json rows = {{"kernel", {part.name}}};
  for (const char* by : {"module", "class", "line", "function", "phase", "range"})
    rows[by] = origin_keys(part, by);
  return rows;
}

Json parameters_json(const Process& process, const Node& node, const KernelOnGpu& on_gpu,
                     const ArgumentReader& arguments) {
  NodeParams params = *node.params;
  auto* kernel = std::get_if<KernelNode>(&params);
  if (kernel != nullptr) kernel->arguments.reset();
  Json json = describe(params, [&](StringId id) { return process.strings.readable(id); });
  for (const PointerField& pointer : pointers_in(params)) {
    if (const std::string target = arguments.target_of(node, pointer.address); !target.empty())
      json[pointer.label() + " is in"] = target;
  }
  if (on_gpu.occupancy) {
    json["theoretical occupancy"] = fmt::format("{:.0f}%, limited by {}", 100 * on_gpu.occupancy->theoretical,
                                                on_gpu.occupancy->limited_by);
    json["waves"] = fmt::format("{:.2f}", on_gpu.occupancy->waves);
  }
  if (const std::optional<double> share = on_gpu.sm_share())
    json["SMs filled"] = fmt::format("{:.0f}%", 100 * *share);
  return json;
}

Json edges_json(const Profile& profile) {
  const FoldedGraph graph = fold(profile, /*fold_repeats=*/false);
  Json edges = Json::array();
  for (const FoldedGraph::Edge& edge : graph.edges)
    edges.push_back({graph.items[edge.from].slots.front(), graph.items[edge.to].slots.front(), edge.critical,
                     edge_text(edge.kind)});
  return edges;
}

}  // namespace

Json page_graph(const Profile& profile, bool fold_repeats, ArgumentReader& arguments) {
  const Process& process = *profile.process;
  const std::vector<KernelOnGpu> kernels = kernels_on_gpu(profile);
  SharedValues shared;
  std::unordered_map<OriginId, size_t> origins;
  Json nodes = Json::array();
  for (uint32_t slot = 0; slot < profile.nodes.size(); ++slot) {
    const Node& node = profile.node(slot);
    const auto [origin, is_new] = origins.try_emplace(node.created.origin);
    if (is_new) origin->second = shared.add(origin_json(process, node, shared));
    Json& json = nodes.emplace_back(
        Json{{"id", node_text(node.made_as)},
             {"name", shared.add(node_label(process, *node.params))},
             {"origin", origin->second},
             {"rows", shared.add(rows_json(process, node))},
             {"parameters", shared.add(parameters_json(process, node, kernels[slot], arguments))}});
    if (const auto* kernel = node.as<KernelNode>(); kernel != nullptr && kernel->arguments)
      json["arguments"] = shared.add_each(arguments.arguments_of(node, *kernel));
    if (const uint32_t parent = profile.layout.parent_of(slot); parent != kNone) json["parent"] = parent;
    const NodeTime& time = profile.nodes[slot];
    if (time.is_timed()) json.update({{"time", time.time}, {"min", time.runs.min}, {"max", time.runs.max}});
    if (!profile.samples.empty() && (time.is_timed() || !node.is_timed()))
      json["slack"] = profile.schedule.slack[slot];
    if (profile.critical[slot]) json["critical"] = true;
  }
  const FoldedGraph folded = fold(profile, fold_repeats);
  Json items = Json::array();
  for (const FoldedGraph::Item& item : folded.items)
    items.push_back({{"box", item.box}, {"slots", item.slots}});
  Json boxes = Json::array();
  for (const FoldedGraph::Box& box : folded.boxes) {
    boxes.push_back({{"parent", box.parent == kNone ? Json() : Json(box.parent)},
                     {"owner", box.owner == kNone ? Json() : Json(box.owner)},
                     {"repeats", box.repeats}});
  }
  return {{"nodes", std::move(nodes)},
          {"shared", shared.take()},
          {"edges", edges_json(profile)},
          {"items", std::move(items)},
          {"boxes", std::move(boxes)}};
}

}  // namespace ctrace
