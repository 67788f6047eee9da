// Recordings that are damaged, or beyond the limits in docs/limits.md.
#include <gmock/gmock.h>

#include "model/short_name.h"
#include "recording/decoder.h"
#include "recording/folder.h"
#include "tests/support/expected.h"
#include "tests/support/standin.h"
#include "tests/support/synthetic.h"

namespace ctrace::test {
namespace {

using testing::ElementsAre;
using Damage = WithStandin;

NodeId first_node(uint32_t graph) { return NodeId{uint64_t{graph} << 32U}; }

TEST_F(Damage, NestingIsKeptUpToTheLimitAndRefusedBeyondIt) {
  for (const uint32_t depth : {kDeepestNesting, 100'000U}) {
    Synthetic program(folder_ / "deep.ctrace");
    for (uint32_t graph = 1; graph <= depth + 1; ++graph) {
      program.write(record::GraphCreated{.stamp = program.call("cudaGraphCreate"), .graph = GraphId{graph}});
      program.write(record::NodeAdded{
          .stamp = program.call("cudaGraphAddNode"),
          .node = first_node(graph),
          .params = graph == 1 ? share(EmptyNode{})
                               : share(ChildGraphNode{.source_graph = GraphId{graph - 1}, .moved = true})});
    }
    program.write(record::Instantiated{.stamp = program.call("cudaGraphInstantiate"),
                                       .graph = GraphId{depth + 1},
                                       .executable = ExecutableId{depth + 2}});
    program.finish();
    EXPECT_EQ(load_one(folder_ / "deep").built.executables.begin()->second.layout.slots.size(),
              kDeepestNesting + 1);
    expect_output("reports: export of graphs nested " + std::to_string(depth) + " deep", 0,
                  command({"export", "deep", "-o", "deep.dot"}));
  }
}

TEST_F(Damage, ListBeyondTheLimitIsRefused) {
  const auto is_read = [](size_t graphs) {
    RecordEncoder encoder;
    std::string_view bytes =
        encoder.encode(record::GraphCloned{.copies = {.graphs = std::vector<GraphId>(graphs)}});
    record::Record record;
    return decode_record(bytes, record);
  };
  EXPECT_TRUE(is_read(1U << 24U));
  EXPECT_FALSE(is_read((1U << 24U) + 1));
}

TEST_F(Damage, ChunkThatGrowsAThousandfoldIsSkipped) {
  Synthetic program(folder_ / "bomb.ctrace");
  program.write(record::Notice{.text = std::string(300'000, 'a')});
  program.write(record::Notice{.text = std::string(8U << 20U, 'b')});
  program.finish();
  const Process process = load_one(folder_ / "bomb");
  EXPECT_EQ(process.status.notices.size(), 1);
  EXPECT_THAT(losses(process), ElementsAre("damaged-chunks=1"));
  EXPECT_TRUE(process.status.ended);
}

TEST_F(Damage, OneUnreadableFileLeavesTheOthersReadable) {
  fs::copy(fixture("example"), folder_ / "a.ctrace");
  write_file(folder_ / "a.ctrace/._0.rec", "made by macOS");
  EXPECT_EQ(command({"check", "a", "--fail-on=never"}).status, 0);
  const int64_t start = load(folder_ / "a").base_time();
  write_file(folder_ / "a.ctrace/1.rec", "CTRA");
  expect_output("reports: one file without a header", 0, command({"report", "a", "--format=csv"}));
  EXPECT_EQ(load(folder_ / "a").base_time(), start);
}

TEST_F(Damage, LostRecordsAreNotBlamedOnTheProgram) {
  fs::copy(fixture("decode"), folder_ / "cut.ctrace");
  const fs::path file = files_in(folder_ / "cut.ctrace").at(0);
  fs::resize_file(file, fs::file_size(file) / 2);
  EXPECT_EQ(command({"check", "cut", "--fail-on=warning"}).status, 2);
  const Outcome compared = command({"diff", fixture("decode"), "cut"});
  EXPECT_EQ(compared.status, 2);
  expect_text("errors: diff with half a recording", compared.err);
}

TEST_F(Damage, EdgeKeepsItsKindAfterAnUnknownOne) {
  Graphs graphs;
  const NodeId first = first_node(1);
  Node before;
  before.id = first;
  Node after;
  after.id = NodeId{number(first) + 1};
  after.dependencies = {{.node = first_node(9)}, {.node = first, .type = EdgeType::kProgrammatic}};
  graphs[GraphId{1}].nodes = {std::make_shared<Node>(before), std::make_shared<Node>(after)};
  EXPECT_TRUE(precedence_of(freeze(graphs, GraphId{1})).before.at(1).at(0).programmatic);
}

TEST_F(Damage, NameOfEndlessBracketsIsShortened) {
  std::string name;
  for (int i = 0; i < 100'000; ++i) name += "&(";
  EXPECT_EQ(short_function_name(name), "&");
}

}  // namespace
}  // namespace ctrace::test
