// Programs that each make one mistake, and their twins that do not.
#include <fmt/ranges.h>
#include <gmock/gmock.h>

#include <csignal>

#include "analysis/findings/diagnosis.h"
#include "tests/gpu/traced.h"

namespace ctrace::test {
namespace {

struct Case {
  std::string name;      // a scene, or after "torch_" a function of mistakes.py
  std::string findings;  // the first is about the line that the program marks
  std::string call;
  std::string words;  // a pattern for the first one's message, evidence and help
};

// NOLINTNEXTLINE(readability-identifier-naming): GoogleTest's
void PrintTo(const Case& one, std::ostream* out) { *out << one.name; }

const std::vector<Case> kCases = {
    {"stream_sync", "error capture-broken", "cudaStreamSynchronize",
     "global mode, and held 1 node.*2 later calls"},
    {"watchdog", "error capture-broken", "cudaEventQuery",
     "on thread \"watchdog\".*another thread.*thread-local mode"},
    {"device_sync", "error capture-broken", "cudaDeviceSynchronize",
     "in thread-local mode.*no capture mode allows"},
    {"legacy_stream", "error capture-broken", "cudaMemsetAsync", "instead of the default one"},
    {"executable_destroyed", "error capture-broken", "cudaGraphExecDestroy", "release it before"},
    {"module_unloaded", "error capture-broken", "cuModuleUnload", "release it before"},
    {"launch_into_capture", "error capture-broken", "cudaGraphLaunch", "child graph node"},
    {"ended_elsewhere", "error capture-broken", "cudaStreamEndCapture", "relaxed mode"},
    {"malloc_after_other_error", "error capture-broken", "cudaMalloc", "allocate before the capture"},
    {"bad_launch", "error capture-broken", "cudaLaunchKernel", "4096.*a reason of its own"},
    {"batch_copy", "error call-not-captured", "cudaMemcpyBatchAsync", "went on without its work"},
    {"never_ended", "warning capture-abandoned", "cudaStreamBeginCapture", "never ended.*the last was node"},
    {"thrown_away", "warning capture-abandoned", "cudaStreamBeginCapture", "thrown away"},
    {"unjoined", "error capture-unjoined", "cudaStreamWaitEvent", "nothing waits for its node 1:2"},
    {"work_after_join", "error capture-unjoined", "cudaStreamWaitEvent", "nothing waits for its node 1:2"},
    {"wrong_stream", "warning work-outside-capture", "cudaLaunchKernel", "went to the default stream"},
    {"empty_graph", "error work-outside-capture", "cudaMemsetAsync", "empty graph was launched"},
    {"cycle", "error instantiate-failed", "cudaGraphInstantiate",
     "cycle of 3 nodes.*1:1.*1:2.*1:3.*from 1:3 to 1:1 was added last"},
    {"host_node_in_body", "error instantiate-failed", "cudaGraphInstantiate",
     "conditional node may hold no host node.*in add_host"},
    {"host_node_for_device", "error instantiate-failed", "cudaGraphInstantiate",
     "device launch may hold no host node.*in add_host"},
    {"two_contexts", "error instantiate-failed", "cudaGraphInstantiate",
     "MULTIPLE_CTXS.*has node 1:0.*has node 1:1"},
    {"unused_handle", "error instantiate-failed", "cudaGraphInstantiate", "HANDLE_UNUSED.*in new_handle"},
    {"instantiated_twice", "error instantiate-failed", "cudaGraphInstantiate",
     "only one executable at a time"},
    {"update_adds_node", "warning update-failed", "cudaGraphExecUpdate",
     "TOPOLOGY_CHANGED.*added node [0-9]+:1 .touch.*1 instantiation instead"},
    {"update_changes_type", "warning update-failed", "cudaGraphExecUpdate", "type: memset -> kernel"},
    {"update_changes_copy", "warning update-failed", "cudaGraphExecUpdate",
     "source memory: CU_MEMORYTYPE_DEVICE -> CU_MEMORYTYPE_HOST"},
    {"update_changes_cluster", "error update-ignored", "cudaGraphExecUpdate",
     "cluster size stays 2 where it asked for 4.*inferred"},
    {"rebuilt_each_step", "warning recapture-churn", "cudaStreamBeginCapture",
     "built 20 times, and launched 2.0 times.*grid: 19 -> 20"},
    {"back_to_eager", "warning recapture-churn", "cudaStreamBeginCapture", "eagerly about 20 times"},
    {"graph_per_length", "warning graph-cache-growth", "cudaStreamBeginCapture",
     "24 executables.*grid: 23 -> 24"},
    {"null_executable", "error launch-failed", "cudaGraphLaunch", "handle that is null"},
    {"relaunch_unfreed", "error launch-failed", "cudaGraphLaunch", "not been freed.*allocation 4 KiB"},
    {"freed_then_fault", "error stale-pointer, error gpu-fault", "cudaFree",
     "argument 0.*byte 16 of 256 MiB of device.*fault followed"},
    {"freed_and_reused", "warning stale-pointer", "cudaFree", "belonged to other memory"},
    {"freed_in_struct", "warning stale-pointer", "cudaFree", "argument 0 at byte 8.*weak evidence"},
    {"freed_pinned", "error stale-pointer", "cudaFreeHost", "its source.*pinned memory.*died in that launch"},
    {"freed_to_pool", "error stale-pointer", "cudaFreeAsync", "its destination.*pool memory"},
    {"unmapped", "error stale-pointer, error gpu-fault", "cuMemUnmap", "mapped memory"},
    {"freed_before_set", "error stale-pointer", "cudaFree", "memset"},
    {"freed_graph_memory", "warning stale-pointer", "cudaFreeAsync", "of graph memory"},
    {"copy_from_stack", "warning host-memory-captured", "cudaMemcpyAsync",
     "reads the stack of the main thread"},
    {"copy_from_heap", "warning host-memory-captured", "cudaMemcpyAsync", "reads pageable host memory"},
    {"used_before_allocation", "error memory-node-race", "cudaGraphAddKernelNode",
     "before its memory is allocated"},
    {"used_after_free", "error memory-node-race", "cudaGraphAddKernelNode", "after its memory is freed"},
    {"never_freed", "warning graph-memory-leak", "cudaMallocAsync", "^1 MiB of graph memory"},
    {"last_not_auto_freed", "warning graph-memory-leak", "cudaMallocAsync",
     "^1 MiB of graph memory.*never the last"},
    {"fault_in_replay", "error gpu-fault", "cudaStreamSynchronize",
     "heard of it; in flight: 1 launch[^;]*touch[^;]*; 2 later calls"},
    {"late_fault", "error gpu-fault", "cudaStreamSynchronize", "in flight: 1 launch"},
    {"hang", "warning unfinished-call", "cudaStreamSynchronize",
     "at least [23][.0-9]* s.*no completion seen: 1 launch.*holds a collective"},
    {"crash_in_call", "warning unfinished-call", "cudaGraphAddKernelNode", "died of SIGSEGV"},
    {"torch_item", "error capture-broken", "cudaStreamSynchronize", "In PyTorch .item"},
    {"torch_collected", "error capture-broken", "cudaGraphExecDestroy", "garbage collector"},
    {"torch_wrong_stream", "warning work-outside-capture", "cudaLaunchKernel", "torch.cuda.current_stream"},
    {"torch_freed_input", "error stale-pointer, error gpu-fault", "cudaFree",
     "aten::mul.*aten::ones.*allocator hides frees"},
    {"torch_graph_per_length", "warning graph-cache-growth", "cudaStreamBeginCapture",
     "24 executables.*grid: 92 -> 96"},
    {"torch_raised", "warning capture-abandoned", "cudaStreamBeginCapture", "thrown away.*aten::mul"},
};

const Traced& play(const std::string& name) {
  constexpr std::string_view kTorch = "torch_";
  return recorded("mistakes/" + name, name.starts_with(kTorch)
                                          ? python("tests/gpu/mistakes.py", {name.substr(kTorch.size())})
                                          : scene(name));
}

std::string list_of(const Diagnosis& diagnosis) {
  std::string text;
  for (const Finding& finding : diagnosis.findings)
    text += fmt::format("{}{} {}", text.empty() ? "" : ", ", name_of(finding.severity), finding.id);
  return text;
}

std::string words_of(const Finding& finding) {
  return fmt::format("{}; {}; {}", finding.message, fmt::join(finding.evidence, "; "), finding.help);
}

class RecordedMistake : public Recorded, public testing::WithParamInterface<Case> {};

TEST_P(RecordedMistake, IsFoundAtItsCallThreadAndLine) {
  const Traced& run = play(GetParam().name);
  const Trace trace{{run.process}};
  const Diagnosis diagnosis = diagnose(trace);
  ASSERT_EQ(list_of(diagnosis), GetParam().findings);
  const Finding& finding = diagnosis.findings.front();
  // CUPTI 12.8 does not know CUDA 13's form of this call, and sees only the driver call in it.
  EXPECT_EQ(finding.call == "cuMemcpyBatchAsync" ? "cudaMemcpyBatchAsync" : finding.call, GetParam().call);
  EXPECT_EQ(number(finding.moment().thread), run.fact("thread"));
  EXPECT_EQ(finding.origin().frame.value_or(Frame()).line, run.fact("line"));
  EXPECT_THAT(words_of(finding), testing::ContainsRegex(GetParam().words));
  EXPECT_EQ(diagnosis.other_failures.size(), GetParam().name == "malloc_after_other_error" ? 1 : 0);
}

TEST_P(RecordedMistake, IsNotFoundInItsCorrectedTwin) {
  const Trace trace{{play(GetParam().name + "_fixed").process}};
  const Diagnosis diagnosis = diagnose(trace);
  EXPECT_EQ(list_of(diagnosis), "");
  EXPECT_THAT(diagnosis.obstacles, testing::IsEmpty());
  EXPECT_FALSE(trace.processes.front().launches.empty());
}

INSTANTIATE_TEST_SUITE_P(Recorded, RecordedMistake, testing::ValuesIn(kCases),
                         [](const auto& test) { return test.param.name; });

TEST_F(Recorded, KernelItselfSeesTheClusterSizeThatTheFindingNames) {
  EXPECT_EQ(play("update_changes_cluster").fact("cluster_that_ran"), 2);
  EXPECT_EQ(play("update_changes_cluster_fixed").fact("cluster_that_ran"), 4);
}

TEST_F(Recorded, EveryFindingHasAMistake) {
  for (const std::string_view id : finding_ids())
    EXPECT_TRUE(std::ranges::any_of(kCases, [&](const Case& one) { return one.findings.ends_with(id); }))
        << id;
}

TEST_F(OnGpu, ProgramsThatCrashWhenTracedCrashUntracedToo) {
  for (const char* name : {"freed_pinned", "crash_in_call"})
    EXPECT_EQ(run({.words = scene(name)}).signal, SIGSEGV) << name;
}

}  // namespace
}  // namespace ctrace::test
