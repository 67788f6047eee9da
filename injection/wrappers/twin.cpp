#include "injection/wrappers/twin.h"

namespace ctrace::injection {

Twin::Twin(const DriverApi& api, const Ids& ids, SharedContext context,
           std::shared_ptr<ReplayMarks> its_marks, std::unique_ptr<MarkedGraph> graph, uint64_t flags)
    : marks(std::move(its_marks)),
      api_(api),
      ids_(ids),
      context_(std::move(context)),
      graph_(std::move(graph)),
      is_confirmed_(graph_->shape().nodes.size()) {
  mark(*graph_);
  require(api_.instantiate(&handle_, graph_->clone(), flags & CUDA_GRAPH_INSTANTIATE_FLAG_USE_NODE_PRIORITY),
          "instantiate its clone");
}

// The driver lets replays that are under way finish.
Twin::~Twin() {
  if (context_->has_ended) graph_->abandon();
  if (!context_->has_ended) api_.destroy_executable(handle_);
}

void Twin::mark(MarkedGraph& graph, uint32_t parent) const {
  graph.add_marks(marks->plan, *context_,
                  context_->marks_on_device + (marks->first_word() * sizeof(uint64_t)), parent);
}

// An update pairs last nodes in the order in which they became last, which the driver does not tell. With
// several, a later change to one node might reach another in the twin.
void Twin::refuse_unsure_pairing() const {
  if (((was_updated_ && has_node_updates_) || (was_child_updated_ && has_nested_updates_)) &&
      marks->plan.has_several_last_nodes())
    throw NoTwin("it has several last nodes, and is updated both whole and node by node");
}

void Twin::follow_update(const WrappedCall& call) {
  skip_update();
  refuse_unsure_pairing();
  MarkedGraph newer(api_, ids_, call.argument<CUgraph>(1));
  mark(newer);
  CUgraphExecUpdateResultInfo result{};
  require(api_.update(handle_, newer.clone(), &result), "update its twin");
  is_stale_ = false;
}

void Twin::follow_node_update(const WrappedCall& call) {
  auto* original = call.argument<CUgraphNode>(1);
  const uint32_t position = graph_->position_of(original);
  if (position == GraphShape::kNone) throw NoTwin("a node that it lacks was updated");
  const GraphShape::Node& node = graph_->shape().nodes[position];
  if (CUgraphNode copy = nullptr; !is_confirmed_[position] && node.parent == GraphShape::kNone) {
    require(api_.find_in_clone(&copy, original, graph_->clone()), "find an updated node in its clone");
    if (copy != graph_->copy_at(position)) throw NoTwin("its clone differs from it");
    is_confirmed_[position] = true;
  }
  was_child_updated_ |= node.is_parent;
  has_node_updates_ = true;
  has_nested_updates_ |= node.parent != GraphShape::kNone;
  refuse_unsure_pairing();
  if (node.is_parent) {
    const bool is_general = call.function.name == "cuGraphExecNodeSetParams";
    MarkedGraph child(
        api_, ids_,
        is_general ? call.argument<const CUgraphNodeParams*>(2)->graph.graph : call.argument<CUgraph>(2));
    mark(child, position);
    return require(api_.set_child_graph(handle_, graph_->copy_at(position), child.clone()),
                   "update its twin");
  }
  Arguments arguments = call.arguments;
  arguments[0] = std::bit_cast<Word>(handle_);
  arguments[1] = std::bit_cast<Word>(graph_->copy_at(position));
  require(static_cast<CUresult>(call_with(call.driver, arguments)), "update its twin");
}

}  // namespace ctrace::injection
