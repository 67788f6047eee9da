#include <gmock/gmock.h>

#include <algorithm>
#include <set>

#include "analysis/gpu_ranges.h"
#include "analysis/graph_selection.h"
#include "analysis/naming.h"
#include "tests/gpu/traced.h"

namespace ctrace::test {
namespace {

using testing::ElementsAre;
using testing::StartsWith;

TEST_F(Recorded, EachNodeHasTheLineOfItsLaunchOrAddCall) {
  const Traced& run = recorded("source-lines", scene("source_lines"));
  const Graph& graph = instantiated(run.process, 0);
  ASSERT_EQ(graph.nodes.size(), 5);
  for (size_t i = 0; i < graph.nodes.size(); ++i) {
    EXPECT_THAT(run.process.origin(graph.nodes[i]->created.origin).text,
                StartsWith("origins.cu:" + std::to_string(run.fact("line_" + std::to_string(i))) + " in "));
  }
  EXPECT_THAT(run.process.origin(graph.nodes[3]->created.origin).text,
              testing::EndsWith("in inlined_launch"));
  const Frame frame = run.process.origin(graph.nodes[1]->created.origin).frame.value_or(Frame());
  EXPECT_EQ(run.process.source.stacks.source_lines.at({frame.file, frame.line}),
            "typed<<<1, 1, 0, stream>>>(1.5);");
  EXPECT_THAT(run.process.origin(run.process.host.failures.at(0).moment.origin).text,
              StartsWith("origins.cu:" + std::to_string(run.fact("failing_line")) + " in "));
}

TEST_F(OnGpu, OriginsCanBeSwitchedOff) {
  const Process process = trace_now(scene("ranges", {"--origins=none"})).process;
  EXPECT_TRUE(process.source.origins.empty() && process.host.annotations.empty());
  EXPECT_EQ(process.device.launches.size(), 2);
}

const Process& ranges() { return recorded("ranges", scene("ranges", {"--graph-trace=node"})).process; }

TEST_F(Recorded, OneKernelUnderTwoRangesShowsEachAfterACloneAndAnUpdate) {
  std::vector<std::string> seen;
  for (const GpuRange& range : gpu_ranges(ranges())) {
    const auto covered = std::ranges::count_if(ranges().device.work, [&](const Work& work) {
      return work.start >= range.start && work.end() <= range.end;
    });
    seen.push_back(*range.name + " " + std::to_string(range.depth) + " " + std::to_string(covered));
  }
  EXPECT_THAT(
      seen, ElementsAre("step 0 2", "build 0 2", "left 1 1", "right 1 1", "build 0 2", "up 1 1", "down 1 1"));
}

TEST_F(Recorded, EveryFormOfNvtxTextAndNameArrives) {
  std::set<std::string> seen;
  for (const record::Annotation& annotation : ranges().host.annotations)
    seen.insert(annotation.domain + ":" + annotation.text);
  EXPECT_THAT(seen, testing::IsSupersetOf(
                        {"server:step", ":request \u2603", ":done \"</script>\x1b\xff", ":never popped"}));
  EXPECT_EQ(ranges().host.threads.at(ThreadId{ranges().identity.info.pid}), "ma\u00eetre");
  EXPECT_EQ(ranges().device.stream_names.at(ranges().device.launches.at(0).stream), "compute");
}

TEST_F(Recorded, SiblingGraphsAreLabelledByTheSizeThatSetsThemApart) {
  const Trace trace{{ranges()}};
  std::vector<std::string> labels;
  for (const SelectedGraph& selected : select_graphs(trace, "build*grid"))
    labels.push_back(graph_label(*selected.process, selected.graph));
  EXPECT_THAT(labels, ElementsAre(testing::MatchesRegex(R"(build \(scene.cuh:[0-9]+\) grid 8)"),
                                  testing::EndsWith(") grid 16")));
}

TEST_F(Recorded, EveryKernelOfTheDecodeStepHasItsPythonLineOperatorAndRanges) {
  const Process& process = recorded("decode", kDecode).process;
  const std::map<std::string, std::string> in_source = {
      {"aten::rsqrt", "rsqrt"},
      {"aten::pow", "pow"},
      {"aten::mean", "mean"},
      {"aten::to", "float()"},
      {"aten::silu", "silu"},
      {"aten::add", " + "},
      {"aten::mul", " * "},
      {"aten::linear", "self."},
      {"aten::scaled_dot_product_attention", "scaled_dot_product_attention"}};
  std::set<std::string> paths;
  for (const SharedNode& node : instantiated(process, 0).nodes) {
    const Origin& origin = process.origin(node->created.origin);
    const Frame frame = origin.frame.value_or(Frame());
    ASSERT_THAT(origin.text, StartsWith("decode.py:"));
    ASSERT_TRUE(in_source.contains(origin.operation)) << origin.text;
    EXPECT_THAT(process.source.stacks.source_lines.at({frame.file, frame.line}),
                testing::HasSubstr(in_source.at(origin.operation)));
    paths.insert(ranges_text(process, origin));
  }
  EXPECT_EQ(paths.size(), 6);
  EXPECT_TRUE(paths.contains("decode / layer 2 / attention"));
  EXPECT_THAT(instantiated(process, 0).label, testing::MatchesRegex(R"(decode \(decode.py:[0-9]+\))"));
}

}  // namespace
}  // namespace ctrace::test
