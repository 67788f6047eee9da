#include "injection/wrappers/instrumented_copy.h"

namespace ctrace::injection {

InstrumentedCopy::InstrumentedCopy(const DriverApi& api, const Ids& ids, SharedContext context,
                                   std::shared_ptr<ReplayMarkers> its_markers,
                                   std::unique_ptr<InstrumentedGraph> graph, uint64_t flags)
    : markers(std::move(its_markers)),
      api_(api),
      ids_(ids),
      context_(std::move(context)),
      graph_(std::move(graph)),
      is_confirmed_(graph_->shape().nodes.size()) {
  add_markers_to(*graph_);
  require(api_.instantiate(&handle_, graph_->clone(), flags & CUDA_GRAPH_INSTANTIATE_FLAG_USE_NODE_PRIORITY),
          "instantiate the instrumented copy");
}

// The driver lets replays that are under way finish.
InstrumentedCopy::~InstrumentedCopy() {
  if (context_->has_ended) graph_->abandon();
  if (!context_->has_ended) api_.destroy_executable(handle_);
}

void InstrumentedCopy::add_markers_to(InstrumentedGraph& graph, uint32_t parent) const {
  graph.add_markers(markers->plan, *context_,
                    context_->markers_on_device + (markers->first_word() * sizeof(uint64_t)), parent);
}

// An update pairs leaf nodes in the order in which they became leaves, which the driver does not report. With
// several leaves, a later change to one node might reach a different node in the copy.
void InstrumentedCopy::refuse_unsure_pairing() const {
  if (((was_updated_ && has_node_updates_) || (was_child_updated_ && has_nested_updates_)) &&
      markers->plan.has_several_last_nodes())
    throw CannotInstrument(
        "the graph has several leaf nodes and gets both whole-graph and single-node updates");
}

void InstrumentedCopy::follow_update(const WrappedCall& call) {
  skip_update();
  refuse_unsure_pairing();
  InstrumentedGraph newer(api_, ids_, call.argument<CUgraph>(1));
  add_markers_to(newer);
  CUgraphExecUpdateResultInfo result{};
  require(api_.update(handle_, newer.clone(), &result), "update the instrumented copy");
  is_stale_ = false;
}

void InstrumentedCopy::follow_node_update(const WrappedCall& call) {
  auto* original = call.argument<CUgraphNode>(1);
  const uint32_t position = graph_->position_of(original);
  if (position == GraphShape::kNone)
    throw CannotInstrument("the program updated a node that is not in the instrumented copy");
  const GraphShape::Node& node = graph_->shape().nodes[position];
  if (CUgraphNode copy = nullptr; !is_confirmed_[position] && node.parent == GraphShape::kNone) {
    require(api_.find_in_clone(&copy, original, graph_->clone()),
            "find an updated node in the instrumented copy");
    if (copy != graph_->copy_at(position))
      throw CannotInstrument("the driver's clone of the graph differs from the original");
    is_confirmed_[position] = true;
  }
  was_child_updated_ |= node.is_parent;
  has_node_updates_ = true;
  has_nested_updates_ |= node.parent != GraphShape::kNone;
  refuse_unsure_pairing();
  if (node.is_parent) {
    const bool is_general = call.function.name == "cuGraphExecNodeSetParams";
    InstrumentedGraph child(
        api_, ids_,
        is_general ? call.argument<const CUgraphNodeParams*>(2)->graph.graph : call.argument<CUgraph>(2));
    add_markers_to(child, position);
    return require(api_.set_child_graph(handle_, graph_->copy_at(position), child.clone()),
                   "update the instrumented copy");
  }
  Arguments arguments = call.arguments;
  arguments[0] = std::bit_cast<Word>(handle_);
  arguments[1] = std::bit_cast<Word>(graph_->copy_at(position));
  require(static_cast<CUresult>(call_with(call.driver, arguments)), "update the instrumented copy");
}

}  // namespace ctrace::injection
