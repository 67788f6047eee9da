// Lines, modules and phases in the programs of models.py and jax_models.py, and in the example server.
#include <gmock/gmock.h>

#include <nlohmann/json.hpp>
#include <regex>

#include "analysis/findings/diagnosis.h"
#include "analysis/gpu_ranges.h"
#include "analysis/graph_selection.h"
#include "analysis/naming.h"
#include "analysis/time_sums.h"
#include "report/reports.h"
#include "tests/gpu/traced.h"

namespace ctrace::test {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsSupersetOf;
using testing::StartsWith;

// A name that ends in "-warm" runs after the plain one, in its compiler's cache.
const Process& model(const std::string& name) {
  static const TemporaryFolder caches;
  const std::string plain = name.substr(0, name.find('-'));
  if (name != plain) model(plain);
  std::vector<std::string> command = {"env", "TORCHINDUCTOR_CACHE_DIR=" + (caches / plain).string()};
  const bool is_jax = plain == "scopes" || plain == "flax";
  std::ranges::copy(plain == "server"
                        ? python("examples/server.py", {"--steps=100", "--slow-layer=3"})
                        : python(is_jax ? "tests/gpu/jax_models.py" : "tests/gpu/models.py", {plain}),
                    std::back_inserter(command));
  return recorded("models/" + name, command).process;
}

Json model_report(const std::string& name, const std::string& report, const ReportChoice& choice = {}) {
  return report_json(make_report(report, Trace{{model(name)}}, choice));
}

Json origins_by(const std::string& name, const std::string& by) {
  return model_report(name, "origins", {.by = by})["origins"];
}

Json row_for(const Json& rows, const std::string& origin) {
  const auto found = std::ranges::find(rows, Json(origin), [](const Json& row) { return row["origin"]; });
  return found == rows.end() ? Json() : *found;
}

// The line and the module come by separate routes, so where they agree both are right: the line calls the
// module, or is in its class. Work outside any module must be on a line that calls none.
bool is_right(const Process& process, const Origin& origin) {
  if (!origin.frame || !is_users(*origin.frame) || origin.phase == Phase::kUnknown) return false;
  const std::string line(process.source_line(*origin.frame));
  if (origin.module == ModuleId{})
    return std::regex_search(
        line, std::regex("optim|optax|loss|cross_entropy|logits|tokens|cuMemcpy|jnp.full|jnp.ones"));
  const ModuleTree& modules = process.source.modules;
  const ModelModule& module = modules[origin.module];
  const std::string& name = modules[module.parent].class_name == "Sequential" && !contains(line, module.name)
                                ? modules[module.parent].name
                                : module.name;
  if (origin.frame->qualified.starts_with(module.class_name + ".") || contains(line, name) ||
      contains(origin.frame->qualified, "." + module.class_name + ".") || origin.frame->function == name)
    return true;
  // A plain function that a method of the module has called.
  return !contains(origin.frame->qualified, "Layer.") && !origin.frame->qualified.ends_with(".forward") &&
         !origin.frame->file.ends_with("models.py");
}

struct ModelCase {
  const char* name;
  const char* slowest;  // of its layers
};

class RecordedModel : public Recorded, public testing::WithParamInterface<ModelCase> {};

TEST_P(RecordedModel, NineteenTwentiethsOfItsTimeHaveTheRightLineAndModule) {
  const Process& process = model(GetParam().name);
  TimeSums sums([&](const TimedPart& part) {
    return std::set<std::string>{is_right(process, part.origin)
                                     ? "right"
                                     : part.origin.text + " " + module_text(process, part.origin)};
  });
  for (const auto& [id, executable] : process.built.executables) {
    if (const Profile profile = profile_of(process, executable); !profile.samples.empty()) sums.add(profile);
  }
  for (const EagerWork& work : eager_work(process)) {
    if (!work.is_setup) sums.add(process, work);
  }
  double all = 0;
  std::string wrong;
  for (const auto& [key, sum] : sums.by_key) {
    all += sum.total();
    wrong += key + ": " + std::to_string(sum.total()) + "\n";
  }
  const double share = sums.by_key["right"].total() / all;
  EXPECT_GE(share, 0.95) << wrong;
  std::cout << GetParam().name << ": " << 100 * share << "% right\n";
  EXPECT_THAT(process.status.notices, testing::Not(Contains(HasSubstr("PyTorch"))));
  for (const Finding& finding : diagnose(Trace{{process}}).findings) ADD_FAILURE() << finding.message;
}

TEST_P(RecordedModel, ItsSlowLayerComesFirst) {
  const std::regex numbered(R"(.*[._]?[0-9]+)");
  for (const Json& row : origins_by(GetParam().name, "module")) {
    if (!std::regex_match(row["origin"].get<std::string>(), numbered)) continue;
    EXPECT_THAT(row["origin"].get<std::string>(), StartsWith(GetParam().slowest));
    return;
  }
  FAIL() << "it has no layers";
}

INSTANTIATE_TEST_SUITE_P(
    Recorded, RecordedModel,
    testing::Values(ModelCase{"batch_sizes", "layers.2"}, ModelCase{"eager", "layers.2"},
                    ModelCase{"train", "layers.2"}, ModelCase{"graphed", "layers.2"},
                    ModelCase{"compiled", "layers.2"}, ModelCase{"compiled-warm", "layers.2"},
                    ModelCase{"compiled_by_layer", "layers.2"}, ModelCase{"train_compiled", "layers.2"},
                    ModelCase{"train_compiled-warm", "layers.2"}, ModelCase{"generate", "model.layers."},
                    ModelCase{"resnet", "layer4"}, ModelCase{"scopes", "layer_2"},
                    ModelCase{"flax", "Model.Block_2"}, ModelCase{"server", "layers.3"}),
    [](const auto& test) { return std::regex_replace(test.param.name, std::regex("-"), "_"); });

// The modules of the matrix products in a phase, in the order of their nodes, without repeats.
std::vector<std::string> projections_of(const Process& process, Phase phase) {
  std::vector<std::string> paths;
  for (const auto& [id, graph] : process.built.graphs) {
    for (const SharedNode& node : graph.nodes) {
      const Origin& origin = process.origin(node->created.origin);
      const std::string& path = process.module_path(origin);
      if (origin.phase == phase && node_label(process, *node->params).starts_with("nvjet") &&
          std::ranges::find(paths, path) == paths.end())
        paths.push_back(path);
    }
  }
  return paths;
}

TEST_F(Recorded, EveryProjectionIsNamedInItsTurnForwardAndBackward) {
  std::vector<std::string> expected;
  for (const char* layer : {"0", "1", "2", "3"}) {
    for (const char* part : {"attention.qkv", "attention.out", "mlp.gate", "mlp.up", "mlp.down"})
      expected.push_back(std::string("layers.") + layer + "." + part);
  }
  expected.emplace_back("head");
  for (const std::string name : {"compiled", "compiled-warm", "compiled_by_layer"})
    EXPECT_EQ(projections_of(model(name), Phase::kForward), expected) << name;
  for (const std::string name : {"train", "graphed", "train_compiled", "train_compiled-warm"}) {
    EXPECT_EQ(projections_of(model(name), Phase::kForward), expected) << name;
    EXPECT_THAT(projections_of(model(name), Phase::kBackward),
                testing::ElementsAreArray(expected.rbegin(), expected.rend()))
        << name;
  }
}

TEST_F(Recorded, TheSlowBackwardComesFirstWithItsForwardLine) {
  const Json slowest = model_report("train", "nodes")["nodes"][0];
  EXPECT_EQ(slowest["module"], "embedding");
  EXPECT_EQ(slowest["class"], "Embedding");
  EXPECT_EQ(slowest["phase"], "backward");
  EXPECT_THAT(slowest["origin"].get<std::string>(), HasSubstr("IndexBackward0"));
  EXPECT_EQ(model("train").source.stacks.source_lines.at({slowest["file"], slowest["line"]}),
            "return self.table[tokens]");
  EXPECT_THAT(slowest["stack"].get<std::string>(), HasSubstr(" in loss_of < "));
  EXPECT_EQ(row_for(origins_by("train", "phase"), "optimizer")["nodes"], 5);
}

TEST_F(Recorded, AFusedKernelHasAllItsLines) {
  for (const std::string name : {"compiled", "compiled-warm"}) {
    const Process& process = model(name);
    std::set<std::string_view> lines;
    for (const auto& [id, origin] : process.source.origins) {
      if (process.module_path(origin) != "layers.1.mlp" || origin.phase != Phase::kForward) continue;
      for (const Frame& line : origin.lines) lines.insert(process.source_line(line));
    }
    EXPECT_THAT(lines, IsSupersetOf({"gate = functional.silu(self.gate(x))", "gated = gate * self.up(x)"}));
  }
}

TEST_F(Recorded, ClassesAndFunctionsSumOverTheLayers) {
  const Json modules = origins_by("eager", "module");
  double layers = 0;
  for (const char* layer : {"layers.0.mlp", "layers.1.mlp", "layers.2.mlp", "layers.3.mlp"})
    layers += row_for(modules, layer)["total ns"].get<double>();
  EXPECT_NEAR(row_for(origins_by("eager", "class"), "Mlp")["total ns"].get<double>(), layers, 4);
  EXPECT_EQ(origins_by("eager", "function")[0]["origin"], "Linear.forward (models.py)");
  EXPECT_EQ(row_for(origins_by("eager", "function"), "Mlp.forward (models.py)")["module"], "layers.*.mlp");
}

TEST_F(Recorded, SharesAndTimesPerReplayHaveOneDenominator) {
  const Json rows = model_report("train_compiled", "origins")["origins"];
  const auto ratio = [](const Json& row) {
    return row["per replay ns"].get<double>() / row["share"].get<double>();
  };
  for (const Json& row : rows) {
    if (row["nodes"] == 0) continue;
    EXPECT_NEAR(ratio(row) / ratio(rows[0]), 1, 0.01) << row;
    EXPECT_TRUE(row["bytes per second"].is_null()) << row;  // some have memsets beside their kernels
  }
}

TEST_F(Recorded, AModulesTimeIsThatOfItsParts) {
  const Json rows = origins_by("train", "module");
  double parts = 0;
  for (const std::string part : {"attention_norm", "attention", "mlp_norm", "mlp"})
    parts += row_for(rows, "layers.3." + part)["total ns"].get<double>();
  const double layer = row_for(rows, "layers.3")["total ns"].get<double>();
  EXPECT_GT(layer, parts);  // it adds the residuals itself
  EXPECT_LT(layer, 1.1 * parts);
}

TEST_F(Recorded, AutotuningCountsOnlyWhenAskedFor) {
  const auto eager_time = [](bool setup) {
    double time = 0;
    for (const Json& row : Json(model_report("scopes", "kernels", {.setup = setup})["kernels"]))
      time += row["eager ns"].is_null() ? 0 : row["eager ns"].get<double>();
    return time;
  };
  EXPECT_GT(eager_time(true), 10 * eager_time(false));
}

std::vector<std::string> labels_of(const std::string& name, const std::string& selector) {
  const Trace trace{{model(name)}};
  std::vector<std::string> labels;
  for (const SelectedGraph& graph : select_graphs(trace, selector))
    labels.push_back(
        std::regex_replace(graph_label(*graph.process, graph.graph), std::regex(R"( \(\S+:\d+\))"), ""));
  return labels;
}

TEST_F(Recorded, GraphsAreNamedInTheUsersTermsAndStillMatchTheirOldLabels) {
  EXPECT_THAT(labels_of("batch_sizes", "capture"),
              ElementsAre("capture(n=1)", "capture(n=8)", "capture(n=32)"));
  EXPECT_THAT(labels_of("batch_sizes", "graph (models.py:*) grid 1024"), ElementsAre("capture(n=8)"));
  EXPECT_THAT(labels_of("train_compiled", " of Decoder"),
              ElementsAre("forward of Decoder.forward", "backward of Decoder.forward"));
  EXPECT_THAT(labels_of("graphed", "graph"), ElementsAre("graph forward", "graph backward"));
  EXPECT_THAT(labels_of("scopes", "XlaModule:#*jit_step"), ElementsAre("step"));
  EXPECT_THAT(labels_of("server", "size=8*layers.3"),
              ElementsAre("run(size=8) starting at layers.3.self_attn.o_proj"));
}

TEST_F(Recorded, IgnoreMatchesTheModelsLineAndTheOneThatTheFirstReleaseGave) {
  const Process& process = model("compiled");
  const auto found = std::ranges::find_if(process.source.origins, [&](const auto& entry) {
    return entry.second.caller && process.module_path(entry.second) == "layers.1.mlp.up";
  });
  ASSERT_NE(found, process.source.origins.end());
  const Finding finding{.id = "stale-pointer",
                        .call = {},
                        .places = {{.process = &process, .moment = Moment{{.origin = found->first}, {}}}},
                        .cause = {}};
  EXPECT_TRUE(Silencer("stale-pointer@models.py:* in forward").silences(finding));
  EXPECT_TRUE(Silencer("stale-pointer@/c*.py:* in partition_0").silences(finding));
  EXPECT_FALSE(Silencer("stale-pointer@models.py:* in resnet").silences(finding));
}

TEST_F(Recorded, EachSampledReplayHasNestedSpansOfPhaseModuleAndLine) {
  std::vector<std::string> nest;
  std::vector<Period> spans;
  for (const GpuRange& range : gpu_ranges(model("train"))) {
    if (!range.is_of_model) continue;
    nest.resize(range.depth);
    spans.resize(range.depth);
    if (!spans.empty()) {
      ASSERT_GE(range.start, spans.back().start);
      ASSERT_LE(range.end, spans.back().end);
    }
    nest.push_back(*range.name);
    spans.push_back({.start = range.start, .end = range.end});
    if (nest.size() == 5 && nest[0] == "backward" && nest[3] == "layers.2.mlp.up") break;
  }
  EXPECT_THAT(
      nest, ElementsAre("backward", "layers.2", "layers.2.mlp", "layers.2.mlp.up", StartsWith("models.py:")));
}

TEST_F(OnGpu, LayerTotalsAreWithinFivePercentOfTorchProfilers) {
  const Traced profiled{.process = {},
                        .out = run({.words = python("tests/gpu/models.py", {"profiled"})}).out};
  const Json eager = origins_by("eager", "module");
  const Process decode = trace_now(python("tests/gpu/models.py", {"decode"})).process;
  const Json replayed = report_json(make_report("origins", Trace{{decode}}, {.by = "module"}))["origins"];
  constexpr double kEagerSteps = 201;
  for (const std::string layer : {"layers.0", "layers.1", "layers.2", "layers.3"}) {
    const auto expected = static_cast<double>(profiled.fact(layer));
    const double of_eager = row_for(eager, layer)["total ns"].get<double>() / kEagerSteps / expected;
    const double of_replay = row_for(replayed, layer)["per replay ns"].get<double>() / expected;
    EXPECT_NEAR(of_eager, 1, 0.05) << layer;
    EXPECT_NEAR(of_replay, 1, 0.05) << layer;
    std::cout << layer << ": eager " << of_eager << ", replayed " << of_replay << "\n";
  }
}

TEST_F(Recorded, ReadmeExampleHasItsMistakeFoundAtItsLine) {
  const Trace trace{{recorded("stale-input", python("examples/stale_input.py")).process}};
  const Diagnosis diagnosis = diagnose(trace);
  ASSERT_EQ(diagnosis.findings.size(), 1);
  EXPECT_EQ(diagnosis.findings[0].id, "stale-pointer");
  EXPECT_EQ(diagnosis.findings[0].origin().text, "stale_input.py:49 in main");
}

}  // namespace
}  // namespace ctrace::test
