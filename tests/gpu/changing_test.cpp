// Executables over time, nesting, memory and contexts.
#include <gmock/gmock.h>

#include <algorithm>

#include "analysis/naming.h"
#include "tests/gpu/traced.h"

namespace ctrace::test {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

const Process& whole_and_tied(const Traced& run) {
  expect_all_work_tied(run.process);
  EXPECT_THAT(losses(run.process), IsEmpty());
  return run.process;
}

// "PATH=GRID" for each kernel of a launch, in the order in which they ran.
std::string kernels_of(const Process& process, size_t launch) {
  std::string text;
  for (const Work& work : process.work_of(process.device.launches.at(launch))) {
    const Executable& executable = process.built.executables.at(work.executable());
    const auto* kernel = executable.state_at(work.slot, process.device.launches[launch].moment.sequence)
                             .node->as<KernelNode>();
    text += (text.empty() ? "" : " ") + executable.layout.path_of(work.slot) +
            (kernel == nullptr ? "" : "=" + std::to_string(kernel->grid.x));
  }
  return text;
}

TEST_F(Recorded, WorkInChildGraphsIsTiedToTheUsersNodeAndItsPlace) {
  const Process& process =
      whole_and_tied(recorded("children", scene("child_graphs", {"--graph-trace=node"})));
  EXPECT_EQ(kernels_of(process, 0), "0/0=20 0/1/0=10 0/1/1=11 1/0=10 1/1=11 3=30");
  EXPECT_EQ(kernels_of(process, 1), "0/0=20 0/1/0=10 0/1/1=11 1/0=12 1/1=13 3=30");
  const Layout& layout = process.built.executables.begin()->second.layout;
  const NodeId users = process.built.graphs.begin()->second.nodes.at(0)->id;
  EXPECT_EQ(layout.slots[process.device.work.at(1).slot].node->made_as, users);
  EXPECT_EQ(layout.slots[process.device.work.at(3).slot].node->made_as, users);
}

TEST_F(Recorded, WorkInConditionalBodiesIsTiedToItsNodeAndLaunch) {
  const Process& process =
      whole_and_tied(recorded("conditionals", scene("conditionals", {"--graph-trace=node"})));
  const auto loop = [](int iterations) {
    std::string text = "0=1 ";
    for (int i = 0; i < iterations; ++i) text += "1.0/0=40 1.0/1 1.0/2=1 ";
    return text + "2=1 3=1 ";
  };
  EXPECT_EQ(kernels_of(process, 0), loop(3) + "4.0/0=50 5.0/0=60 6=70");
  EXPECT_EQ(kernels_of(process, 1), loop(0) + "4.2/0=52 5.1/0=61 6=70");
  EXPECT_EQ(kernels_of(process, 2), loop(5) + "5.0/0=60 6=70");
  for (const Work& work : process.device.work)
    EXPECT_EQ(work.certainty == Certainty::kInferred, work.correlation == Correlation{});
}

TEST_F(Recorded, UpdatedBodyShowsTheKernelThatRan) {
  const Traced& run = recorded("updated-body", scene("updated_body", {"--graph-trace=node"}));
  EXPECT_EQ(run.fact("blocks"), 20);
  EXPECT_EQ(kernels_of(whole_and_tied(run), 1), "0.0/0=20");
}

TEST_F(Recorded, LoopIsTimedWholeFirstAndSampledOnlyIfShort) {
  const Process& process = whole_and_tied(recorded("loops", scene("short_and_long_loops")));
  EXPECT_THAT(sampled_launches(process), ElementsAre(1));
  EXPECT_EQ(process.device.work.size(), 11);
}

// CUPTI hangs or crashes here, or loses nodes' ids, unless the gate makes one thread wait for the other.
TEST_F(OnGpu, ConditionalsAreLaunchedWhileAnotherThreadMakesAndDestroysMore) {
  for (const char* option : {"--sample-every=2", "--graph-trace=node"}) {
    SCOPED_TRACE(option);
    const Traced run = trace_now(scene("conditionals_on_two_threads", {option, "timeout", "60"}));
    EXPECT_EQ(run.process.device.launches.size(), run.fact("launches"));
    EXPECT_THAT(run.process.device.work, testing::Not(testing::IsEmpty()));
    EXPECT_EQ(std::ranges::count(run.process.device.work, false, &Work::replayed), 0);
  }
}

TEST_F(Recorded, GraphsLaunchedFromTheDeviceStandUnderTheirLauncher) {
  const Process& process = whole_and_tied(recorded("device-launches", scene("device_launches")));
  std::vector<std::string> seen;
  for (const Launch& launch : process.device.launches) {
    if (!launch.from_device) continue;
    seen.push_back(name_of(*launch.from_device) + " by " + std::to_string(launch.launcher));
    EXPECT_EQ(launch.executable, process.built.instantiations.at(0).executable);
    EXPECT_GE(launch.duration, 30'000);
  }
  EXPECT_THAT(seen, ElementsAre("fire and forget by 0", "fire and forget by 1", "fire and forget by 2",
                                "tail by 3", "tail by 4", "tail by 5"));
}

TEST_F(Recorded, EachLaunchHasTheParametersInForceAtThatLaunch) {
  const Traced& run = recorded("executable-changes", scene("executable_changes", {"--graph-trace=node"}));
  const Process& process = whole_and_tied(run);
  EXPECT_EQ(kernels_of(process, 0) + ", " + kernels_of(process, 1) + ", " + kernels_of(process, 2) + ", " +
                kernels_of(process, 3),
            "0=1 1 2, 0=2 1 2, 1 2, 0=2 1 2");
  const Executable& executable = process.built.executables.begin()->second;
  const auto at = [&](size_t launch, uint32_t slot) {
    return *executable.state_at(slot, process.device.launches.at(launch).moment.sequence).node->params;
  };
  EXPECT_EQ(std::get<MemsetNode>(at(0, 1)).value, 1);
  EXPECT_EQ(std::get<MemsetNode>(at(1, 1)).value, 2);
  EXPECT_EQ(std::get<CopyNode>(at(1, 2)).width_bytes, 128);
  EXPECT_EQ(std::get<HostNode>(at(1, 3)).user_data, run.address("device"));
  EXPECT_EQ(std::get<EventRecordNode>(at(1, 4)).event, run.address("second_event"));
  EXPECT_EQ(std::get<EventWaitNode>(at(1, 5)).event, run.address("second_event"));
  EXPECT_EQ(std::get<BatchMemoryNode>(at(1, 6)).operations.at(0).value, 6);
  EXPECT_EQ(params_of<MemsetNode>(instantiated(process, 0), 1).value, 1) << "the graph itself is unchanged";
}

TEST_F(Recorded, UpdatesPairNodesAsTheDriverDoesAndHaveTheirResults) {
  const Process& process = whole_and_tied(recorded("updates", scene("updates", {"--graph-trace=node"})));
  std::vector<std::string> results;
  results.reserve(process.built.updates.size());
  for (const Update& update : process.built.updates)
    results.push_back(name_of(update.result.value_or(UpdateResult{99})));
  EXPECT_THAT(results,
              ElementsAre("CU_GRAPH_EXEC_UPDATE_SUCCESS", "CU_GRAPH_EXEC_UPDATE_ERROR_TOPOLOGY_CHANGED",
                          "CU_GRAPH_EXEC_UPDATE_ERROR_NODE_TYPE_CHANGED", "CU_GRAPH_EXEC_UPDATE_SUCCESS"));
  EXPECT_EQ(index_of(process.built.updates.at(2).error_node), 2);
  EXPECT_THAT(kernels_of(process, 1), testing::AnyOf("0=11 1=12 2=13", "1=12 0=11 2=13"));
}

TEST_F(Recorded, ReusedHandleIsANewExecutable) {
  const Traced& run = recorded("updates", scene("updates", {"--graph-trace=node"}));
  EXPECT_GT(run.fact("reused_handles"), 0);
  for (size_t i = 0; i < 20; ++i) EXPECT_EQ(kernels_of(run.process, 4 + i), "0=" + std::to_string(40 + i));
}

TEST_F(Recorded, PointerArgumentsLieInAllocationsOfEveryKind) {
  const Process& process = whole_and_tied(recorded("memory", scene("memory_kinds")));
  const Node& node = *instantiated(process, 0).nodes.at(1);
  std::vector<std::string> places;
  for (const PointerField& pointer : pointers_in(*node.params)) {
    const Allocation* allocation = process.memory.allocations.find(pointer.address, node.created.sequence);
    ASSERT_NE(allocation, nullptr) << pointer.label();
    places.push_back(place_in(*allocation, pointer.address) + " of " + std::to_string(allocation->bytes));
    EXPECT_EQ(allocation->freed.has_value(), allocation->kind != MemoryKind::kGraph);
  }
  EXPECT_THAT(places, ElementsAre("device allocation 1 + 1 of 1000", "pinned allocation 2 + 2 of 2000",
                                  "registered allocation 3 + 3 of 3000", "managed allocation 4 + 4 of 4000",
                                  "pool allocation 5 + 5 of 5000", "mapped allocation 6 + 6 of 2097152",
                                  "graph allocation 7 + 7 of 7000"));
  ASSERT_EQ(process.memory.graph_memory.size(), 2);
  EXPECT_EQ(process.memory.graph_memory[0].until, process.device.launches[1].start);
  EXPECT_EQ(process.strings.raw(
                process.call(process.memory.graph_memory[1].released.value_or(Moment()).correlation)->name),
            "cudaFree");
}

TEST_F(Recorded, GraphsRunInSeveralContextsAGreenOneAndAfterAReset) {
  const Traced& run = recorded("contexts", scene("contexts"));
  const Process& process = whole_and_tied(run);
  EXPECT_THAT(sampled_launches(process), ElementsAre(0, 3, 6, 9));
  for (size_t i = 0; const char* name : {"primary", "second", "green", "after_reset"}) {
    EXPECT_EQ(params_of<KernelNode>(instantiated(process, i++), 0).context, run.address(name)) << name;
  }
  EXPECT_TRUE(process.memory.allocations.all().at(0).freed) << "the reset frees it";
}

TEST_F(Recorded, CopyBetweenContextsIsCapturedOnlyByItsAddresses) {
  const Traced& run = recorded("peer-copies", scene("peer_copies"));
  const auto& copy = params_of<CopyNode>(instantiated(whole_and_tied(run), 0), 0);
  EXPECT_EQ(copy.source.address, run.address("source"));
  EXPECT_EQ(copy.destination.address, run.address("destination"));
  EXPECT_EQ(copy.width_bytes, 128);
  EXPECT_THAT(failures(run.process),
              testing::IsSupersetOf({"cuMemcpyPeerAsync: CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED",
                                     "cuMemcpy3DPeerAsync: CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED"}));
}

TEST_F(Recorded, CaptureCrossesThreadsAndItsGraphHoldsAUserObject) {
  const Traced& run = recorded("across-threads", scene("capture_across_threads"));
  const Process& process = whole_and_tied(run);
  const Graph& graph = instantiated(process, 0);
  EXPECT_THAT(edges_of(graph), ElementsAre("0<-", "1<-0", testing::AnyOf("2<-1", "2<-0,1", "2<-1,0")));
  EXPECT_NE(graph.nodes[0]->created.thread, graph.nodes[1]->created.thread);
  EXPECT_EQ(process.built.captures.at(0).mode, CaptureMode::kRelaxed);
  EXPECT_TRUE(process.built.captures[0].ended);
  int64_t references = 0;
  for (const Change& change : process.host.changes) {
    const auto* changed = std::get_if<record::UserObjectChanged>(&change.record);
    if (changed != nullptr && changed->graph == graph.id && changed->object == run.address("object"))
      references += (changed->action == UserObjectAction::kRelease ? -1 : 1) * int64_t{changed->count};
  }
  EXPECT_EQ(references, 2);
}

}  // namespace
}  // namespace ctrace::test
