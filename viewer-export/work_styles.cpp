#include "viewer-export/work_styles.h"

#include "analysis/eager_work.h"
#include "analysis/naming.h"
#include "analysis/profile.h"
#include "viewer-export/node_arguments.h"

namespace ctrace {
namespace {

constexpr size_t kMostStyles = 100'000;

Json json_of(const Dim3& size) { return Json::array({size.x, size.y, size.z}); }

}  // namespace

const Style& WorkStyles::of(const Work& work) {
  const Executable* executable = work.slot == kNone ? nullptr : process_.executable(work.executable());
  const uint64_t sequence = work.launch == kNone ? 0 : process_.device.launches[work.launch].moment.sequence;
  const NodeState state = executable == nullptr ? NodeState{} : executable->state_at(work.slot, sequence);
  const Key key{.running_as = work.running_as,
                .bytes_or_shape = work.bytes_or_shape,
                .state_since = state.since,
                .update = executable == nullptr ? GraphId{} : executable->update_at(sequence),
                .eager_origin = work.replayed() ? OriginId{} : origin_of_eager(process_, work),
                .stream = work.stream,
                .device = work.device,
                .small_fields = {static_cast<uint8_t>(work.slot == kNone), number(work.kind),
                                 number(work.certainty), work.copy_kind, work.source, work.destination}};
  if (const auto known = styles_.find(key); known != styles_.end()) return known->second;
  if (styles_.size() >= kMostStyles) styles_.clear();
  return styles_[key] = make(work, state.node.get(), key);
}

Style WorkStyles::make(const Work& work, const Node* node, const Key& key) {
  constexpr std::array<std::string_view, 3> kCategories = {"kernel", "gpu_memcpy", "gpu_memset"};
  Style style{.category = kCategories.at(number(work.kind)),
              .name = work_label(process_, work),
              .arguments = {{"device", work.device}, {"stream", work.stream}}};
  Json& arguments = style.arguments;
  if (work.kind == WorkKind::kKernel) {
    const record::KernelShape& shape = process_.shape_of(work);
    arguments["grid"] = json_of(shape.grid);
    arguments["block"] = json_of(shape.block);
    if (shape.cluster.x != 0) arguments["cluster"] = json_of(shape.cluster);
    if (!work.replayed()) {
      if (const std::string& full = process_.strings.readable(shape.name); full != style.name)
        arguments["function"] = full;
      arguments["shared memory"] = uint64_t{shape.static_shared_memory} + shape.dynamic_shared_memory;
      arguments["registers per thread"] = shape.registers;
    }
  } else {
    arguments["bytes"] = work.bytes_or_shape;
  }
  if (!work.replayed()) {
    add_origin(process_, key.eager_origin, arguments);
    return style;
  }

  const Executable* executable = process_.executable(work.executable());
  if (executable == nullptr || node == nullptr) {
    arguments["unmatched"] = "CUPTI reported this work as " + node_text(work.running_as) +
                             " (graph:node), but no such node existed at the time; the name may be wrong too";
    return style;
  }
  arguments["graph id"] = number(executable->graph);
  arguments["graph node id"] = number(executable->layout.slots[work.slot].node->made_as);
  add_origin(process_, node->created.origin, arguments);
  if (executable->layout.parent_of(work.slot) != kNone)
    arguments["node path"] = executable->layout.path_of(work.slot);
  const auto [critical, added] = critical_.try_emplace(executable->id);
  if (added) critical->second = profile_of(process_, *executable).critical;
  if (critical->second[work.slot]) arguments["critical"] = true;
  if (key.update != GraphId{}) arguments["updated from"] = number(key.update);
  if (work.certainty != Certainty::kReported)
    arguments["inferred"] = work.certainty == Certainty::kAmbiguous ? "launch (ambiguous)" : "launch";
  return style;
}

}  // namespace ctrace
