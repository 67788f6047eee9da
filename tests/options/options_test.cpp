#include "options/options.h"

#include <gmock/gmock.h>

#include "options/output_name.h"
#include "options/values.h"
#include "tests/support/expected.h"

namespace ctrace {
namespace {

EnvironmentOptions read(std::vector<const char*> entries) {
  entries.push_back(nullptr);
  return read_options(entries.data());
}

TEST(Options, AreReadInAnyCase) {
  const EnvironmentOptions read_back =
      read({"PATH=/bin", "CUPTI_TRACE_GRAPH_TRACE=Node", "CUPTI_TRACE_DRIVER_QUERIES=FALSE",
            "CUPTI_TRACE_SAMPLE_EVERY=5", "CUPTI_TRACE_EXPORT="});
  EXPECT_EQ(read_back.options.graph_trace, GraphTrace::kNode);
  EXPECT_FALSE(read_back.options.driver_queries);
  EXPECT_EQ(read_back.options.sample_every, 5);
  EXPECT_EQ(read_back.options.export_format, "json");
  EXPECT_THAT(read_back.errors, testing::IsEmpty());
}

TEST(Options, BadValueKeepsTheDefaultAndSaysWhatWasExpected) {
  const EnvironmentOptions read_back =
      read({"CUPTI_TRACE_GRAPH_TRACE=nodes", "CUPTI_TRACE_SAMPLE_EVERY=-1", "CUPTI_TRACE_OUPUT=x"});
  EXPECT_EQ(read_back.options.graph_trace, GraphTrace::kSampled);
  EXPECT_EQ(read_back.options.sample_every, RecordingOptions().sample_every);
  EXPECT_EQ(read_back.errors.size(), 2);
  EXPECT_EQ(read_back.warnings.size(), 1);
  test::expect_text("errors: bad variables",
                    test::text_of_lines(read_back.errors) + test::text_of_lines(read_back.warnings));
}

TEST(Values, TimesAndSizesTakeTheUnitsThatPeopleWrite) {
  using namespace std::chrono_literals;
  for (const char* time : {"90", "90s", "90 S", "1.5min", "90000ms", "0.025h"})
    EXPECT_EQ(parse_time(time), 90s) << time;
  for (const char* size : {"2G", "2GiB", "2 gib", "2048M", "2147483648"})
    EXPECT_EQ(parse_size(size), 1U << 31U) << size;
  EXPECT_EQ(parse_size("2GB"), 2'000'000'000);
  for (const char* bad : {"", "s", "-1", "1,5", "nan", "inf", "1e3", "10 parsecs", "99999999999999999999"}) {
    EXPECT_THROW(parse_time(bad), std::invalid_argument) << bad;
    EXPECT_THROW(parse_size(bad), std::invalid_argument) << bad;
  }
}

TEST(Values, TimeInSeveralUnitsIsTheirSum) {
  using namespace std::chrono_literals;
  EXPECT_EQ(parse_time("1m30s"), 90s);
  EXPECT_EQ(parse_time("1H 2min 3.5s"), 1h + 2min + 3500ms);
  for (const char* bad : {"1m30", "1 30s", "1m-30s", "1m.5s", "1.2.3s", "1m30x"})
    EXPECT_THROW(parse_time(bad), std::invalid_argument) << bad;
}

TEST(Options, SmallestSizeIsTakenInBothOfItsSpellings) {
  EXPECT_EQ(read({"CUPTI_TRACE_MAX_SIZE=4MB"}).options.max_size, 4'000'000);
  EXPECT_EQ(read({"CUPTI_TRACE_MAX_SIZE=4M"}).options.max_size, 4U << 20U);
  EXPECT_EQ(read({"CUPTI_TRACE_MAX_SIZE=3.9MB"}).errors.size(), 1);
}

TEST(Options, WindowsThatCannotWorkAreRefusedWithTheRemedy) {
  const EnvironmentOptions read_back = read({"CUPTI_TRACE_CAPTURE_RANGE_END=stop-shutdown",
                                             "CUPTI_TRACE_MAX_SIZE=1M", "CUPTI_TRACE_CAPTURE_RANGE=NVTX"});
  EXPECT_EQ(read_back.errors.size(), 3);
  test::expect_text("errors: windows that cannot work", test::text_of_lines(read_back.errors));
}

TEST(OutputName, ExpandsAsInNsightSystems) {
  setenv("CTRACE_TEST_RANK", "3", 1);
  EXPECT_EQ(expand_output_name("out/%h-%p-%q{CTRACE_TEST_RANK}-100%%.json", 42),
            "out/" + host_name() + "-42-3-100%");
}

TEST(OutputName, RefusesWhatItCannotExpand) {
  for (const char* pattern : {"50%", "%x", "%q{CTRACE_TEST_UNSET}", "%q{OPEN", "folder/", ".json", "."}) {
    EXPECT_THROW(expand_output_name(pattern, 1), std::invalid_argument) << pattern;
  }
}

TEST(OutputName, LiteralPatternGivesTheNameBack) {
  for (const char* name : {"/a%p/b", "trace.json", "x.ctrace"})
    EXPECT_EQ(expand_output_name(literal_pattern(name), 1), name);
}

TEST(OutputName, InterpreterIsNamedByItsScript) {
  using Words = std::vector<std::string>;
  EXPECT_EQ(program_name(Words{"/usr/bin/python3", "-u", "models/decode.py", "x.py"}), "decode");
  EXPECT_EQ(program_name(Words{"python", "-m", "vllm"}), "vllm");
  EXPECT_EQ(program_name(Words{"./app", "data.py"}), "app");
}

}  // namespace
}  // namespace ctrace
