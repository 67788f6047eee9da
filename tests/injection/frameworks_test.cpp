// The readers of Python's variables and of PyTorch, called without a GPU. CTRACE_TEST_PYTHONS and
// CTRACE_TEST_PYTORCHES list interpreters as PATH lists folders.
#include <gmock/gmock.h>

#include <cstdlib>
#include <sstream>

#include "tests/support/queries.h"

namespace ctrace::test {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using testing::StartsWith;

std::vector<std::string> interpreters_in(const char* variable) {
  const char* list = std::getenv(variable);
  std::istringstream paths(list == nullptr ? "" : list);
  std::vector<std::string> all;
  for (std::string path; std::getline(paths, path, ':');) all.push_back(path);
  return all;
}

struct Probed {
  Outcome outcome;
  Process process;
};

Probed probe(const std::string& python, const std::string& script, const std::string& function = "",
             std::vector<std::string> variables = {}) {
  const TemporaryFolder folder;
  variables.insert(variables.end(), {"CUPTI_TRACE_OUTPUT=out", "CUPTI_TRACE_FINISH=off"});
  const Outcome outcome = run({.words = {python, kSourceFolder / "tests/injection" / script,
                                         kBuildFolder / "tests/injection/libmodel_probe.so", function},
                               .folder = folder.path(),
                               .variables = variables});
  EXPECT_EQ(outcome.status, 0) << python << "\n" << outcome.err;
  return {.outcome = outcome, .process = load_one(folder / "out")};
}

std::vector<std::string> labels_without_places(const Process& process, std::string Graph::* label) {
  std::vector<std::string> labels;
  for (const auto& [id, graph] : process.built.graphs)
    labels.push_back((graph.*label).substr(0, (graph.*label).rfind(" (")));
  return labels;
}

TEST(PythonVariables, NameSiblingGraphs) {
  std::vector<std::string> pythons = interpreters_in("CTRACE_TEST_PYTHONS");
  pythons.emplace_back("python3");
  for (const std::string& python : pythons) {
    EXPECT_THAT(labels_without_places(probe(python, "python_labels.py").process, &Graph::label),
                ElementsAre("capture(n=1)", "capture(n=8)", "in_a_loop(size=-3)", "in_a_loop(size=1000)",
                            "by_two(layer=5, tokens=0)", "by_two(layer=5, tokens=16)",
                            "by_two(layer=6, tokens=16)", "graph(batch=4)", "graph(batch=32)"))
        << python;
  }
}

TEST(PythonVariables, AreLeftOutWithTheArguments) {
  const Process process = probe("python3", "python_labels.py", "", {"CUPTI_TRACE_ARGUMENTS=off"}).process;
  EXPECT_THAT(labels_without_places(process, &Graph::label), testing::Each("graph"));
  for (const Change& change : process.host.changes)
    EXPECT_THAT(std::get<record::CaptureBegan>(change.record).variables, IsEmpty());
}

TEST(PythonOptimizers, SettingsThatChangeAfterTheCaptureAreSeenOnce) {
  std::vector<std::string> pythons = interpreters_in("CTRACE_TEST_PYTHONS");
  pythons.emplace_back("python3");
  for (const std::string& python : pythons) {
    const Process process = probe(python, "python_optimizers.py").process;
    std::vector<std::tuple<std::string, float, float>> changes;
    for (const auto& changed : process.evidence.all<record::SettingChanged>())
      changes.emplace_back(changed.name, changed.captured_value.value_or(-1), changed.value.value_or(-1));
    EXPECT_THAT(changes, ElementsAre(std::tuple("lr", 1, 0.25), std::tuple("betas[1]", 0.75, 0.125),
                                     std::tuple("lr", -1, 2)))
        << python;
  }
}

class PyTorchOnCpu : public testing::Test {
 protected:
  void SetUp() override {
    if (pythons_.empty()) GTEST_SKIP() << "needs CTRACE_TEST_PYTORCHES";
  }

  static void expect_right_origins(const Probed& probed) {
    constexpr size_t kProducts =
        size_t{2} * (6 + 11);  // in two steps; the first projection's input needs no gradient
    const std::vector<std::string> lines = lines_of(probed.outcome.out);
    EXPECT_EQ(lines.size(), 2 * kProducts);
    EXPECT_THAT(probed.process.status.notices, IsEmpty());
    for (const std::string& line : lines) {
      const Origin& origin = probed.process.origin(OriginId{static_cast<uint32_t>(std::stoul(line))});
      const Frame frame = origin.frame.value_or(Frame());
      EXPECT_FALSE(origin.needs_recompiling);
      EXPECT_EQ(probed.process.module_path(origin) + " " + std::string(name_of(origin.phase)) + " " +
                    std::to_string(frame.line),
                line.substr(line.find(' ') + 1));
      EXPECT_EQ(frame.function_text(), "Projection.forward (pytorch_models.py)");
    }
  }

  const std::vector<std::string> pythons_ = interpreters_in("CTRACE_TEST_PYTORCHES");
};

TEST_F(PyTorchOnCpu, ForwardAndBackwardHaveTheirModuleAndLine) {
  for (const std::string& python : pythons_) {
    for (const char* function : {"eager", "in_an_optimizers_closure", "layers_called_by_a_function",
                                 "on_a_worker_without_exit_handlers"}) {
      SCOPED_TRACE(python + " " + function);
      expect_right_origins(probe(python, "pytorch_models.py", function));
    }
  }
}

TEST_F(PyTorchOnCpu, ShapesNameGraphsWhereNoIntegerDiffers) {
  for (const std::string& python : pythons_) {
    const Probed probed = probe(python, "pytorch_models.py", "shapes");
    EXPECT_THAT(labels_without_places(probed.process, &Graph::label),
                ElementsAre("capture(x=2x7)", "capture(x=16x7)"));
    EXPECT_THAT(probed.outcome.err, testing::Not(testing::HasSubstr("Exception")));
  }
}

TEST_F(PyTorchOnCpu, AutogradTheCollectorAndTheCompilerSayWhomTheyWorkFor) {
  for (const std::string& python : pythons_) {
    SCOPED_TRACE(python);
    const auto [outcome, process] = probe(python, "pytorch_models.py", "for_others");
    std::vector<Origin> origins;
    for (const std::string& line : lines_of(outcome.out))
      origins.push_back(process.origin(OriginId{static_cast<uint32_t>(std::stoul(line))}));
    ASSERT_EQ(origins.size(), 3);
    EXPECT_EQ(process.source_line(process.origin(origins[0].backward_call).frame.value_or(Frame())),
              "y.sum().backward()");
    EXPECT_TRUE(origins[1].collecting);
    EXPECT_FALSE(origins[2].collecting);
    const auto& wishes = process.evidence.all<record::GraphsWanted>();
    ASSERT_EQ(wishes.size(), 1);
    EXPECT_EQ(wishes[0].skipped, "mutated inputs");
    EXPECT_EQ(process.origin(wishes[0].stamp.origin).text, "rope.py:7 in rotate");
  }
}

TEST_F(PyTorchOnCpu, CompiledCodeHasItsModuleAndLineFromAColdAndAWarmCache) {
  for (const std::string& python : pythons_) {
    const TemporaryFolder cache;
    for (const char* state : {"cold", "warm"}) {
      SCOPED_TRACE(python + " " + state);
      expect_right_origins(probe(python, "pytorch_models.py", "compiled",
                                 {"TORCHINDUCTOR_CACHE_DIR=" + cache.path().string()}));
    }
  }
}

TEST_F(PyTorchOnCpu, RecompilingLeavesTheUsersCacheEmpty) {
  const TemporaryFolder cache;
  expect_right_origins(
      probe(pythons_.back(), "pytorch_models.py", "compiled",
            {"TORCHINDUCTOR_CACHE_DIR=" + cache.path().string(), "CUPTI_TRACE_RECOMPILE=on"}));
  for (const auto& entry : fs::recursive_directory_iterator(cache.path()))
    EXPECT_FALSE(entry.is_regular_file()) << entry.path();
}

TEST_F(PyTorchOnCpu, AnUnknownCompilerIsMentionedOnceAndTheModelIsStillNamed) {
  const Probed probed = probe(pythons_.back(), "pytorch_models.py", "with_an_unknown_compiler");
  EXPECT_THAT(probed.process.status.notices,
              ElementsAre(StartsWith("kernels from torch.compile have no source lines or module names")));
  const Origin& first =
      probed.process.origin(OriginId{static_cast<uint32_t>(std::stoul(probed.outcome.out))});
  EXPECT_EQ(probed.process.module_path(first), "Model");
}

}  // namespace
}  // namespace ctrace::test
