// `report` and `diff`.
#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "report/reports.h"
#include "tests/support/expected.h"
#include "tests/support/standin.h"
#include "tests/support/synthetic.h"

namespace ctrace::test {
namespace {

using nlohmann::json;
using testing::HasSubstr;
using testing::Not;

class Reports : public WithStandin {
 protected:
  [[nodiscard]] json report(const fs::path& recording, const std::string& name,
                            std::vector<std::string> more = {}) const {
    more.insert(more.begin(), {"report", recording, "--report", name, "--format", "json"});
    const Outcome outcome = command(more);
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    return json::parse(outcome.out);
  }

  [[nodiscard]] json differences(std::vector<std::string> arguments) const {
    arguments.insert(arguments.begin(), {"diff", "--format=json"});
    return json::parse(command(arguments).out);
  }

  // A chain of three kernels, the second of which takes `middle`.
  void record(const std::string& name, Nanoseconds middle, int launches = 50, const std::string& gpu = "A",
              uint32_t nodes = 3) const {
    Synthetic program(folder_ / (name + ".ctrace"), {}, gpu);
    const ExecutableId executable = program.build(chain_of(nodes, nodes));
    for (int i = 0; i < launches; ++i) {
      if (i % 10 == 0)
        program.launch_by_node(executable, {{{0, 10'000}, {11'000, middle}, {12'000 + middle, 10'000}}});
      if (i % 10 != 0) program.launch(executable, 20'000 + middle + (100 * Nanoseconds{i % 3}));
      program.synchronize();
    }
    program.finish();
  }
};

TEST_F(Reports, GraphsNodesAndPathHaveTheRecordedTimes) {
  record("a", 80'000);
  const json graph = report("a", "graphs").at("graphs").at(0);
  EXPECT_EQ(graph.at("launches"), 50);
  EXPECT_EQ(graph.at("samples"), 5);
  EXPECT_EQ(graph.at("median ns"), 100'100);
  EXPECT_EQ(graph.at("host ns"), 1000);
  EXPECT_EQ(graph.at("delay ns"), 1000);
  EXPECT_EQ(graph.at("types"), "3 kernel");
  EXPECT_NEAR(graph.at("stretch").get<double>(), 1.019, 0.001);
  const json nodes = report("a", "nodes");
  EXPECT_EQ(nodes.at("nodes").at(0).at("node"), "1:1");
  EXPECT_EQ(nodes["nodes"][0].at("total ns"), 50 * 80'000);
  EXPECT_EQ(nodes["nodes"][0].at("share"), 0.8);
  expect_output("reports: nodes of three kernels", 0, command({"report", "a", "-r", "nodes"}));
  const json bounds = report("a", "critical-path").at("bounds").at(0);
  EXPECT_EQ(bounds.at("shortest possible ns"), 100'000);
  EXPECT_EQ(bounds.at("gaps ns"), 2000);
}

TEST_F(Reports, TopAndSortChooseRows) {
  record("a", 80'000);
  const json rows = report("a", "kernels", {"--sort", "Kernel", "--top=2"}).at("kernels");
  ASSERT_EQ(rows.size(), 2);
  EXPECT_EQ(json({rows[0].at("kernel"), rows[0].at("per replay ns"), rows[1].at("kernel"),
                  rows[1].at("per replay ns")}),
            json({"kernel_0", 10'000, "kernel_1", 80'000}));
  expect_output("reports: first two kernels by name, as CSV", 0,
                command({"report", "a", "-r", "kernels", "--format=csv", "--sort", "Kernel", "--top=2"}));
  expect_output("errors: report --sort with an unknown column", 2, command({"report", "a", "--sort=speed"}));
  EXPECT_EQ(command({"report", "a", "--top=-1"}).status, 2);
}

TEST_F(Reports, TextHasHeadingsWhileCsvKeepsTheKeys) {
  const std::string text = command({"report", fixture("example"), "-r", "graphs"}).out;
  EXPECT_THAT(lines_of(text).front(),
              testing::ContainsRegex("launch call +launch to start .* sampling slowdown +tracer overhead"));
  EXPECT_THAT(command({"report", fixture("example"), "-r", "graphs", "--format=csv"}).out,
              testing::ContainsRegex(",host ns,delay ns,.*,stretch,residue ns,"));
  const std::map<std::string, std::string> headings = {{"line", "source line"}, {"function", "function"},
                                                       {"range", "NVTX range"}, {"module", "module"},
                                                       {"class", "class"},      {"phase", "phase"}};
  const Trace trace = load(fixture("models/train"));
  for (const auto& [by, heading] : headings) {
    const Table table = make_report("origins", trace, {.by = by}).tables.back();
    EXPECT_THAT(lines_of(table_text(table)).front(), testing::EndsWith("  " + heading));
    EXPECT_THAT(table_csv(table), HasSubstr(",origin,"));
  }
}

TEST_F(Reports, SortTakesTheNameTheKeyAndTheHeading) {
  const auto sorted = [&](const std::string& column) {
    return report(fixture("example"), "launches", {"--sort", column}).at("launches");
  };
  const json by_name = sorted("delay");
  EXPECT_NE(by_name, sorted("host"));
  for (const char* column : {"delay ns", "launch to start", "Launch-To-Start"})
    EXPECT_EQ(sorted(column), by_name) << column;
  EXPECT_EQ(command({"report", fixture("example"), "-r", "nodes", "--sort", "SMs filled"}).status, 0);
}

TEST_F(Reports, LegendExplainsOnlyShownColumnsThatAreNotObviousAndEachOnce) {
  const std::string summary = command({"report", fixture("example")}).out;
  EXPECT_THAT(summary, testing::ContainsRegex("\n  launch call: +Median CPU time"));
  EXPECT_THAT(summary, Not(HasSubstr("  launches:")));
  EXPECT_THAT(summary, Not(HasSubstr("tracer overhead:")));
  EXPECT_THAT(lines_of(command({"report", fixture("example"), "-r", "steps"}).out),
              testing::Contains(testing::StartsWith("  eager:")).Times(1));
}

TEST_F(Reports, NestedNodesAreSpelledOutInTextOnly) {
  const std::string children = command({"report", fixture("children"), "-r", "nodes"}).out;
  EXPECT_THAT(children,
              HasSubstr("\nnode 1 of child graph 1, in node 1 of child graph 2, in node 0 of graph 4  "));
  EXPECT_THAT(children, HasSubstr("\n4:3  "));
  EXPECT_THAT(command({"report", fixture("conditionals"), "-r", "critical-path"}).out,
              HasSubstr("node 0 of body graph 2, in node 1 of graph 1"));
  EXPECT_THAT(command({"report", fixture("children"), "-r", "nodes", "--format=csv"}).out,
              HasSubstr(",1:1 at 0/1/1,"));
  const json nodes = report(fixture("children"), "nodes", {"--sort=node"}).at("nodes");
  EXPECT_EQ(nodes.front().at("node"), "1:0 at 0/1/0");
  EXPECT_EQ(nodes.back().at("node"), "20:1 at 1/1");
}

TEST_F(Reports, ProcessIsNotNamedInTextIfNoOtherUsedTheGpu) {
  Trace trace = load(fixture("models/train_compiled"));
  ASSERT_EQ(trace.processes.size(), 2);  // the other is torch.compile's worker
  const auto has_process = [&](const std::string& name) {
    return table_text(make_report(name, trace, {}).tables.back()).starts_with("process ");
  };
  for (const std::string& name : report_names()) EXPECT_FALSE(has_process(name)) << name;
  EXPECT_EQ(report_json(make_report("nodes", trace, {})).at("nodes").at(0).at("process"), "GPU 0 pid 871");
  EXPECT_THAT(command({"report", fixture("models/train_compiled")}).out, Not(HasSubstr("pid 871")));
  for (uint32_t rank = 0; Process& process : trace.processes) process.identity.info.rank = rank++;
  EXPECT_TRUE(has_process("nodes"));
}

TEST_F(Reports, EmptyGraphThatHoldsTheCompilersPoolIsOnlyInTheListOfAllGraphs) {
  const fs::path compiled = fixture("models/train_compiled");
  EXPECT_THAT(
      command({"report", compiled}).out,
      testing::AllOf(HasSubstr(" 2 graphs, 142 nodes, 2 executable graphs,"), Not(HasSubstr("memory pool"))));
  EXPECT_EQ(differences({fixture("models/train"), compiled}).dump().find("memory pool"), std::string::npos);
  EXPECT_THAT(command({"check", compiled}).out, HasSubstr("checked: 2 graphs"));
  EXPECT_THAT(command({"report", compiled, "-r", "graphs"}).out, HasSubstr("memory pool of torch.compile"));
  EXPECT_EQ(report(fixture("mistakes/empty_graph"), "summary").at("summary").size(), 1);
}

TEST_F(Reports, NodesOfARebuiltGraphPointToTheReportsThatAddThemUp) {
  const json rebuilt = report(fixture("mistakes/rebuilt_each_step"), "nodes");
  EXPECT_EQ(rebuilt.at("nodes").size(), 40);
  EXPECT_THAT(rebuilt.at("notes").dump(), HasSubstr("has 20 near-identical executable graphs"));
  EXPECT_THAT(report(fixture("models/train_compiled"), "nodes").at("notes").dump(),
              Not(HasSubstr("near-identical")));
}

TEST_F(Reports, GapInsideAnXlaOperationIsNamedByItsScopeAlone) {
  const std::string steps = command({"report", fixture("advice/jax-callback"), "-r", "steps"}).out;
  EXPECT_THAT(steps, testing::AllOf(HasSubstr("host code in jit("), Not(HasSubstr("hlo_op"))));
}

TEST_F(Reports, TopAppliesToThePoolsToo) {
  Report memory = make_report("memory", load(fixture("models/batch_sizes")), {});
  const size_t pools = memory.tables.front().rows.size();
  ASSERT_GT(pools, 1);
  memory.keep_top(1);
  EXPECT_EQ(memory.tables.front().rows.size(), 1);
  EXPECT_EQ(report_json(memory).at("left out"), pools - 1);
}

TEST_F(Reports, EveryReportOfTheExampleReadsAsExpected) {
  for (const std::string& name : report_names())
    expect_output("reports: " + name + " of the example", 0,
                  command({"report", fixture("example"), "-r", name, "--top=10"}));
}

TEST_F(Reports, EveryReportWorksOnEveryRecording) {
  size_t recordings = 0;
  for (const fs::directory_entry& entry :
       fs::recursive_directory_iterator(kSourceFolder / "tests/recordings")) {
    if (entry.path().extension() != ".ctrace") continue;
    ++recordings;
    const Trace trace = load(entry.path());
    for (const std::string& name : report_names()) {
      const Report made = make_report(name, trace, {});
      EXPECT_NE(report_text(made), "") << entry << name;
      for (const Table& table : made.tables) {
        ASSERT_THAT(table.rows, testing::Each(testing::SizeIs(table.columns.size()))) << name;
        for (const Column& column : table.columns)
          ASSERT_THAT(column.meaning, testing::EndsWith(".")) << name << ": " << column.name;
      }
    }
  }
  EXPECT_GT(recordings, 100);
}

TEST_F(Reports, OriginsSumByLineFunctionAndRange) {
  const auto first = [&](const std::string& by) {
    return report(fixture("decode"), "origins", {"--by", by})
        .at("origins")
        .at(0)
        .at("origin")
        .get<std::string>();
  };
  EXPECT_THAT(first("line"), testing::MatchesRegex("decode.py:[0-9]+ in norm"));
  EXPECT_EQ(first("function"), "mix (decode.py)");
  EXPECT_EQ(first("range"), "mlp");
}

TEST_F(Reports, DiffNamesTheModuleAndPhaseOfANode) {
  const json graph =
      differences({fixture("models/graphed"), "--graph", "graph*forward", "--graph", "graph*backward"})
          .at("graphs")
          .at(0);
  EXPECT_EQ(graph.at("nodes removed").at(0).at("phase"), "forward");
  EXPECT_EQ(graph["nodes removed"][0].at("module"), "embedding");
  EXPECT_EQ(graph.at("nodes added").at(0).at("phase"), "backward");
}

TEST_F(Reports, UntimedNodesAreNotZeroAndCopiesHaveABandwidth) {
  const json nodes = report(fixture("example"), "nodes").at("nodes");
  ASSERT_EQ(nodes.size(), 9);
  for (const json& node : nodes) {
    EXPECT_EQ(node.at("per replay ns").is_null(), node.at("type") == "allocation" || node["type"] == "free");
    EXPECT_EQ(node.at("bytes per second").is_number_integer(),
              node["type"] == "memcpy" || node["type"] == "memset");
  }
}

TEST_F(Reports, LaunchesShowIterationsAndBranches) {
  const json launches = report(fixture("conditionals"), "launches").at("launches");
  EXPECT_EQ(launches.at(0).at("branches"), "1: 3 iterations; 4: body 0; 5: body 0");
  EXPECT_EQ(launches.at(1).at("branches"), "1: 0 iterations; 4: body 2; 5: body 1");
  EXPECT_EQ(launches.at(2).at("branches"), "1: 5 iterations; 4: no body; 5: body 0");
}

TEST_F(Reports, MemoryHasThePeakAndWhatFreesIt) {
  const json memory = report(fixture("example"), "memory");
  EXPECT_EQ(memory.at("peaks").at(0).at("peak bytes"), 786432);
  EXPECT_EQ(memory.at("allocations").at(0).at("times"), 100);
  EXPECT_EQ(memory["allocations"][0].at("freed by"), "its own launch");
}

TEST_F(Reports, SlowStepAndLaunchStandOut) {
  Synthetic program(folder_ / "a.ctrace");
  const ExecutableId executable = program.build(chain_of(2, 2));
  for (int step = 0; step < 20; ++step) {
    const Nanoseconds start = program.now();
    program.launch(executable, step == 3 ? 150'000 : 100'000);
    program.run_eagerly("ncclDevKernel_AllReduce", 30'000);
    if (step == 7) program.call("cudaMalloc", 900'000);
    program.run_eagerly("sample", 20'000);
    program.add_range("step " + std::to_string(step), start);
    program.synchronize();
  }
  program.finish();
  const json steps = report("a", "steps", {"--step", "step *"});
  const json& slowest = steps.at("comparison").at(2);
  EXPECT_EQ(slowest.at("step"), 7);
  EXPECT_EQ(std::vector({slowest.at("replay ns"), slowest.at("collectives ns"), slowest.at("eager ns")}),
            std::vector<json>({100'000, 30'000, 20'000}));
  EXPECT_EQ(steps["comparison"][0].at("idle ns"), 1000);
  EXPECT_EQ(steps.at("gaps").at(0).at("host"), "cudaMalloc");
  EXPECT_EQ(report("a", "steps").at("steps").size(), 20);
  expect_output("errors: report --step with an unknown range", 2,
                command({"report", "a", "-r", "steps", "--step=stop"}));
  const json launches = report("a", "launches").at("launches");
  ASSERT_EQ(launches.size(), 20);
  for (const json& launch : launches) EXPECT_EQ(launch.at("outlier") == "yes", launch.at("launch") == 3);
}

TEST_F(Reports, RankThatComesLastIsNamedAndNotTheOnesThatWait) {
  for (uint32_t rank = 0; rank < 4; ++rank) {
    Synthetic program(folder_ / "job.ctrace", rank);
    const ExecutableId executable =
        program.build({{{.name = "compute"}, {.name = "ncclDevKernel_AllReduce", .after = {0}}}});
    const Nanoseconds compute = rank == 2 ? 150'000 : 100'000;
    for (int step = 0; step < 5; ++step)
      program.launch_by_node(executable, {{{0, compute}, {compute, 160'000 - compute}}});
    program.finish();
  }
  const json ranks = report("job", "ranks");
  EXPECT_EQ(
      ranks.at("collectives").at(0),
      json({{"process", "rank 2"}, {"came last", 5}, {"kept others waiting ns", 250'000}, {"waited ns", 0}}));
  EXPECT_EQ(ranks.at("ranks").at(0).at("process"), "rank 2");
  EXPECT_EQ(ranks["ranks"][0].at("ratio"), 1.5);
  EXPECT_EQ(ranks["ranks"][1].at("lag ns"), 0);
}

TEST_F(Reports, HundredsOfSimilarGraphsAreOneRowOfTheSummary) {
  Synthetic program(folder_ / "a.ctrace");
  for (uint32_t size = 0; size < 300; ++size)
    program.launch(program.build(chain_of(40 + (size % 5), 10)), 1000);
  program.launch(program.build({{{.name = "other"}}}), 500);
  program.finish();
  const json rows = report("a", "summary").at("summary");
  ASSERT_EQ(rows.size(), 2);
  EXPECT_EQ(rows[0].at("alike"), 300);
  EXPECT_EQ(rows[0].at("launches"), 300);
}

TEST_F(Reports, DiffFailsForASlowdownOrANewNodeAndNeverForASpeedUp) {
  record("a", 80'000);
  record("same", 82'000);
  record("slow", 100'000);
  record("longer", 80'000, 50, "A", 4);
  expect_output("reports: diff within the threshold", 0, command({"diff", "a", "same"}));
  EXPECT_EQ(command({"diff", "a", "same", "--threshold=1%"}).status, 1);
  expect_output("reports: diff with a slower node", 1, command({"diff", "a", "slow"}));
  const json slower = differences({"a", "slow"}).at("graphs").at(0);
  EXPECT_EQ(slower.at("pace"), "slower");
  ASSERT_EQ(slower.at("node times").size(), 1);
  const json& node = slower["node times"][0];
  EXPECT_EQ(node.at("after").at("node"), "1:1");
  EXPECT_EQ(node.at("before").at("median ns"), 80'000);
  EXPECT_EQ(node["after"].at("median ns"), 100'000);
  EXPECT_EQ(command({"diff", "a", "slow", "--fail-on=never"}).status, 0);
  EXPECT_EQ(command({"diff", "slow", "a"}).status, 0);
  EXPECT_EQ(command({"diff", "a", "slow", "--fail-on=structure"}).status, 0);
  EXPECT_EQ(command({"diff", "a", "longer"}).status, 1);
  const Outcome longer = command({"diff", "a", "longer", "--fail-on=slowdown", "--format=json"});
  EXPECT_EQ(longer.status, 0);
  EXPECT_EQ(json::parse(longer.out).at("graphs").at(0).at("nodes added").at(0).at("name"), "kernel_3");
}

TEST_F(Reports, DiffSaysWhenItCannotTell) {
  record("a", 80'000);
  record("short", 200'000, 5);
  record("elsewhere", 200'000, 50, "B");
  expect_output("reports: diff with too few launches", 2, command({"diff", "a", "short"}));
  expect_output("reports: diff across GPUs", 2, command({"diff", "a", "elsewhere"}));
  expect_output("reports: diff across timing modes", 2,
                command({"diff", fixture("example"), fixture("example-whole")}));
  EXPECT_EQ(command({"diff", "a", "short", "--fail-on=structure"}).status, 0);
  expect_output("errors: diff --threshold without a percent sign", 2,
                command({"diff", "a", "a", "--threshold=5"}));
  expect_output("errors: diff of one recording", 2, command({"diff", "a"}));
}

TEST_F(Reports, MedianThatFlipsBetweenTwoModesIsNoSlowdown) {
  for (const int slow : {8, 9}) {
    Synthetic program(folder_ / (std::to_string(slow) + ".ctrace"));
    const ExecutableId executable = program.build(chain_of(1, 1));
    for (int i = 0; i < 17; ++i) program.launch(executable, i < slow ? 2'000'000 : 1'600'000);
    program.finish();
  }
  // Bad input exits 2 as well.
  expect_output("reports: diff of times with two modes", 2, command({"diff", "8", "9"}));
  EXPECT_EQ(differences({"8", "9"}).at("slower"), false);
}

TEST_F(Reports, DiffShowsWhatAnUpdateChanged) {
  const json changed =
      differences({fixture("updates"), "--graph=6", "--graph=9"}).at("graphs").at(0).at("nodes changed");
  EXPECT_EQ(changed.at(0).at("fields").at(0), json({{"field", "grid"}, {"before", "20"}, {"after", "30"}}));
  expect_text("reports: diff of an update",
              command({"diff", fixture("updates"), "--graph=6", "--graph=9"}).out);
}

TEST_F(Reports, TotalsAreExactWhereEveryLaunchIsTimedByNode) {
  const Process process = load_one(fixture("conditionals"));
  double left = 0;
  for (const Work& work : process.device.work)
    left += work.replayed() ? static_cast<double>(work.duration) : 0;
  ASSERT_GT(left, 0);
  const json nodes = report(fixture("conditionals"), "nodes").at("nodes");
  for (const json& node : nodes) left -= node.at("total ns").is_null() ? 0 : node["total ns"].get<double>();
  EXPECT_NEAR(left, 0, 3.0 * static_cast<double>(nodes.size())) << "each node's mean is rounded";
}

TEST_F(Reports, DiffPairsGraphsByWhatTheyHoldAndComparesTwoOfOneRun) {
  const std::vector<Synthetic::Kernel> other = {{.name = "other"}};
  Synthetic first(folder_ / "a.ctrace");
  for (const auto& kernels : {chain_of(20, 5), other, chain_of(21, 5)}) first.build(kernels);
  first.finish();
  Synthetic second(folder_ / "b.ctrace");
  for (const auto& kernels : {chain_of(22, 5), chain_of(20, 5)}) second.build(kernels);
  second.finish();
  const json graphs = differences({"a", "b"}).at("graphs");
  const auto id_of = [](const json& graph) { return graph.is_null() ? 0 : graph.at("id").get<int>(); };
  std::vector<std::pair<int, int>> pairs;
  for (const json& pair : graphs) pairs.emplace_back(id_of(pair.at("before")), id_of(pair.at("after")));
  EXPECT_THAT(pairs, testing::UnorderedElementsAre(std::pair(1, 3), std::pair(3, 0), std::pair(5, 1)));
  expect_output("reports: diff of three graphs and two", 1, command({"diff", "a", "b"}));
  expect_output("reports: diff of three graphs and two, --top 1", 1, command({"diff", "a", "b", "--top=1"}));
  expect_output("reports: diff of two graphs of one run", 1,
                command({"diff", "a", "--graph=1", "--graph=5"}));
}

TEST_F(Reports, NamesStayTextInEveryFormat) {
  Synthetic program(folder_ / "a.ctrace");
  program.set_origin(std::string(kHostileName), 1);
  const ExecutableId executable = program.build({{{.name = std::string(kHostileName)}}});
  program.launch_by_node(executable, {{{0, 1000}}});
  program.finish();
  record("b", 1000);
  const std::string shown = R"(=1+1,"a" </script><b>\x1b[2J\x0a\xff)";
  EXPECT_THAT(command({"report", "a", "-r", "nodes"}).out, HasSubstr(shown));
  EXPECT_THAT(command({"diff", "b", "a"}).out, testing::AllOf(HasSubstr("script>"), Not(HasSubstr("\033"))));
  EXPECT_THAT(command({"report", "a", "-r", "kernels", "--format=csv"}).out,
              HasSubstr(R"(,"'=1+1,""a"" </script><b>\x1b[2J\x0a\xff",)"));
  EXPECT_EQ(report("a", "kernels").at("kernels").at(0).at("kernel"),
            "=1+1,\"a\" </script><b>\033[2J\n\xef\xbf\xbd");
  EXPECT_TRUE(json::accept(command({"diff", "b", "a", "--format=json"}).out));
  ASSERT_EQ(command({"export", "a", "-o", "a.svg"}).status, 0);
  const char* texts =
      "import sys, xml.etree.ElementTree as x; print(*x.parse(sys.argv[1]).getroot().itertext())";
  EXPECT_THAT(run(here({"python3", "-c", texts, "a.svg"})).out, HasSubstr(shown));
}

TEST_F(Reports, FailedGraphvizReplacesNothing) {
  write_file(folder_ / "a.svg", "older");
  for (const char* dot : {"/bin/false", "/bin/true"}) {  // the second succeeds and draws nothing
    fs::remove(folder_ / "dot");
    fs::create_symlink(dot, folder_ / "dot");
    for (const char* children : {"--default-signal=CHLD", "--ignore-signal=CHLD"}) {
      expect_output("errors: export when Graphviz fails", 2,
                    run(here({"env", children, "PATH=" + folder_.path().string(), kCommand, "export",
                              fixture("example"), "-o", "a.svg"})));
      EXPECT_EQ(read_file(folder_ / "a.svg"), "older");
    }
  }
}

TEST_F(Reports, SvgWithoutGraphvizSaysWhatToDo) {
  expect_output("errors: export without Graphviz", 2,
                command({"export", fixture("example"), "-o", "a.svg"}, {"PATH=/nowhere"}));
  EXPECT_TRUE(fs::is_empty(folder_.path()));
}

TEST_F(Reports, NodesSortByNumberAndTopIsDecimal) {
  const json nodes = report(fixture("decode"), "nodes", {"--sort=node", "--top=011"}).at("nodes");
  ASSERT_EQ(nodes.size(), 11);
  EXPECT_THAT(nodes.back().at("node").get<std::string>(), testing::EndsWith(":10"));
}

TEST_F(Reports, LaunchesOfAllProcessesAreOnTheTimelinesClock) {
  const fs::path recording = fixture("vulkan-and-cuda");
  const Trace trace = load(recording);
  Nanoseconds last = 0;
  for (const Process& process : trace.processes) {
    for (const Launch& launch : process.device.launches)
      last = std::max(last, process.identity.epoch + launch.moment.time - trace.base_time());
  }
  EXPECT_EQ(report(recording, "launches").at("launches").back().at("called ns"), last);
}

TEST_F(Reports, StepDoesNotReachAcrossAClosedWindow) {
  Synthetic program(folder_ / "a.ctrace");
  const ExecutableId executable = program.build(chain_of(1, 1));
  for (int window = 0; window < 2; ++window) {
    program.write(record::Window{.time = program.now(), .open = true});
    for (int step = 0; step < 5; ++step) {
      if (step >= 2) program.launch(executable, 100'000);
      program.synchronize();
    }
    program.write(record::Window{.time = program.now(), .open = false});
    program.pause(1'000'000'000);
  }
  program.finish();
  const json steps = report("a", "steps").at("steps");
  ASSERT_EQ(steps.size(), 6);
  for (const json& step : steps) EXPECT_EQ(step.at("time ns"), 102'000);
}

TEST_F(Reports, HistoryCountsLaunchesThatOvertookEachOther) {
  Synthetic program(folder_ / "a.ctrace");
  const ExecutableId executable = program.build(chain_of(1, 1));
  std::array stamps = {program.call("cudaGraphLaunch"), program.call("cudaGraphLaunch")};
  std::swap(stamps[0].sequence, stamps[1].sequence);
  for (const record::Stamp& stamp : stamps) {
    program.write(record::Launched{.stamp = stamp, .executable = executable});
    program.write(
        record::GraphRan{.span = {.start = program.now(), .duration = 1000, .correlation = stamp.correlation},
                         .executable = executable});
  }
  program.finish();
  EXPECT_EQ(report("a", "history").at("history").at(0).at("replays"), 2);
}

TEST_F(Reports, DiffOfOneRecordingSaysWhatItCoversOnce) {
  Synthetic program(folder_ / "a.ctrace");
  const ExecutableId executable = program.build(chain_of(1, 1));
  program.write(record::Window{.time = program.now(), .open = true});
  program.launch(executable, 100'000);
  program.write(record::Window{.time = program.now(), .open = false});
  program.finish();
  const Outcome outcome = command({"diff", "a", "--graph=1", "--graph=1"});
  EXPECT_EQ(lines_of(outcome.err).size(), 1);
  expect_text("reports: diff of one recording with a window", outcome.err);
}

TEST_F(Reports, StepOfSeveralGraphsGivesTheTimePerStep) {
  Synthetic program(folder_ / "a.ctrace");
  program.set_origin("model.py", 1);
  const std::array graphs = {program.build(chain_of(1, 1)), program.build(chain_of(1, 1))};
  for (int step = 0; step < 30; ++step) {
    program.launch_by_node(graphs[0], {{{0, 100'000}}});
    program.launch_by_node(graphs[1], {{{0, 300'000}}});
    program.synchronize();
  }
  program.finish();
  const json row = report(folder_ / "a", "origins")["origins"].at(0);
  EXPECT_EQ(row["per step ns"], 400'000);
  EXPECT_EQ(row["per replay ns"], 200'000);
  EXPECT_THAT(command({"report", "a", "-r", "origins"}).out,
              testing::AllOf(testing::StartsWith("per step"), Not(HasSubstr("per replay"))));
}

}  // namespace
}  // namespace ctrace::test
