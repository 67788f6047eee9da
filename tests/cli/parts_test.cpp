// A recording that is read in parts must give the same results as when it is read all at once.
#include <gmock/gmock.h>
#include <sqlite3.h>

#include <nlohmann/json.hpp>

#include "loading/recordings.h"
#include "tests/support/queries.h"
#include "tests/support/synthetic.h"

namespace ctrace::test {
namespace {

// So little that it makes tens of parts, or hundreds.
uint64_t little_memory(const fs::path& recording) {
  const Recordings recordings({&recording, 1});
  return std::max<uint64_t>(
      100'000, std::ranges::max(recordings.surveys() | std::views::transform(&Survey::memory)) / 5);
}

std::string in_parts(const fs::path& recording) {
  return "--max-memory=" + std::to_string(little_memory(recording));
}

size_t parts_of(const fs::path& recording) {
  Recordings recordings({&recording, 1}, {.memory = little_memory(recording)});
  std::atomic<size_t> parts = 0;
  recordings.read([&](ProcessReader& reader) { reader.for_each_part([&](const Process&) { ++parts; }); });
  return parts;
}

std::vector<std::string> sorted_rows(const fs::path& file, const std::string& query) {
  sqlite3* database = nullptr;
  sqlite3_open(file.c_str(), &database);
  std::vector<std::string> rows;
  const auto add = [](void* all, int count, char** values, char**) {
    std::string& row = static_cast<std::vector<std::string>*>(all)->emplace_back();
    for (const char* value : std::span(values, count)) row.append(value == nullptr ? "NULL" : value) += '|';
    return 0;
  };
  EXPECT_EQ(sqlite3_exec(database, query.c_str(), add, &rows, nullptr), SQLITE_OK)
      << sqlite3_errmsg(database);
  sqlite3_close(database);
  std::ranges::sort(rows);
  return rows;
}

void expect_same_tables(const fs::path& recording) {
  const TemporaryFolder folder;
  ASSERT_EQ(run_command({"export", recording, "-o", folder / "whole.sqlite"}).status, 0);
  ASSERT_EQ(run_command({"export", recording, "-o", folder / "parts.sqlite", in_parts(recording)}).status, 0);
  // Not what docs/long-runs.md says may differ, nor the numbers of strings.
  for (const std::string table :
       {"name, start, end, weight, originId, graphNodeId, correlationId FROM work WHERE kind != 'graph'",
        "launches, samples, eagerOperations, untimedOperations FROM coverage",
        "graphId, start, end, nodes, originId FROM graphs", "* FROM captures", "* FROM executables",
        "correlationId, start, timing, iif(timing = 'end inferred', 0, end) FROM launches", "* FROM nodes",
        "* FROM edges", "* FROM arguments", "* FROM origins", "* FROM modules",
        "id, severity, count, originId FROM findings", "start, end, text FROM NVTX_EVENTS",
        "start, end, correlationId, value FROM CUPTI_ACTIVITY_KIND_RUNTIME JOIN StringIds ON nameId = id"}) {
    const auto whole = sorted_rows(folder / "whole.sqlite", "SELECT " + table);
    const auto parts = sorted_rows(folder / "parts.sqlite", "SELECT " + table);
    std::vector<std::string> lost;
    std::vector<std::string> gained;
    std::ranges::set_difference(whole, parts, std::back_inserter(lost));
    std::ranges::set_difference(parts, whole, std::back_inserter(gained));
    EXPECT_TRUE(lost.empty() && gained.empty())
        << table << ": lost " << lost.size() << " " << (lost.empty() ? "" : lost[0]) << ", gained "
        << gained.size() << " " << (gained.empty() ? "" : gained[0]);
  }
}

// The command's JSON, without these keys of the objects in `list`.
void expect_same_json(const std::string& command, const fs::path& recording, const std::string& list,
                      const std::vector<std::string>& may_differ) {
  const auto result = [&](const std::string& memory) {
    const Outcome outcome = run_command({command, "--format=json", recording, memory});
    auto json = nlohmann::json::parse(outcome.out);
    json["status"] = outcome.status;
    for (auto& row : json.at(list)) {
      for (const std::string& key : may_differ) EXPECT_EQ(row.erase(key), 1) << key;
    }
    std::ranges::sort(json.at(list).get_ref<nlohmann::json::array_t&>(), {},
                      [](const auto& row) { return row.dump(); });
    return json;
  };
  EXPECT_EQ(nlohmann::json::diff(result("--max-memory=1GB"), result(in_parts(recording))).dump(1), "[]");
}

void expect_same_findings(const fs::path& recording) {
  expect_same_json("check", recording, "findings", {"message", "evidence", "help", "text"});
}

void expect_same_summary(const fs::path& recording) {
  const auto totals = [&](const std::string& memory) {
    std::map<std::string, int64_t> sums;
    const auto report =
        nlohmann::json::parse(run_command({"report", "--format=json", recording, memory}).out);
    for (const auto& row : report.at("summary")) {
      for (const char* key : {"launches", "samples", "total ns"})
        sums[key] += row.at(key).is_null() ? 0 : row.at(key).get<int64_t>();
      sums["executables"] += row.at("alike").is_null() ? 1 : row.at("alike").get<int64_t>();
    }
    return sums;
  };
  auto whole = totals("--max-memory=1GB");
  EXPECT_EQ(totals(in_parts(recording)), whole);
  if (whole["executables"] > 8) return;  // they are then grouped in the order in which they are met
  expect_same_json("report", recording, "summary", {"graph", "stretch", "host ns", "delay ns"});
}

class InParts : public testing::TestWithParam<std::string> {};

TEST_P(InParts, RecordingsFromAGpuGiveWhatTheyGiveWhole) {
  size_t split = 0;
  for (const fs::path& recording : fs::directory_iterator(kSourceFolder / "tests/recordings" / GetParam())) {
    if (recording.extension() != ".ctrace") continue;
    SCOPED_TRACE(recording.filename());
    if (parts_of(recording) <= load(recording).processes.size()) continue;
    ++split;
    expect_same_summary(recording);
    // It is one step from the threshold of graph-cache-growth, which parts judge on a sample of the launches.
    if (recording.stem() == "compiled-lengths") {
      EXPECT_THAT(
          run_command({"check", recording, in_parts(recording)}).out,
          testing::ContainsRegex("^warning.(recapture-churn|graph-cache-growth).*0 errors, 1 warning"));
      continue;
    }
    expect_same_findings(recording);
    expect_same_tables(recording);
  }
  EXPECT_GT(split, 0);
}
INSTANTIATE_TEST_SUITE_P(Parts, InParts,
                         testing::Values(".", "advice", "healthy", "light", "mistakes", "models"));

TEST(Parts, StalePointerIsFoundAmongManyGraphsAndLongAfterItsFree) {
  const TemporaryFolder folder;
  Synthetic program(folder / "a.ctrace");
  std::vector<Synthetic::Kernel> kernels = chain_of(20, 5);
  std::vector<ExecutableId> executables;
  for (uint32_t line = 1; line <= 30; ++line) {
    program.set_origin("/app/model.py", line);
    kernels[3].pointer = program.allocate(4096);
    executables.push_back(program.build(kernels));
    if (line == 17) program.free(kernels[3].pointer);
  }
  for (size_t launch = 0; launch < 3000; ++launch) {
    program.launch(executables[launch % (launch < 2000 ? 10 : 30)], 10'000);
    program.synchronize();
  }
  program.finish();
  ASSERT_GT(parts_of(folder / "a.ctrace"), 10);
  const Outcome found = run_command({"check", folder / "a.ctrace", in_parts(folder / "a.ctrace")});
  EXPECT_THAT(found.out,
              testing::AllOf(testing::HasSubstr("[stale-pointer]"), testing::HasSubstr("model.py:17")));
  EXPECT_THAT(run_command({"report", folder / "a.ctrace", in_parts(folder / "a.ctrace")}).out,
              testing::HasSubstr("read in parts"));
  EXPECT_THAT(run_command({"check", folder / "a.ctrace", "--max-memory=500"}).err,
              testing::HasSubstr("such as 500MB"));
  expect_same_findings(folder / "a.ctrace");
  expect_same_summary(folder / "a.ctrace");
  expect_same_tables(folder / "a.ctrace");
}

TEST(Parts, FindingOfManyRanksIsToldOnceWhileFewAreInMemory) {
  const TemporaryFolder folder;
  for (uint32_t rank = 0; rank < 40; ++rank) {
    Synthetic program(folder / "a.ctrace", rank);
    program.set_origin("/app/model.py", 3);
    std::vector<Synthetic::Kernel> kernels = chain_of(20, 5);
    kernels[3].pointer = program.allocate(4096);
    const ExecutableId executable = program.build(kernels);
    if (rank % 10 == 7) program.free(kernels[3].pointer);
    program.launch(executable, 10'000);
    program.finish();
  }
  EXPECT_THAT(run_command({"check", folder / "a.ctrace", in_parts(folder / "a.ctrace")}).out,
              testing::HasSubstr("in ranks 7, 17, 27, 37"));
  expect_same_findings(folder / "a.ctrace");
  expect_same_summary(folder / "a.ctrace");
}

}  // namespace
}  // namespace ctrace::test
