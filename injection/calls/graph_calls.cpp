// The calls that make, copy, edit and destroy graphs.
#include <array>

#include "injection/calls/call_table.h"
#include "injection/decode/nodes.h"

namespace ctrace::injection {
namespace {

void create(DriverCall& call, const cuGraphCreate_params& params) {
  write_durable(record::GraphCreated{.stamp = call.stamp_with_origin(), .graph = id_of(*params.phGraph)});
}

void clone(DriverCall& call, const cuGraphClone_params& params) {
  write_durable(record::GraphCloned{.stamp = call.stamp_with_origin(),
                                    .original = id_of(params.originalGraph),
                                    .copies = call.built->copies()});
}

void before_destroy(DriverCall& call, const cuGraphDestroy_params& params) {
  call.turn = Turn::kShared;
  call.graph = find_graph(params.hGraph);
}

void after_destroy(DriverCall& call, const cuGraphDestroy_params& /*params*/) {
  if (call.succeeded()) write_durable(record::GraphDestroyed{.stamp = call.stamp(), .graph = call.graph});
}

void before_destroy_node(DriverCall& call, const cuGraphDestroyNode_params& params) {
  call.turn = Turn::kShared;
  call.built->watch_destruction(params.hNode);
}

void after_destroy_node(DriverCall& call, const cuGraphDestroyNode_params& /*params*/) {
  if (call.succeeded())
    write_durable(record::NodeDestroyed{.stamp = call.stamp(), .node = call.built->destroyed_id()});
}

template <bool Added, class Params>
void change_edges(DriverCall& call, const Params& params) {
  const CUgraphEdgeData* data = nullptr;
  if constexpr (requires { params.edgeData; }) data = params.edgeData;
  record::EdgesChanged change{.stamp = call.stamp_with_origin(), .added = Added};
  for (const Dependency& from : decode_dependencies(params.from, data, params.numDependencies)) {
    change.edges.push_back({.to = id_of(params.to[change.edges.size()]), .from = from});
  }
  write_durable(change);
}

void create_conditional_handle(DriverCall& call, const cuGraphConditionalHandleCreate_params& params) {
  write_durable(record::ConditionalHandleCreated{.stamp = call.stamp_with_origin(),
                                                 .graph = id_of(params.hGraph),
                                                 .handle = *params.pHandle_out,
                                                 .default_value = params.defaultLaunchValue,
                                                 .flags = params.flags,
                                                 .context = address_of(params.ctx)});
}

void create_user_object(DriverCall& call, const cuUserObjectCreate_params& params) {
  write_durable(record::UserObjectChanged{.stamp = call.stamp(),
                                          .action = UserObjectAction::kCreate,
                                          .object = address_of(*params.object_out),
                                          .count = params.initialRefcount});
}

template <UserObjectAction Action, class Params>
void change_user_object(DriverCall& call, const Params& params) {
  record::UserObjectChanged change{
      .stamp = call.stamp(), .action = Action, .object = address_of(params.object), .count = params.count};
  if constexpr (requires { params.graph; }) change.graph = id_of(params.graph);
  if constexpr (requires { params.flags; }) change.moved = (params.flags & CU_GRAPH_USER_OBJECT_MOVE) != 0;
  write_durable(change);
}

}  // namespace

std::span<const CallHandler> graph_calls() {
  static constexpr std::array kCalls = {
      CTRACE_AROUND(cuGraphDestroy, before_destroy, after_destroy),
      CTRACE_ON_SUCCESS(cuGraphCreate, create),
      CTRACE_ON_SUCCESS(cuGraphClone, clone),
      CTRACE_AROUND(cuGraphDestroyNode, before_destroy_node, after_destroy_node),
      CTRACE_ON_SUCCESS(cuGraphAddDependencies, change_edges<true>),
      CTRACE_ON_SUCCESS(cuGraphAddDependencies_v2, change_edges<true>),
      CTRACE_ON_SUCCESS(cuGraphRemoveDependencies, change_edges<false>),
      CTRACE_ON_SUCCESS(cuGraphRemoveDependencies_v2, change_edges<false>),
      CTRACE_ON_SUCCESS(cuGraphConditionalHandleCreate, create_conditional_handle),
      CTRACE_ON_SUCCESS(cuUserObjectCreate, create_user_object),
      CTRACE_ON_SUCCESS(cuUserObjectRetain, change_user_object<UserObjectAction::kRetain>),
      CTRACE_ON_SUCCESS(cuGraphRetainUserObject, change_user_object<UserObjectAction::kRetain>),
      CTRACE_ON_SUCCESS(cuUserObjectRelease, change_user_object<UserObjectAction::kRelease>),
      CTRACE_ON_SUCCESS(cuGraphReleaseUserObject, change_user_object<UserObjectAction::kRelease>),
  };
  return kCalls;
}

}  // namespace ctrace::injection
