// Holds our tables against NVIDIA's headers: the build's own, and those in CTRACE_TEST_HEADERS (a PATH-like
// list).
#include <gmock/gmock.h>

#include <cstdlib>
#include <cstring>
#include <map>
#include <regex>
#include <set>
#include <sstream>

#include "injection/cuda/calls/call_table.h"
#include "injection/cuda/decode/attributes.h"
#include "recording/node_params.h"
#include "tests/support/subprocess.h"

namespace ctrace::test {
namespace {

// The matches of a pattern in every copy of a header: its first group, and its second if it has one.
std::map<std::string, std::string> find_in(const std::string& header, const std::string& pattern) {
  const char* more = std::getenv("CTRACE_TEST_HEADERS");
  std::istringstream folders(std::string(CTRACE_HEADERS ":") + (more == nullptr ? "" : more));
  const std::regex expression(pattern);
  std::map<std::string, std::string> found;
  for (std::string folder; std::getline(folders, folder, ':');) {
    if (!fs::exists(fs::path(folder) / header)) continue;
    for (const std::string& line : lines_of(read_file(fs::path(folder) / header))) {
      std::smatch match;
      if (line.find('=') != std::string::npos && std::regex_search(line, match, expression))
        found[match[1]] = match[2];
    }
  }
  return found;
}

std::set<std::string> needing_no_record() {
  std::set<std::string> names;
  for (const std::string& line :
       lines_of(read_file(kSourceFolder / "tests/injection/unrecorded_calls.txt"))) {
    std::istringstream words(line.starts_with('#') || line.ends_with(':') ? "" : line);
    for (std::string name; words >> name;) names.insert(name);
  }
  return names;
}

TEST(Headers, EveryGraphCaptureAndLaunchCallIsHandledOrListed) {
  const std::set<std::string> listed = needing_no_record();
  for (const auto& [header, prefix] :
       {std::pair("cupti_driver_cbid.h", "cu"), std::pair("cupti_runtime_cbid.h", "cuda")}) {
    const auto calls = find_in(header, R"(_CBID_(\w*(?:Graph(?!ics)|Captur|Launch|UserObject)\w*) *=)");
    EXPECT_GT(calls.size(), 100);
    for (const auto& [id, unused] : calls) {
      const injection::CallName name = injection::parse_call_name(id);
      const bool handled = prefix == std::string("cu") ? injection::find_handler(name.versioned) != nullptr
                                                       : injection::is_recorded_runtime_call(name.written);
      EXPECT_NE(handled, listed.contains(name.written.substr(std::strlen(prefix)))) << id;
    }
  }
}

TEST(Headers, EveryLaunchAttributeIsDecoded) {
  const auto ids = find_in("cuda.h", R"(^[ ,]*(CU_LAUNCH_ATTRIBUTE_\w+) *= *(\d+))");
  EXPECT_GE(ids.size(), 15);
  for (const auto& [name, id] : ids) {
    LaunchAttributes attributes;
    injection::decode_attribute(static_cast<uint32_t>(std::stoul(id)), {}, attributes);
    EXPECT_TRUE(attributes.unknown.empty()) << name;
  }
}

TEST(Headers, EveryNodeTypeHasItsOwnParameters) {
  EXPECT_EQ(find_in("cuda.h", R"(^[ ,]*(CU_GRAPH_NODE_TYPE_\w+) *= *(\d+))").size(),
            std::variant_size_v<NodeParams> - 1);
}

TEST(Headers, ResultsHaveTheirNames) {
  const auto expect_names = [](const std::string& prefix, Enumeration ours, size_t at_least) {
    const auto values = find_in("cuda.h", "^[ ,]*(" + prefix + R"(\w+) *= *(\w+))");
    EXPECT_GE(values.size(), at_least);
    for (const auto& [name, value] : values)
      EXPECT_EQ(name_in(ours, static_cast<uint32_t>(std::stoul(value, nullptr, 0))), name);
  };
  expect_names("CUDA_GRAPH_INSTANTIATE_(?!FLAG)", enumeration(InstantiateResult()), 6);
  expect_names("CU_GRAPH_EXEC_UPDATE_", enumeration(UpdateResult()), 9);
  expect_names("CUDA_ERROR_STREAM_CAPTURE_", enumeration(DriverResult()), 8);
}

}  // namespace
}  // namespace ctrace::test
