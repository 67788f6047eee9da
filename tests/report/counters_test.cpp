// Hardware counters in reports and the timeline, on an imagined program.
#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "tests/support/queries.h"
#include "tests/support/synthetic.h"

namespace ctrace::test {
namespace {

// A copy of 10 us, a GEMM of 30 us, and a kernel that the counters end in.
class Counters : public testing::Test {
 protected:
  Counters() {
    Synthetic program(folder_ / "a.ctrace");
    program.set_origin("/app/model.py", 1);
    const ExecutableId executable = program.build(std::vector<Synthetic::Kernel>{
        {.name = "copy"}, {.name = "gemm", .after = {0}}, {.name = "late", .after = {1}}});
    program.launch_by_node(executable,
                           std::vector<Synthetic::Span>{{0, 10'000}, {10'000, 30'000}, {40'000, 10'000}});
    record::CounterSamples run{.start = program.now()};
    run.samples.assign(
        5, {.duration = 2000, .bytes_read = 3'000'000, .bytes_written = 2'000'000, .sm_active = 10'000});
    run.samples.resize(22,
                       {.duration = 2000, .bytes_read = 200'000, .sm_active = 5000, .tensor_active = 4000});
    program.write(run);
    program.finish();
  }

  [[nodiscard]] nlohmann::json report(std::vector<std::string> options) const {
    options.insert(options.begin(), {"report", folder_ / "a", "--format=json"});
    return nlohmann::json::parse(run_command(options).out);
  }
  static std::string rates(const nlohmann::json& row) {
    return nlohmann::json({row.at("DRAM read bytes per second"), row.at("DRAM write bytes per second"),
                           row.at("SM active"), row.at("tensor active")})
        .dump();
  }

  TemporaryFolder folder_;
};

TEST_F(Counters, NodesHaveTheRatesOfTheirOwnTimeOrNone) {
  const nlohmann::json nodes = report({"-r", "nodes"});
  std::map<std::string, std::string> by_name;
  for (const auto& row : nodes.at("nodes")) by_name[row.at("name")] = rates(row);
  EXPECT_EQ(by_name["copy"], "[1500000000000,1000000000000,1.0,0.0]");
  EXPECT_EQ(by_name["gemm"], "[100000000000,0,0.5,0.4]");
  EXPECT_EQ(by_name["late"], "[null,null,null,null]");
  EXPECT_THAT(nodes.at("notes").dump(), testing::HasSubstr("counters cover 80% of the nodes' time"));
}

TEST_F(Counters, LinesAndModulesWeighTheirNodesByTime) {
  for (const char* by : {"line", "module"})
    EXPECT_EQ(rates(report({"-r", "origins", "--by", by}).at("origins").at(0)),
              "[450000000000,250000000000,0.625,0.3]")
        << by;
}

TEST_F(Counters, TimelineHasTracksThatEndWithTheSamples) {
  ASSERT_EQ(run_command({"export", folder_ / "a", "-o", folder_ / "a.json"}).status, 0);
  const auto trace = nlohmann::json::parse(read_file(folder_ / "a.json"));
  std::vector<int> read;
  for (const auto& event : trace.at("traceEvents")) {
    if (event.at("ph") == "C" && event.at("name") == "DRAM read") read.push_back(event.at("args").at("GB/s"));
  }
  std::vector<int> expected(5, 1500);
  expected.resize(22, 100);
  expected.push_back(0);
  EXPECT_EQ(read, expected);
}

}  // namespace
}  // namespace ctrace::test
