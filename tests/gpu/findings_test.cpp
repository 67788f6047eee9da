// Programs that each make one mistake, and their corrected versions.
#include <fmt/ranges.h>
#include <gmock/gmock.h>

#include <csignal>
#include <regex>

#include "analysis/findings/diagnosis.h"
#include "report/findings.h"
#include "tests/gpu/traced.h"
#include "tests/support/expected.h"

namespace ctrace::test {
namespace {

struct Case {
  std::string name;      // a scene, or after "torch_" a function of mistakes.py
  std::string findings;  // the first is about the line that the program marks
  std::string call;
  std::string values{};  // a pattern for the figures and names in its message and evidence that every run has
};

// NOLINTNEXTLINE(readability-identifier-naming): GoogleTest's
void PrintTo(const Case& one, std::ostream* out) { *out << one.name; }

const std::vector<Case> kCases = {
    {"stream_sync", "error capture-broken", "cudaStreamSynchronize", " global .* 1 [^;]*; 2 "},
    {"watchdog", "error capture-broken", "cudaEventQuery", "\"watchdog\""},
    {"device_sync", "error capture-broken", "cudaDeviceSynchronize", " thread-local "},
    {"legacy_stream", "error capture-broken", "cudaMemsetAsync"},
    {"executable_destroyed", "error capture-broken", "cudaGraphExecDestroy"},
    {"module_unloaded", "error capture-broken", "cuModuleUnload"},
    {"launch_into_capture", "error capture-broken", "cudaGraphLaunch"},
    {"ended_elsewhere", "error capture-broken", "cudaStreamEndCapture"},
    {"malloc_after_other_error", "error capture-broken", "cudaMalloc"},
    {"bad_launch", "error capture-broken", "cudaLaunchKernel", "4096"},
    {"batch_copy", "error call-not-captured", "cudaMemcpyBatchAsync"},
    {"never_ended", "warning capture-abandoned", "cudaStreamBeginCapture", " node 0 of graph 1 "},
    {"thrown_away", "warning capture-abandoned", "cudaStreamBeginCapture"},
    {"unjoined", "error capture-unjoined", "cudaStreamWaitEvent", "; [^;]* node 2 of graph 1 "},
    {"work_after_join", "error capture-unjoined", "cudaStreamWaitEvent", "; [^;]* node 2 of graph 1 "},
    {"wrong_stream", "warning work-outside-capture", "cudaLaunchKernel"},
    {"empty_graph", "error work-outside-capture", "cudaMemsetAsync"},
    {"cycle", "error instantiate-failed", "cudaGraphInstantiate",
     " 3 .*node 1 of graph 1.*node 2 of graph 1.*node 3 of graph 1.*from node 3 of graph 1 to node 1 of "
     "graph 1"},
    {"host_node_in_body", "error instantiate-failed", "cudaGraphInstantiate", "add_host"},
    {"host_node_for_device", "error instantiate-failed", "cudaGraphInstantiate", "add_host"},
    {"two_contexts", "error instantiate-failed", "cudaGraphInstantiate",
     "MULTIPLE_CTXS.* node 0 of graph 1 .* node 1 of graph 1 "},
    {"unused_handle", "error instantiate-failed", "cudaGraphInstantiate", "HANDLE_UNUSED.*new_handle"},
    {"instantiated_twice", "error instantiate-failed", "cudaGraphInstantiate"},
    {"update_adds_node", "warning update-failed", "cudaGraphExecUpdate",
     "TOPOLOGY_CHANGED.*node 1 of graph [0-9]+ .touch.* 1 instantiation"},
    {"update_changes_type", "warning update-failed", "cudaGraphExecUpdate", "memset -> kernel"},
    {"update_changes_copy", "warning update-failed", "cudaGraphExecUpdate",
     "CU_MEMORYTYPE_DEVICE -> CU_MEMORYTYPE_HOST"},
    {"update_changes_cluster", "error update-ignored", "cudaGraphExecUpdate", "^[^;]* 2 [^;]* 4"},
    {"rebuilt_each_step", "warning recapture-churn", "cudaStreamBeginCapture", " 20 .* 2.0 .*19 -> 20"},
    {"back_to_eager", "warning recapture-churn", "cudaStreamBeginCapture", "^[^;]* 20 "},
    {"graph_per_length", "warning graph-cache-growth", "cudaStreamBeginCapture", "^24 .*23 -> 24"},
    {"null_executable", "error launch-failed", "cudaGraphLaunch"},
    {"relaunch_unfreed", "error launch-failed", "cudaGraphLaunch", "4 KiB"},
    {"freed_then_fault", "error stale-pointer, error gpu-fault", "cudaFree", " 16 [^;]*256 MiB"},
    {"freed_and_reused", "warning stale-pointer", "cudaFree", "device_ints.*device_ints"},
    {"freed_in_struct", "warning stale-pointer", "cudaFree", " 0 [^;]* 8;"},
    {"freed_pinned", "error stale-pointer", "cudaFreeHost", "source.*pinned"},
    {"freed_to_pool", "error stale-pointer", "cudaFreeAsync", "destination.*4 KiB[^;,]*pool"},
    {"unmapped", "error stale-pointer, error gpu-fault", "cuMemUnmap", "MiB[^;,]*mapped"},
    {"freed_before_set", "error stale-pointer", "cudaFree", "memset"},
    {"freed_graph_memory", "warning stale-pointer", "cudaFreeAsync", "4 KiB[^;,]*graph"},
    {"copy_from_stack", "warning host-memory-captured", "cudaMemcpyAsync", "returned"},
    {"copy_from_heap", "warning host-memory-captured", "cudaMemcpyAsync", "freed at memory_mistakes"},
    {"used_before_allocation", "error memory-node-race", "cudaGraphAddKernelNode"},
    {"used_after_free", "error memory-node-race", "cudaGraphAddKernelNode"},
    {"never_freed", "warning graph-memory-leak", "cudaMallocAsync", "^1 MiB"},
    {"last_not_auto_freed", "warning graph-memory-leak", "cudaMallocAsync", "^1 MiB"},
    {"fault_in_replay", "error gpu-fault", "cudaStreamSynchronize",
     "; [^;]* 1 launch [^;]*touch[^;]*; [^;]*store[^;]*; [^;]*replay 1 [^;]*; 2 "},
    {"late_fault", "error gpu-fault", "cudaStreamSynchronize", "; [^;]* 1 [^;]*spin"},
    {"hang", "error unfinished-call", "cudaStreamSynchronize", " [23][.0-9]* s.* 1 [^;]*nccl.*nccl"},
    {"crash_in_call", "error unfinished-call", "cudaGraphAddKernelNode", "SIGSEGV"},
    {"timed_captured_event", "error graph-call-failed", "cudaEventRecordWithFlags",
     "^cudaEventElapsedTime .*External"},
    {"awaited_earlier_event", "error capture-broken", "cudaStreamWaitEvent",
     "outside the capture at call_mistakes"},
    {"cloned_allocation", "error graph-call-failed", "cudaMallocAsync", "^cudaGraphClone .*allocation"},
    {"nested_allocation", "error graph-call-failed", "cudaMallocAsync",
     "^cudaGraphAddChildGraphNode .*allocation"},
    {"ended_on_another_stream", "error graph-call-failed", "cudaStreamEndCapture",
     "capture 1 .begun at mistake.cuh"},
    {"begun_twice", "error graph-call-failed", "cudaStreamBeginCapture",
     "already.*capture 1 .begun at mistake.cuh"},
    {"node_of_another_graph", "error graph-call-failed", "cudaGraphExecKernelNodeSetParams",
     " node 0 of graph 2 .*not in the executable"},
    {"launched_after_module", "error code-unloaded", "cuModuleUnload", "idle"},
    {"launched_after_library", "error code-unloaded", "cuLibraryUnload", "idle"},
    {"frozen_time", "warning frozen-argument", "cudaLaunchKernel",
     "warm-up .0.25, 0.5, 0.75., but is fixed at 1 in.*argument 2"},
    {"instantiated_each_step", "warning graph-cache-growth", "cudaGraphInstantiate", "^150 "},
    {"never_launched", "warning no-graph-launched", "cudaStreamBeginCapture", "1 node"},
    {"torch_resized", "error stale-pointer", "free",
     "16 MiB, allocated at.*aten::mul. writes.*aten::sum. reads.*another tensor"},
    {"torch_rebound_in_capture", "error stale-pointer", "free", "4 KiB.*aten::mul. reads"},
    {"torch_weight_replaced", "error stale-pointer", "free", "16 KiB.*aten::linear"},
    {"torch_autocast_cache", "error stale-pointer", "free", "8 KiB.*aten::linear"},
    {"torch_momentum_dropped", "error stale-pointer", "free", "multi_tensor_apply"},
    {"torch_cupy_rebound", "error stale-pointer", "free", "array was 8 KiB, allocated at.*another array"},
    {"torch_cupy_temporary", "error stale-pointer", "free", "array was 8 KiB, allocated at.*another array"},
    {"torch_frozen_learning_rate", "error frozen-argument", "cudaLaunchKernel", "lr changed to 0.25.* 0.5 "},
    {"torch_frozen_temperature", "warning frozen-argument", "cudaLaunchKernel",
     "warm-up .1, 0.8, 0.6., but is fixed at 0.4 "},
    {"torch_cublas_first_use", "error capture-broken", "cudaFree",
     "cuBLAS made that call while initialising"},
    {"torch_triton_first_use", "error capture-broken", "cudaDeviceSynchronize", "Triton made that call"},
    {"torch_backward_on_default_stream", "error capture-broken", "cudaStreamWaitEvent",
     "backward pass of mistakes.py.*warm-up on the default stream"},
    {"torch_parameter_moves", "warning graph-cache-growth", "cudaStreamBeginCapture",
     "tensor allocated at mistakes.py.*only addresses"},
    {"torch_input_mutated", "warning no-graph-launched", "torch.compile", "mutated inputs"},
    {"torch_item", "error capture-broken", "cudaStreamSynchronize"},
    {"torch_collected", "error capture-broken", "cudaGraphExecDestroy", "garbage collector made"},
    {"torch_wrong_stream", "warning work-outside-capture", "cudaLaunchKernel"},
    {"torch_freed_input", "error stale-pointer, error gpu-fault", "free",
     "64 MiB, allocated at mistakes.py.*aten::mul. reads"},
    {"torch_graph_per_length", "warning graph-cache-growth", "cudaStreamBeginCapture", "^24 .*92 -> 96"},
    {"torch_raised", "warning capture-abandoned", "cudaStreamBeginCapture", "aten::mul"},
};

std::vector<std::string> command_for(const std::string& name) {
  constexpr std::string_view kTorch = "torch_";
  return name.starts_with(kTorch) ? python("tests/gpu/mistakes.py", {name.substr(kTorch.size())})
                                  : scene(name);
}

const Traced& play(const std::string& name) { return recorded("mistakes/" + name, command_for(name)); }

std::string list_of(const Diagnosis& diagnosis) {
  std::string text;
  for (const Finding& finding : diagnosis.findings)
    text += fmt::format("{}{} {}", text.empty() ? "" : ", ", name_of(finding.severity), finding.id);
  return text;
}

std::string facts_of(const Finding& finding) {
  return fmt::format("{}; {};", finding.message, fmt::join(finding.evidence, "; "));
}

// Which form of its message a finding has, whatever the call, the ids, the times and the source lines.
std::string form_of(const Finding& finding) {
  return std::regex_replace(finding.message,
                            std::regex(finding.call + R"(|\([^)]*\)|0x\w+|[0-9.]+( [mun]?s\b)?)"), "_");
}

// A fresh run has other addresses and times, so it is compared with the stored one, whose whole text is
// known.
void expect_like_the_stored_one(const std::string& name, const Finding& fresh) {
  const fs::path recording = fixture("mistakes/" + name);
  if (!fs::exists(recording)) return;  // a new mistake, which is being recorded for the first time
  const Trace trace = load(recording);
  const Finding stored = diagnose(trace).findings.at(0);
  EXPECT_EQ(form_of(fresh), form_of(stored));
  const std::regex line_number(R"(\.py:\d+)");
  EXPECT_EQ(std::regex_replace(fresh.help, line_number, ""),
            std::regex_replace(stored.help, line_number, ""));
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
  EXPECT_EQ(number(finding.moment().thread) == run.fact("thread"), !contains(GetParam().name, "backward"));
  EXPECT_EQ(finding.origin().frame.value_or(Frame()).line, run.fact("line"));
  if (!GetParam().values.empty()) {
    EXPECT_THAT(facts_of(finding), testing::ContainsRegex(GetParam().values));
  }
  if (wants_gpu()) {
    expect_like_the_stored_one(GetParam().name, finding);
  } else {
    expect_text("findings: " + GetParam().name,
                findings_text(diagnosis, /*coloured=*/false, diagnosis.findings.size()));
  }
  EXPECT_EQ(diagnosis.other_failures.size(), GetParam().name == "malloc_after_other_error" ? 1 : 0);
}

TEST_P(RecordedMistake, IsNotFoundInItsCorrectedVersion) {
  const Trace trace{{play(GetParam().name + "_fixed").process}};
  const Diagnosis diagnosis = diagnose(trace);
  EXPECT_EQ(list_of(diagnosis), "");
  EXPECT_THAT(diagnosis.obstacles, testing::IsEmpty());
  EXPECT_FALSE(trace.processes.front().device.launches.empty());
}

class MistakeUnderLight : public OnGpu, public testing::WithParamInterface<Case> {};

// back_to_eager needs the names of eager kernels, which the light engine does not record.
TEST_P(MistakeUnderLight, IsFoundAtTheSameLine) {
  const std::string& name = GetParam().name;
  if (name == "back_to_eager") GTEST_SKIP() << "needs CUPTI";
  std::vector<std::string> command = command_for(name);
  command.insert(command.begin(), "--engine=light");
  const Traced run = trace_now(command);
  const Trace trace{{run.process}};
  const Diagnosis diagnosis = diagnose(trace);
  ASSERT_EQ(list_of(diagnosis), GetParam().findings);
  EXPECT_EQ(diagnosis.findings.front().origin().frame.value_or(Frame()).line, run.fact("line"));
}

INSTANTIATE_TEST_SUITE_P(Light, MistakeUnderLight, testing::ValuesIn(kCases),
                         [](const auto& test) { return test.param.name; });

INSTANTIATE_TEST_SUITE_P(Recorded, RecordedMistake, testing::ValuesIn(kCases),
                         [](const auto& test) { return test.param.name; });

class RecordedHealthy : public Recorded,
                        public testing::WithParamInterface<std::pair<const char*, const char*>> {};

TEST_P(RecordedHealthy, ProgramHasNoFinding) {
  const auto [name, settings] = GetParam();
  std::vector<std::string> command = python("tests/gpu/healthy.py");
  command.insert(command.begin(), {"env", std::string("PYTORCH_CUDA_ALLOC_CONF=") + settings});
  const Trace trace{{recorded(std::string("healthy/") + name, command).process}};
  const Diagnosis diagnosis = diagnose(trace);
  EXPECT_EQ(findings_text(diagnosis, /*coloured=*/false, diagnosis.findings.size()), "");
  EXPECT_THAT(diagnosis.obstacles, testing::IsEmpty());
  EXPECT_GT(diagnosis.launches, 300);
}

INSTANTIATE_TEST_SUITE_P(Recorded, RecordedHealthy,
                         testing::Values(std::pair("native", "backend:native"),
                                         std::pair("expandable", "expandable_segments:True"),
                                         std::pair("async", "backend:cudaMallocAsync")),
                         [](const auto& test) { return test.param.first; });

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
