// A recording that is read in parts must give what it gives when it is read whole.
#include <gmock/gmock.h>
#include <sqlite3.h>

#include <nlohmann/json.hpp>

#include "loading/recordings.h"
#include "tests/support/queries.h"
#include "tests/support/synthetic.h"

namespace ctrace::test {
namespace {

constexpr uint64_t kLittleMemory = 100'000;
const std::string kInParts = "--max-memory=" + std::to_string(kLittleMemory);

size_t parts_of(const fs::path& recording) {
  Recordings recordings({&recording, 1}, {.memory = kLittleMemory});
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
  EXPECT_EQ(sqlite3_exec(database, query.c_str(), add, &rows, nullptr), SQLITE_OK) << sqlite3_errmsg(database);
  sqlite3_close(database);
  std::ranges::sort(rows);
  return rows;
}

void expect_same_tables(const fs::path& recording) {
  const TemporaryFolder folder;
  ASSERT_EQ(run_command({"export", recording, "-o", folder / "whole.sqlite"}).status, 0);
  ASSERT_EQ(run_command({"export", recording, "-o", folder / "parts.sqlite", kInParts}).status, 0);
  // Strings are numbered in the order in which they are met, and each part has its own steps.
  for (const std::string table :
       {"* FROM work", "* FROM coverage", "* FROM graphs", "* FROM captures", "* FROM executables",
        "* FROM launches", "* FROM nodes", "* FROM edges", "* FROM arguments", "* FROM origins",
        "* FROM modules", "* FROM findings", "start, end, text FROM NVTX_EVENTS",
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

void expect_same_findings(const fs::path& recording) {
  const Outcome whole = run_command({"check", "--format=json", recording});
  const Outcome parts = run_command({"check", "--format=json", recording, kInParts});
  EXPECT_EQ(parts.status, whole.status) << parts.err;
  EXPECT_EQ(nlohmann::json::diff(nlohmann::json::parse(whole.out), nlohmann::json::parse(parts.out)).dump(1), "[]");
}

void expect_same_summary(const fs::path& recording) {
  const auto summary = [&](const std::string& memory) {
    return run_command({"report", "--format=csv", recording, memory}).out;
  };
  EXPECT_EQ(summary(kInParts), summary("--max-memory=1GB"));
}

class InParts : public testing::TestWithParam<std::string> {};

TEST_P(InParts, RecordingsFromAGpuGiveWhatTheyGiveWhole) {
  size_t split = 0;
  for (const fs::path& recording : fs::directory_iterator(kSourceFolder / "tests/recordings" / GetParam())) {
    if (recording.extension() != ".ctrace") continue;
    SCOPED_TRACE(recording.filename());
    if (parts_of(recording) <= load(recording).processes.size()) continue;
    ++split;
    expect_same_findings(recording);
    expect_same_summary(recording);
    expect_same_tables(recording);
  }
  EXPECT_GT(split, 0);
}
INSTANTIATE_TEST_SUITE_P(Parts, InParts, testing::Values(".", "advice", "healthy", "light", "mistakes", "models"));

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
  const Outcome found = run_command({"check", folder / "a.ctrace", kInParts});
  EXPECT_THAT(found.out, testing::AllOf(testing::HasSubstr("[stale-pointer]"), testing::HasSubstr("model.py:17")));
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
  EXPECT_THAT(run_command({"check", folder / "a.ctrace", kInParts}).out, testing::HasSubstr("in ranks 7, 17, 27, 37"));
  expect_same_findings(folder / "a.ctrace");
  expect_same_summary(folder / "a.ctrace");
}

}  // namespace
}  // namespace ctrace::test
