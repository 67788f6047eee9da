// Real Graphviz reads the DOT export.
#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "tests/support/expected.h"
#include "tests/support/queries.h"
#include "viewer-export/export.h"

namespace ctrace::test {
namespace {

using testing::UnorderedElementsAre;

nlohmann::json drawn(const Trace& trace, const std::string& graph) {
  const TemporaryFolder folder;
  export_trace({.trace = trace, .diagnosis = {}, .choice = {.graph = graph}}, folder / "graph.dot");
  const Outcome outcome = run({.words = {"dot", "-Tjson", folder / "graph.dot"}});
  EXPECT_EQ(outcome.err, "");
  return nlohmann::json::parse(outcome.out);
}

Trace loaded(const std::string& name) { return load(fixture(name)); }

// The first line of an object's label, as Graphviz draws it.
std::string text_of(const nlohmann::json& object) {
  for (const auto& step : object.value("_ldraw_", nlohmann::json::array())) {
    if (step.contains("text")) return step["text"];
  }
  return "";
}

std::vector<std::string> edges_in(const nlohmann::json& picture) {
  const auto id = [&](size_t object) {
    const std::string text = text_of(picture["objects"][object]);
    return text.substr(0, text.find(' '));
  };
  std::vector<std::string> edges;
  for (const auto& edge : picture["edges"]) {
    if (edge.value("style", "") != "dotted")
      edges.push_back(id(edge["tail"]) + ">" + id(edge["head"]) + text_of(edge));
  }
  return edges;
}

TEST(Dot, HasTheEdgesOfTheChosenGraph) {
  const Trace trace = loaded("example");
  EXPECT_THAT(edges_in(drawn(trace, "1")),
              UnorderedElementsAre("1:0>1:1", "1:1>1:2", "1:1>1:3", "1:3>1:4", "1:1>1:5", "1:2>1:6",
                                   "1:4>1:6", "1:5>1:6", "1:6>1:7", "1:7>1:8"));
  EXPECT_THAT(edges_in(drawn(trace, "0:4")), UnorderedElementsAre("4:0>4:1", "4:1>4:0"));
  EXPECT_EQ(edges_in(drawn(trace, "")).size(), 12);
}

TEST(Dot, MarksProgrammaticEdgesAndDrawsEachBody) {
  EXPECT_THAT(edges_in(drawn(loaded("launch-attributes"), "1")),
              testing::Contains("1:0>1:1programmatic, port 1"));
  EXPECT_EQ(drawn(loaded("conditionals"), "1")["_subgraph_cnt"], 1 + 1 + 3 + 2);
}

TEST(Dot, FoldsLayersAndMarksTheCriticalPath) {
  const nlohmann::json picture = drawn(loaded("decode-changed"), "");
  std::vector<std::string> boxes;
  size_t critical = 0;
  for (const auto& object : picture["objects"]) {
    if (text_of(object).starts_with('x')) boxes.push_back(text_of(object));
    critical += object.value("penwidth", "") == "3" ? 1 : 0;
  }
  EXPECT_THAT(boxes, testing::ElementsAre("x5", "x10"));
  EXPECT_EQ(critical, (3 * 24) + 1);
  EXPECT_EQ(picture["edges"].size(), critical - 1);
}

TEST(Dot, NamesStayText) {
  Trace trace = loaded("example");
  Process& process = trace.processes.front();
  process.strings.add(params_of<KernelNode>(instantiated(process, 1), 0).function, "a\"];\\N &lt; \x1b\xff");
  EXPECT_EQ(text_of(drawn(trace, "4")["objects"][2]), R"(4:0  a"];\N &lt; \x1b\xff)");
}

TEST(Dot, UnknownGraphListsTheChoices) {
  expect_error("errors: --graph that matches none", [] { drawn(loaded("example"), "2"); });
}

}  // namespace
}  // namespace ctrace::test
