// Real Perfetto judges the exports of real recordings.
#include <fmt/format.h>
#include <gmock/gmock.h>

#include <algorithm>

#include "analysis/naming.h"
#include "loading/recordings.h"
#include "tests/support/queries.h"
#include "tests/support/synthetic.h"
#include "viewer-export/export.h"

namespace ctrace::test {
namespace {

using testing::ElementsAre;
using testing::UnorderedElementsAreArray;
using Rows = std::vector<std::string>;

class Perfetto {
 public:
  explicit Perfetto(const std::vector<fs::path>& recordings, const std::string& name = "trace.json",
                    const DetailChoice& detail = {})
      : trace_(load_trace(recordings)), file_(folder_ / name) {
    left_out_ = export_trace(
        {.trace = trace_, .diagnosis = diagnose(trace_), .choice = {.graph = "", .detail = detail}}, file_);
  }

  [[nodiscard]] const Trace& trace() const { return trace_; }
  [[nodiscard]] const std::string& left_out() const { return left_out_; }

  // Every query also checks that the import lost and misplaced nothing.
  [[nodiscard]] Rows query(const std::string& sql) const {
    const Outcome outcome = run(
        {.words = {kSourceFolder / "scripts/perfetto/query", "--check", "--tsv", "--no-header", file_, sql}});
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    return lines_of(outcome.out);
  }

 private:
  TemporaryFolder folder_;
  Trace trace_;
  fs::path file_;
  std::string left_out_;
};

std::string argument(const std::string& slice, const std::string& name) {
  return fmt::format("extract_arg({}.arg_set_id, 'args.{}')", slice, name);
}

const std::string kArrows = " FROM flow JOIN slice a ON a.id = slice_out JOIN slice b ON b.id = slice_in ";

const std::string kCounts =
    "SELECT category || ' ' || count(*) FROM slice GROUP BY category ORDER BY category";

TEST(Perfetto, PeriodHoldsItsStepsWithTheirArrows) {
  const TemporaryFolder folder;
  const fs::path recording = hundred_steps(folder / "a.ctrace");
  for (const char* name : {"a.json", "a.pftrace"}) {
    const Perfetto part({recording}, name, {.from = 10'500'000, .to = 20'500'000});
    EXPECT_THAT(part.query(kCounts), ElementsAre("cuda_runtime 10", "graph_launch 10", "kernel 500"));
    EXPECT_THAT(part.query("SELECT count(*) FROM flow"), ElementsAre("500"));
    EXPECT_EQ(part.left_out(), "");
  }
  EXPECT_THAT(Perfetto({recording}, "a.json", {.from = -2'500'000}).query(kCounts),
              testing::Contains("graph_launch 3"));
}

TEST(Perfetto, KernelsHaveTheirModuleAndPhaseAndStandUnderTheModelsSpans) {
  const Perfetto train({fixture("models/train")});
  EXPECT_THAT(
      train.query(fmt::format("SELECT {} || ' ' || {} FROM slice k WHERE category = 'kernel' AND {} IS "
                              "NOT NULL ORDER BY dur DESC LIMIT 1",
                              argument("k", "module"), argument("k", "phase"), argument("k", "graph id"))),
      ElementsAre("embedding backward"));
  EXPECT_THAT(
      train.query(
          "SELECT DISTINCT a.name FROM slice a JOIN slice b ON a.ts <= b.ts AND b.ts + b.dur <= a.ts + a.dur "
          "WHERE a.category = 'gpu_model' AND b.name = 'layers.2.mlp' ORDER BY 1"),
      ElementsAre("backward", "forward", "layers.2", "layers.2.mlp"));
}

TEST(Perfetto, LimitDropsNodesFirstThenTheOldestAndSaysSo) {
  const TemporaryFolder folder;
  const fs::path recording = hundred_steps(folder / "a.ctrace");
  const Perfetto thinned({recording}, "a.json", {.most_slices = 1000});
  EXPECT_THAT(thinned.query(kCounts),
              testing::IsSupersetOf({"graph_launch 100", "graph_node 50", "kernel 650"}));
  EXPECT_THAT(thinned.query("SELECT count(*) FROM slice WHERE category = 'kernel' AND dur = 1500"),
              ElementsAre("50"));
  EXPECT_NE(thinned.left_out(), "");

  const Perfetto newest({recording}, "a.json", {.most_slices = 200});
  EXPECT_THAT(newest.query("SELECT count(*) <= 200, max(ts) > 100000000 FROM slice"), ElementsAre("1\t1"));
  EXPECT_NE(newest.left_out(), "");
}

TEST(Perfetto, ProtobufHoldsTheSameSlicesArrowsCountersAndArgumentsAsJson) {
  const std::string sql =
      "SELECT ts || ' ' || dur || ' ' || depth || ' ' || category || ' ' || name FROM slice UNION ALL SELECT "
      "a.ts || '>' || b.ts" +
      kArrows +
      "UNION ALL SELECT ts || ' ' || value || ' ' || name FROM counter JOIN counter_track t ON t.id = "
      "track_id UNION ALL "
      "SELECT ts || ' ' || substr(key, instr(key, '.')) || '=' || display_value FROM slice JOIN args USING "
      "(arg_set_id) WHERE key GLOB 'args.*' OR key GLOB 'debug.*'";
  for (const char* name : {"example", "conditionals", "queued", "decode"}) {
    Rows chrome = Perfetto({fixture(name)}).query(sql);
    Rows protobuf = Perfetto({fixture(name)}, "trace.pftrace").query(sql);
    std::ranges::sort(chrome);
    std::ranges::sort(protobuf);
    Rows differences;
    std::ranges::set_symmetric_difference(chrome, protobuf, std::back_inserter(differences));
    EXPECT_THAT(differences, testing::IsEmpty()) << name;
    EXPECT_GT(chrome.size(), 100);
  }
}

TEST(Perfetto, MarksTheNodesOfTheCriticalPath) {
  EXPECT_THAT(Perfetto({fixture("known-times")})
                  .query("SELECT DISTINCT " + argument("slice", "grid[0]") + " FROM slice WHERE " +
                         argument("slice", "critical") + " ORDER BY 1"),
              ElementsAre("1", "2", "7"));
}

TEST(Perfetto, ExampleHasExactlyTheExpectedSlices) {
  const Rows slices = Perfetto({fixture("example")})
                          .query(
                              "SELECT category, name, depth, count(*) FROM slice WHERE category != "
                              "'graph_launch' GROUP BY 1, 2, 3");
  EXPECT_THAT(slices,
              UnorderedElementsAreArray<std::string>({"cuda_runtime\tcudaHostAlloc\t0\t1",
                                                      "cuda_runtime\tcudaGraphCreate\t0\t2",
                                                      "cuda_runtime\tcudaGraphAddMemAllocNode\t0\t1",
                                                      "cuda_runtime\tcudaGraphAddMemsetNode\t0\t1",
                                                      "cuda_runtime\tcudaGraphAddNode\t0\t6",
                                                      "cuda_runtime\tcudaGraphAddMemcpyNode1D\t0\t2",
                                                      "cuda_runtime\tcudaGraphAddMemFreeNode\t0\t1",
                                                      "cuda_runtime\tcudaGraphInstantiate\t0\t1",
                                                      "cuda_runtime\tcudaGraphLaunch\t0\t100",
                                                      "cuda_runtime\tcudaStreamSynchronize\t0\t100",
                                                      "cuda_runtime\tcudaGraphExecDestroy\t0\t1",
                                                      "cuda_runtime\tcudaGraphAddDependencies\t0\t1",
                                                      "cuda_runtime\tcudaGraphInstantiateWithParams\t0\t1",
                                                      "finding\tinstantiate-failed\t1\t1",
                                                      "graph_node\tallocation 768 KiB\t1\t1",
                                                      "graph_node\tmemset 768 KiB\t1\t1",
                                                      "graph_node\tembed\t1\t1",
                                                      "graph_node\tscale\t1\t2",
                                                      "graph_node\tactivate\t1\t2",
                                                      "graph_node\treduce\t1\t1",
                                                      "graph_node\tmemcpy 256 KiB\t1\t2",
                                                      "graph_node\tfree\t1\t1",
                                                      "kernel\tembed\t0\t3",
                                                      "kernel\tscale\t0\t3",
                                                      "kernel\tactivate\t0\t3",
                                                      "kernel\treduce\t0\t3",
                                                      "gpu_memset\tMemset (Unknown)\t0\t3",
                                                      "gpu_memcpy\tMemcpy HtoD (Pinned -> Device)\t0\t3",
                                                      "gpu_memcpy\tMemcpy DtoH (Device -> Pinned)\t0\t3"}));
}

TEST(Perfetto, ExampleHasExactlyTheExpectedArrows) {
  const auto end = [](const std::string& slice) {
    return fmt::format("coalesce({} & 255, {}.category)", argument(slice, "graph node id"), slice);
  };
  const Rows arrows = Perfetto({fixture("example")})
                          .query(fmt::format("SELECT {}, {}, {} = {}, count(*)", end("a"), end("b"),
                                             argument("a", "correlation"), argument("b", "correlation")) +
                                 kArrows + "GROUP BY 1, 2, 3");
  EXPECT_THAT(arrows,
              ElementsAre("1\t2\t1\t3", "1\t3\t1\t3", "1\t5\t1\t3", "2\t6\t1\t3", "3\t4\t1\t3", "4\t6\t1\t3",
                          "5\t6\t1\t3", "6\t7\t1\t3", "cuda_runtime\tgraph_launch\t1\t100"));
}

TEST(Perfetto, RefusedInstantiationAndAllocationShowTheirDetails) {
  const Perfetto perfetto({fixture("example")});
  EXPECT_THAT(perfetto.query(fmt::format(
                  "SELECT {}, {}, {} FROM slice s WHERE name = 'cudaGraphInstantiateWithParams'",
                  argument("s", "result"), argument("s", "instantiate result"), argument("s", "error node"))),
              ElementsAre("cudaErrorInvalidValue\tCUDA_GRAPH_INSTANTIATE_INVALID_STRUCTURE\t4:0"));
  EXPECT_THAT(perfetto.query(fmt::format("SELECT {}, {} FROM slice s WHERE name GLOB 'allocation*'",
                                         argument("s", "bytes"), argument("s", "pool.location.type"))),
              ElementsAre("786432\tCU_MEM_LOCATION_TYPE_DEVICE"));
}

TEST(Perfetto, EagerWorkHasAnArrowFromItsCall) {
  EXPECT_THAT(Perfetto({fixture("eager")}, "trace.json.gz")
                  .query("SELECT a.name, b.category" + kArrows + "ORDER BY a.ts"),
              ElementsAre("cudaLaunchKernel\tkernel", "cudaMemsetAsync\tgpu_memset", "cudaMemcpy\tgpu_memcpy",
                          "cudaLaunchKernel\tkernel"));
}

TEST(Perfetto, RangesStandOnTheirThreadAndOverTheirWork) {
  const Perfetto perfetto({fixture("ranges")});
  EXPECT_THAT(
      perfetto.query(
          "SELECT name FROM slice WHERE category = 'gpu_user_annotation' ORDER BY ts, dur DESC, name"),
      ElementsAre("build", "left", "right", "build", "step", "up", "down"));
  EXPECT_THAT(perfetto.query("SELECT p.name FROM slice s JOIN slice p ON s.parent_id = p.id WHERE s.name = "
                             "'cudaLaunchKernel' ORDER BY s.ts"),
              ElementsAre("left", "right", "up", "down"));
}

TEST(Perfetto, KilledRunIsMarkedCutShort) {
  EXPECT_THAT(Perfetto({fixture("killed")})
                  .query("SELECT name FROM process WHERE name GLOB '*cut short*' UNION ALL SELECT name FROM "
                         "slice WHERE category = 'cupti_trace'"),
              ElementsAre("scenes (cut short)", "recording cut short"));
}

TEST(Perfetto, AllRecordingsTogetherKeepEveryGpuSliceToTheNanosecond) {
  std::vector<fs::path> recordings;
  for (const auto& entry : fs::directory_iterator(kSourceFolder / "tests/recordings")) {
    if (entry.path().extension() == ".ctrace") recordings.push_back(entry);
  }
  const Perfetto perfetto(recordings);
  Rows expected;
  for (const Process& process : perfetto.trace().processes) {
    for (const Work& work : process.device.work)
      expected.push_back(fmt::format("{}\t{}\t0", work_label(process, work), work.duration));
    for (const Launch& launch : process.device.launches) {
      if (launch.timing != Timing::kNothing)
        expected.push_back(fmt::format(
            "{}\t{}\t0", graph_label(process, process.built.executables.at(launch.executable).graph),
            launch.duration));
    }
  }
  Rows found = perfetto.query(
      "SELECT name, dur, depth FROM slice WHERE category IN ('kernel', 'gpu_memcpy', 'gpu_memset', "
      "'graph_launch')");
  std::ranges::sort(expected);
  std::ranges::sort(found);
  EXPECT_GT(found.size(), 2000);
  EXPECT_TRUE(found == expected);
}

}  // namespace
}  // namespace ctrace::test
