#include <gmock/gmock.h>

#include "tests/gpu/traced.h"

namespace ctrace::test {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

const Traced& explicit_nodes() { return recorded("explicit-nodes", scene("explicit_nodes")); }

TEST_F(Recorded, ExplicitGraphHasItsNodesAndEdges) {
  const Process& process = explicit_nodes().process;
  const Graph& graph = instantiated(process, 0);
  EXPECT_THAT(types_of(graph), ElementsAre("empty", "allocation", "kernel", "kernel", "kernel", "memset",
                                           "memcpy", "host", "free"));
  EXPECT_THAT(edges_of(graph),
              ElementsAre("0<-", "1<-0", "2<-1", "3<-1", "4<-2,3", "5<-4", "6<-5", "7<-6", "8<-7"));
  EXPECT_EQ(process.built.graphs.size(), 1) << "the driver's hidden graphs are not the user's";
  EXPECT_EQ(process.device.work.size(), 5);
  expect_all_work_tied(process);
  EXPECT_THAT(losses(process), IsEmpty());
}

TEST_F(Recorded, AllocationNodeHasItsPoolAccessSizeAndReturnedAddress) {
  const Traced& run = explicit_nodes();
  const Graph& graph = instantiated(run.process, 0);
  const MemoryLocation device{.type = LocationType{1}, .id = 0};
  const AllocationNode expected{
      .address = run.address("allocated"),
      .bytes = 12345,
      .pool = PoolProperties{.allocation_type = AllocationType{1}, .location = device},
      .access = {{.location = device, .flags = AccessFlags{3}}}};
  EXPECT_EQ(params_of<AllocationNode>(graph, 1), expected);
  EXPECT_EQ(params_of<FreeNode>(graph, 8).address, run.address("allocated"));
}

TEST_F(Recorded, KernelNodeHasItsNameSizesContextAndArguments) {
  const Traced& run = explicit_nodes();
  const auto& kernel = params_of<KernelNode>(instantiated(run.process, 0), 2);
  EXPECT_EQ(run.process.strings.readable(kernel.function),
            "void shapes::measure<double>(shapes::Box, double, char)");
  EXPECT_EQ(kernel.grid, (Dim3{2, 3, 4}));
  EXPECT_EQ(kernel.block, (Dim3{5, 6, 7}));
  EXPECT_EQ(kernel.shared_memory, 48);
  EXPECT_EQ(kernel.context, run.address("context"));
  const std::vector<Bytes> arguments = kernel.arguments.value_or(std::vector<Bytes>());
  ASSERT_THAT(arguments, ElementsAre(testing::_, bytes_like(0.5), bytes_like(char{7})));
  EXPECT_EQ(arguments[0].data.size(), 24);
  EXPECT_THAT(arguments[0].data, testing::StartsWith(bytes_like(run.fact("device") + 16).data +
                                                     bytes_like(std::array{1.F, 2.F, 3.F}).data + "x"));
}

TEST_F(Recorded, RuntimeParamsV2AndDriverExtraBufferDecodeAlike) {
  const Traced& run = explicit_nodes();
  const Graph& graph = instantiated(run.process, 0);
  const auto& runtime = params_of<KernelNode>(graph, 3);
  const auto& driver = params_of<KernelNode>(graph, 4);
  EXPECT_EQ(run.process.strings.raw(run.process.call(graph.nodes[3]->created.correlation)->name),
            "cudaGraphAddNode");
  EXPECT_EQ(run.process.strings.raw(run.process.call(graph.nodes[4]->created.correlation)->name),
            "cuGraphAddKernelNode");
  EXPECT_EQ(run.process.strings.readable(runtime.function), "store(int*, int)");
  EXPECT_EQ(driver.function, runtime.function);
  EXPECT_EQ(runtime.arguments_from, ArgumentSource::kKernelParams);
  EXPECT_EQ(driver.arguments_from, ArgumentSource::kExtra);
  EXPECT_EQ(runtime.arguments, (std::vector{bytes_like(run.fact("device")), bytes_like(41)}));
  EXPECT_EQ(driver.arguments, (std::vector{bytes_like(run.fact("device")), bytes_like(42)}));
  EXPECT_EQ(driver.context, run.address("context"));
}

TEST_F(Recorded, CopyMemsetAndHostNodesHaveTheirParameters) {
  const Traced& run = explicit_nodes();
  const Graph& graph = instantiated(run.process, 0);
  const MemsetNode memset{.destination = run.address("device"),
                          .pitch = 64,
                          .value = 0xabcd,
                          .element_size = 2,
                          .width = 16,
                          .height = 3,
                          .context = run.address("context")};
  const CopyNode copy{.source = {.memory = MemoryType::kDevice, .address = run.address("device")},
                      .destination = {.memory = MemoryType::kHost, .address = run.address("pinned")},
                      .width_bytes = 256,
                      .height = 1,
                      .depth = 1,
                      .context = run.address("context")};
  EXPECT_EQ(params_of<MemsetNode>(graph, 5), memset);
  EXPECT_EQ(params_of<CopyNode>(graph, 6), copy);
  EXPECT_EQ(params_of<HostNode>(graph, 7),
            (HostNode{.function = run.address("on_host"), .user_data = run.address("pinned")}));
}

void expect_captured_graph(const Traced& run) {
  const Graph& graph = instantiated(run.process, 0);
  ASSERT_THAT(types_of(graph), ElementsAre("allocation", "kernel", "memset", "memcpy", "host", "free"));
  EXPECT_THAT(edges_of(graph),
              ElementsAre("0<-", "1<-0", "2<-0", testing::AnyOf("3<-1,2", "3<-2,1"), "4<-3", "5<-4"));
  EXPECT_EQ(params_of<AllocationNode>(graph, 0).address, run.address("scratch"));
  EXPECT_EQ(params_of<AllocationNode>(graph, 0).bytes, 2048);
  EXPECT_EQ(params_of<MemsetNode>(graph, 2).value, 9);
  EXPECT_EQ(params_of<CopyNode>(graph, 3).destination.address, run.address("pinned"));
  EXPECT_EQ(run.fact("result"), 43);
  EXPECT_EQ(run.process.device.work.size(), 3);
  expect_all_work_tied(run.process);
  EXPECT_THAT(losses(run.process), IsEmpty());
}

TEST_F(Recorded, CaptureAcrossTwoStreamsGivesNodesAndEdges) {
  const Traced& run = recorded("captured-nodes", scene("captured_nodes"));
  expect_captured_graph(run);
  EXPECT_EQ(params_of<KernelNode>(instantiated(run.process, 0), 1).arguments,
            (std::vector{bytes_like(run.fact("scratch")), bytes_like(43)}));
  EXPECT_TRUE(instantiated(run.process, 0).destroyed);
}

TEST_F(Recorded, WithoutDriverQueriesOnlyArgumentsAreMissing) {
  const Traced& run = recorded("no-queries", scene("captured_nodes", {"--driver-queries=off"}));
  expect_captured_graph(run);
  EXPECT_FALSE(params_of<KernelNode>(instantiated(run.process, 0), 1).arguments);
}

TEST_F(Recorded, LaunchAttributesKeepTheirValues) {
  const Traced& run = recorded("launch-attributes", scene("launch_attributes"));
  const Graph& graph = instantiated(run.process, 0);
  const auto of = [&](size_t node) { return *params_of<KernelNode>(graph, node).attributes; };
  EXPECT_EQ(of(0).access_policy_window,
            (AccessPolicyWindow{run.address("device"), 1024, 0.5F, AccessProperty{2}, AccessProperty{1}}));
  EXPECT_EQ(of(0).priority, -1);
  EXPECT_EQ(of(0).memory_sync_domain, SyncDomain{1});
  EXPECT_EQ(of(0).memory_sync_domain_map, (SyncDomainMap{2, 3}));
  EXPECT_EQ(of(0).shared_memory_carveout, 25);
  EXPECT_EQ(of(1).cluster_dimension, (Dim3{2, 1, 1}));
  EXPECT_EQ(of(1).cluster_scheduling_policy, ClusterPolicy{2});
  EXPECT_EQ(of(1).programmatic_stream_serialization, true);
  EXPECT_EQ(graph.nodes[1]->dependencies.at(0).type, EdgeType::kProgrammatic);
  EXPECT_EQ(of(2).cooperative, true);
  EXPECT_FALSE(of(2).priority);
  EXPECT_EQ(of(3).programmatic_event, (ProgrammaticEvent{run.address("programmatic"), 0, true}));
  EXPECT_EQ(of(4).launch_completion_event, (CompletionEvent{run.address("completion"), 0}));
  EXPECT_NE(of(5).device_updatable.value_or(DeviceUpdatable()).device_node, Address{});
  expect_all_work_tied(run.process);
}

TEST_F(Recorded, InstantiationsHaveTheirFlagsResultsAndErrorNodes) {
  const Traced& run = recorded("instantiations", scene("instantiations"));
  std::vector<std::string> seen;
  for (const Instantiation& attempt : run.process.built.instantiations) {
    seen.push_back(name_of(attempt.code) + (attempt.result ? " " + name_of(*attempt.result) : ""));
    EXPECT_GT(run.process.call(attempt.moment.correlation)->duration, 0);
  }
  const std::string refused = "CUDA_ERROR_INVALID_VALUE CUDA_GRAPH_INSTANTIATE_";
  ASSERT_THAT(seen,
              ElementsAre("CUDA_SUCCESS CUDA_GRAPH_INSTANTIATE_SUCCESS", refused + "INVALID_STRUCTURE",
                          "CUDA_ERROR_INVALID_VALUE", refused + "NODE_OPERATION_NOT_SUPPORTED",
                          refused + "MULTIPLE_CTXS_NOT_SUPPORTED", refused + "CONDITIONAL_HANDLE_UNUSED",
                          refused + "ERROR", "CUDA_ERROR_INVALID_VALUE"));
  const std::vector<Instantiation>& attempts = run.process.built.instantiations;
  EXPECT_EQ(name_of(attempts[0].flags),
            "CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH|CUDA_GRAPH_INSTANTIATE_FLAG_USE_NODE_PRIORITY");
  EXPECT_EQ(graph_of(attempts[1].error_node), attempts[1].graph);
  EXPECT_EQ(attempts[3].error_node, instantiated(run.process, 3).nodes.at(1)->id);
}

}  // namespace
}  // namespace ctrace::test
