#include "tests/support/queries.h"

#include <gtest/gtest.h>

#include "loading/recordings.h"

namespace ctrace::test {

fs::path fixture(const std::string& name) { return kSourceFolder / "tests/recordings" / (name + ".ctrace"); }

Trace load(const fs::path& recording) { return load_trace({&recording, 1}); }

Process load_one(const fs::path& recording) {
  Trace trace = load(recording);
  if (trace.processes.size() != 1)
    throw std::runtime_error(std::to_string(trace.processes.size()) + " processes in " + recording.string());
  return std::move(trace.processes.front());
}

Process load_vulkan(const fs::path& recording) {
  for (Process& process : load(recording).processes) {
    if (process.identity.vulkan) return std::move(process);
  }
  throw std::runtime_error(recording.string() + " has no file of the Vulkan layer");
}

std::vector<std::string> losses(const Process& process) {
  std::vector<std::string> list;
  for (const auto& [counter, amount] : process.status.counters) {
    if (counter != Counter::kWorkBeforeItsCall)
      list.push_back(name_of(counter) + "=" + std::to_string(amount));
  }
  return list;
}

std::vector<std::string> failures(const Process& process) {
  std::vector<std::string> list;
  list.reserve(process.host.failures.size());
  for (const Failure& failure : process.host.failures)
    list.push_back(failure.call + ": " + result_name(failure.api, failure.result));
  return list;
}

std::vector<std::string> edges_of(const Graph& graph) {
  std::vector<std::string> list;
  for (const SharedNode& node : graph.nodes) {
    std::string& text = list.emplace_back(std::to_string(index_of(node->id)) + "<-");
    for (const Dependency& dependency : node->dependencies)
      text += (text.ends_with('-') ? "" : ",") + std::to_string(index_of(dependency.node));
  }
  return list;
}

std::vector<std::string> types_of(const Graph& graph) {
  std::vector<std::string> list;
  list.reserve(graph.nodes.size());
  for (const SharedNode& node : graph.nodes) list.emplace_back(type_name(*node->params));
  return list;
}

const Graph& instantiated(const Process& process, size_t nth) {
  return process.built.graphs.at(process.built.instantiations.at(nth).graph);
}

std::vector<size_t> sampled_launches(const Process& process) {
  std::vector<size_t> numbers;
  for (size_t i = 0; i < process.device.launches.size(); ++i) {
    if (process.device.launches[i].timing == Timing::kByNode) numbers.push_back(i);
  }
  return numbers;
}

void expect_all_work_tied(const Process& process) {
  for (const Work& work : process.device.work) {
    if (!work.replayed()) continue;
    ASSERT_NE(work.launch, kNone) << node_text(work.running_as);
    ASSERT_NE(work.slot, kNone) << node_text(work.running_as);
    const NodeState state = process.built.executables.at(work.executable())
                                .state_at(work.slot, process.device.launches[work.launch].moment.sequence);
    ASSERT_TRUE(state.enabled && state.node->is_timed()) << node_text(state.node->id);
    if (const auto* kernel = state.node->as<KernelNode>()) {
      const record::KernelShape& ran = process.shape_of(work);
      ASSERT_EQ(process.strings.raw(ran.name), process.strings.raw(kernel->function))
          << node_text(state.node->id);
      ASSERT_TRUE(ran.grid == kernel->grid && ran.block == kernel->block &&
                  ran.dynamic_shared_memory == kernel->shared_memory)
          << node_text(state.node->id);
    }
  }
}

}  // namespace ctrace::test
