// Random graphs against the driver's own account of them.
#include <fmt/format.h>
#include <gmock/gmock.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "analysis/profile.h"
#include "analysis/ran_before.h"
#include "model/overloaded.h"
#include "recording/describe.h"
#include "tests/gpu/traced.h"

namespace ctrace::test {
namespace {

using Nodes = std::vector<SharedNode>;  // by slot

// Spells out the defaults, and drops what the getters do not give.
NodeParams as_getters_give(NodeParams params) {
  std::visit(
      Overloaded{[](KernelNode& kernel) {
                   LaunchAttributes all{.access_policy_window = AccessPolicyWindow(),
                                        .cooperative = false,
                                        .cluster_dimension = Dim3(),
                                        .cluster_scheduling_policy = ClusterPolicy(),
                                        .priority = 0,
                                        .memory_sync_domain_map = SyncDomainMap{0, 1},
                                        .memory_sync_domain = SyncDomain(),
                                        .shared_memory_carveout = 0};
                   overlay(all, *kernel.attributes);
                   all.programmatic_stream_serialization.reset();
                   kernel.attributes = all;
                   kernel.arguments_from = {};
                 },
                 [](CopyNode& copy) { copy.context = {}; }, [](MemsetNode& memset) { memset.context = {}; },
                 [](ChildGraphNode& child) { child = {}; }, [](auto&) {}},
      params);
  return params;
}

Json account_of(const Process& process, const Layout& layout, const Nodes& nodes) {
  std::map<NodeId, Address> handles;
  for (const SharedNode& node : nodes) handles[node->id] = node->handle;
  Json all = Json::object();
  for (uint32_t slot = 0; slot < nodes.size(); ++slot) {
    Json& entry = all[hex(nodes[slot]->handle)];
    entry = {{"params", describe(as_getters_give(*nodes[slot]->params),
                                 [&](StringId id) { return process.strings.raw(id); })},
             {"dependencies", Json::array()},
             {"nested", Json::array()}};
    for (const Dependency& edge : nodes[slot]->dependencies)
      entry["dependencies"].push_back(
          {hex(handles[edge.node]), number(edge.type), edge.from_port, edge.to_port});
    for (const uint32_t body : layout.slots[slot].bodies) {
      std::map<Address, std::string> sorted;
      for (const uint32_t inner : layout.scopes[body].slots)
        sorted[nodes[inner]->handle] = hex(nodes[inner]->handle);
      Json& list = entry["nested"].emplace_back(Json::array());
      for (const auto& [handle, text] : sorted) list.push_back(text);
    }
  }
  return all;
}

std::string dot_name(NodeId node) {
  return fmt::format(R"("graph_{}_node_{}")", number(graph_of(node)), index_of(node));
}
std::string dot_hex(Address address) { return fmt::format("0x{:016X}", number(address)); }

std::vector<std::string> semaphore_pieces(const std::string& type,
                                          const std::vector<SemaphoreOperation>& operations) {
  std::vector<std::string> pieces = {type};
  for (const SemaphoreOperation& one : operations)
    pieces.insert(pieces.end(), {dot_hex(one.semaphore), fmt::format("{} | 0x", one.fence_value)});
  return pieces;
}

// What the node's label in the driver's DOT must contain.
std::vector<std::string> dot_pieces(const Process& process, const Node& node) {
  using Pieces = std::vector<std::string>;
  return std::visit(
      Overloaded{
          [&](const KernelNode& kernel) -> Pieces {
            const auto size = [](const Dim3& d) {
              if (d.z != 1) return fmt::format(R"(\{{{},{},{}\}})", d.x, d.y, d.z);
              return d.y != 1 ? fmt::format(R"(\{{{},{}\}})", d.x, d.y) : std::to_string(d.x);
            };
            return {fmt::format(R"({}\<\<\<{},{},{}\>)", process.strings.raw(kernel.function),
                                size(kernel.grid), size(kernel.block), kernel.shared_memory),
                    dot_hex(kernel.function_handle),
                    fmt::format("{{priority | {}}}", kernel.attributes->priority.value_or(0))};
          },
          [](const CopyNode& copy) -> Pieces {
            return {"MEMCPY", dot_hex(copy.source.address), dot_hex(copy.destination.address),
                    fmt::format("{{{} | {} | {}}}", copy.width_bytes, copy.height, copy.depth)};
          },
          [](const MemsetNode& fill) -> Pieces {
            return {fmt::format("{} | {} | {} | {} | {} | {}}}", dot_hex(fill.destination), fill.pitch,
                                fill.value, fill.element_size, fill.width, fill.height)};
          },
          [](const HostNode& host) -> Pieces {
            return {"fn: " + dot_hex(host.function), "userData: " + dot_hex(host.user_data)};
          },
          [&](const ChildGraphNode&) -> Pieces {
            return {fmt::format("graph_{}\n", number(node.nested.at(0)))};
          },
          [](const EventRecordNode& record) -> Pieces { return {"EVENT_RECORD", dot_hex(record.event)}; },
          [](const EventWaitNode& wait) -> Pieces { return {"EVENT_WAIT", dot_hex(wait.event)}; },
          [](const SemaphoreSignalNode& signal) -> Pieces {
            return semaphore_pieces("EXT_SEMAS_SIGNAL", signal.semaphores);
          },
          [](const SemaphoreWaitNode& wait) -> Pieces {
            return semaphore_pieces("EXT_SEMAS_WAIT", wait.semaphores);
          },
          [](const AllocationNode& memory) -> Pieces {
            return {"MEM_ALLOC", fmt::format("{{{} | {}}}", memory.bytes, dot_hex(memory.address))};
          },
          [](const FreeNode& memory) -> Pieces { return {"MEM_FREE", dot_hex(memory.address)}; },
          [](const BatchMemoryNode& batch) -> Pieces {
            return {"BATCH_MEM_OP", dot_hex(batch.operations.back().address.value_or(Address{}))};
          },
          [&](const ConditionalNode& conditional) -> Pieces {
            Pieces pieces = {fmt::format("Handle|{}}}", conditional.handle),
                             std::array{" IF}", " WHILE}", " SWITCH}"}.at(number(conditional.condition))};
            for (const GraphId body : node.nested) pieces.push_back(fmt::format("graph_{}}}", number(body)));
            return pieces;
          },
          [](const auto&) -> Pieces { return {"EMPTY"}; }},
      *node.params);
}

size_t occurrences(const std::string& text, const std::string& piece) {
  size_t count = 0;
  for (size_t at = 0; (at = text.find(piece, at)) != std::string::npos; ++at) ++count;
  return count;
}

void expect_in_dot(const Process& process, const Nodes& nodes, const std::string& dot) {
  size_t edges = 0;
  for (const SharedNode& node : nodes) {
    const size_t start = dot.find("\n" + dot_name(node->id) + "[");
    ASSERT_NE(start, std::string::npos) << node_text(node->id) << dot;
    const std::string label = dot.substr(start, dot.find("];", start) - start);
    ASSERT_THAT(label, testing::HasSubstr(dot_hex(node->handle)));
    for (const std::string& piece : dot_pieces(process, *node)) ASSERT_THAT(label, testing::HasSubstr(piece));
    for (const Dependency& edge : node->dependencies)
      ASSERT_THAT(dot, testing::HasSubstr(dot_name(edge.node) + " -> " + dot_name(node->id)));
    edges += node->dependencies.size();
  }
  ASSERT_EQ(occurrences(dot, "\"[style="), nodes.size());
  ASSERT_EQ(occurrences(dot, "\" -> \""), edges);
}

void expect_matches(const Process& process, const Layout& layout, const Nodes& nodes,
                    const nlohmann::json& account) {
  const nlohmann::json ours = nlohmann::json::parse(account_of(process, layout, nodes).dump());
  const nlohmann::json differences = nlohmann::json::diff(ours, account["nodes"]);
  ASSERT_TRUE(differences.empty()) << differences << "\nours: "
                                   << ours[differences[0]["path"].get<std::string>().substr(1, 14)];
  // The driver's DOT has the ids that CUPTI gives.
  if (!process.is_light()) expect_in_dot(process, nodes, account["dot"]);
}

Nodes nodes_at(const Executable& executable, uint64_t sequence) {
  Nodes nodes;
  for (uint32_t slot = 0; slot < executable.layout.slots.size(); ++slot)
    nodes.push_back(executable.state_at(slot, sequence).node);
  return nodes;
}

// CUPTI now and then stamps a node's end late, by no fixed bound, so that it overlaps the next node; see
// TimesMayOverlapWhereNodesRanInOrder. The order of the starts, and that of the ends, hold all the same.
struct OrderCheck {
  size_t checked = 0;
  size_t overlapping = 0;
  Nanoseconds worst = 0;
  std::vector<std::string> out_of_order;
  size_t untimed_array_copies = 0;

  void add_dependency(const Work& first, const Work& second) {
    ++checked;
    overlapping += first.end() > second.start ? 1 : 0;
    worst = std::max(worst, first.end() - second.start);
    if (first.start < second.start && first.end() <= second.end()) return;
    out_of_order.push_back(fmt::format("launch {}: {} ran {}..{}, and its dependent {} ran {}..{}",
                                       first.launch, node_text(first.running_as), first.start, first.end(),
                                       node_text(second.running_as), second.start, second.end()));
  }

  void expect_in_order() const {
    fmt::print("{} of {} full dependencies overlap, by at most {} ns\n", overlapping, checked, worst);
    EXPECT_GT(checked, 0);
    EXPECT_LE(overlapping, 3 + (checked / 200));
    EXPECT_THAT(out_of_order, testing::IsEmpty());
  }
};

void expect_replay_follows_graph(const Process& process, const Launch& launch, OrderCheck& check) {
  const Executable& executable = process.built.executables.at(launch.executable);
  const Layout& layout = executable.layout;
  std::vector<const Work*> by_slot(layout.slots.size());
  std::vector<bool> ran(layout.slots.size());
  for (const Work& work : process.work_of(launch)) {
    ASSERT_FALSE(ran.at(work.slot)) << "no loop here runs twice";
    ran[work.slot] = true;
    by_slot[work.slot] = &work;
  }
  // The driver may not keep the order through a disabled memset node, traced or not.
  std::vector<bool> ends_chains = ran;
  for (uint32_t slot = 0; slot < ran.size(); ++slot) {
    const NodeState state = executable.state_at(slot, launch.moment.sequence);
    if (!state.enabled && state.node->as<MemsetNode>() != nullptr) ends_chains[slot] = true;
  }
  const auto before = ran_before(precedence_of(layout), ends_chains);
  for (uint32_t slot = 0; slot < ran.size(); ++slot) {
    const NodeState state = executable.state_at(slot, launch.moment.sequence);
    const auto* copy = state.node->as<CopyNode>();
    // CUPTI 12.8 and 13.2 give no times for a replayed copy into an array. That must be counted.
    if (copy != nullptr && copy->destination.memory == MemoryType::kArray && !ran[slot]) {
      ++check.untimed_array_copies;
    } else if (layout.conditional_around(slot) == kNone) {
      ASSERT_EQ(ran[slot], state.enabled && state.node->is_timed()) << node_text(state.node->id);
    }
    for (const Precedence::Edge& edge : before[slot]) {
      if (ran[slot] && ran[edge.slot] && !edge.programmatic)
        check.add_dependency(*by_slot[edge.slot], *by_slot[slot]);
    }
  }
}

void expect_no_loss_but_array_copies(const Process& process, size_t untimed) {
  if (process.identity.cuda.value_or(record::Cuda()).cupti_version == "13.0") {
    EXPECT_EQ(untimed, 0);
  }
  std::map<Counter, uint64_t> counters = process.status.counters;
  const auto take = [&](Counter counter) { return std::exchange(counters[counter], 0); };
  EXPECT_EQ(take(Counter::kUntimedWork), untimed);
  EXPECT_LE(take(Counter::kLaunchesWithoutWork), untimed) << "only a launch with no other work has no times";
  EXPECT_LE(take(Counter::kAmbiguousLaunches), process.device.work.size() / 1000)
      << "work just outside every launch";
  take(Counter::kWorkBeforeItsCall);
  for (const auto& [counter, amount] : counters) EXPECT_EQ(amount, 0) << name_of(counter);
}

void expect_as_the_driver_says(const Traced& run) {
  const Process& process = run.process;
  std::vector<nlohmann::json> accounts;
  for (const std::string& line : lines_of(run.out)) {
    if (line.starts_with("account ")) accounts.push_back(nlohmann::json::parse(line.substr(line.find('{'))));
  }
  const size_t graphs = accounts.size() / 2;
  ASSERT_EQ(process.built.updates.size(), graphs);
  std::map<std::string_view, size_t> types;
  OrderCheck check;
  for (size_t i = 0; i < graphs; ++i) {
    SCOPED_TRACE("seed " + std::to_string(i + 1));
    const Executable& executable =
        process.built.executables.at(process.built.instantiations.at(i).executable);
    const Update& update = process.built.updates[i];
    Nodes newer = nodes_at(executable, update.moment.sequence);
    if (update.code != DriverResult{})
      std::ranges::transform(update.refused.slots, newer.begin(), &Layout::Slot::node);
    expect_matches(process, executable.layout, nodes_at(executable, 0), accounts[2 * i]);
    expect_matches(process, executable.layout, newer, accounts[(2 * i) + 1]);
    for (const uint32_t launch : executable.launches) {
      if (!process.is_light()) expect_replay_follows_graph(process, process.device.launches[launch], check);
    }
    for (const SharedNode& node : newer) ++types[type_name(*node->params)];
    if (testing::Test::HasFailure()) return;
  }
  const auto updated = std::ranges::count(process.built.updates, DriverResult{}, &Update::code);
  EXPECT_GT(updated, graphs / 2);
  EXPECT_EQ(types.size(), run.fact("semaphores") != 0 ? 14 : 12) << "semaphores need Vulkan";
  fmt::print("{} graphs, {} updated, {} operations replayed, nodes: {}\n", graphs, updated,
             process.device.work.size(), testing::PrintToString(types));
  expect_all_work_tied(process);
  if (process.is_light()) {
    EXPECT_THAT(losses(process), testing::IsEmpty());
    return;
  }
  check.expect_in_order();
  expect_no_loss_but_array_copies(process, check.untimed_array_copies);
}

TEST_F(Recorded, RandomGraphsMatchTheDriversAccount) {
  expect_as_the_driver_says(recorded("random", scene("few_random_graphs", {"--graph-trace=node"})));
}

TEST_F(OnGpu, AThousandRandomGraphsMatchTheDriversAccount) {
  // Freed memory is overwritten, so that following a dead handle shows.
  const Traced run = trace_now(scene("random_graphs", {"--graph-trace=node", "env", "MALLOC_PERTURB_=165"}));
  EXPECT_EQ(run.process.built.executables.size(), 1000);
  expect_as_the_driver_says(run);
}

TEST_F(OnGpu, RandomGraphsMatchTheDriversAccountUnderTheLightEngine) {
  expect_as_the_driver_says(trace_now(
      scene("random_graphs", {"--engine=light", "--graph-trace=node", "env", "MALLOC_PERTURB_=165"})));
}

TEST_F(OnGpu, TimesMayOverlapWhereNodesRanInOrder) {
  const Traced run = trace_now(scene("chain_of_turns", {"--graph-trace=node"}));
  OrderCheck check;
  for (const Launch& launch : run.process.device.launches)
    expect_replay_follows_graph(run.process, launch, check);
  EXPECT_EQ(run.fact("out_of_turn"), 0);
  EXPECT_EQ(check.checked, 114'000);
  check.expect_in_order();
}

TEST_F(OnGpu, NodeThatRunsEarlyAfterADisabledMemsetDoesSoUntracedTooAndIsShownSo) {
  const Traced traced = trace_now(scene("disabled_memset", {"--graph-trace=node"}));
  EXPECT_EQ(traced.out, run({.words = scene("disabled_memset")}).out);
  EXPECT_EQ(traced.fact("early_when_enabled"), 0);
  const auto work = traced.process.work_of(traced.process.device.launches.at(1));
  const bool shown_early = std::ranges::find(work, 4, &Work::slot) < std::ranges::find(work, 1, &Work::slot);
  EXPECT_EQ(shown_early, traced.fact("early_when_disabled") == 1);
}

TEST_F(OnGpu, WorkThatCuptiMislabelsIsCountedAndNeverTiedToTheWrongNode) {
  Traced run = trace_now(scene("random_graphs_destroyed", {"--graph-trace=node"}));
  const size_t disowned = std::erase_if(
      run.process.device.work, [](const Work& work) { return work.replayed() && work.slot == kNone; });
  EXPECT_EQ(run.process.status.counters[Counter::kWorkWithoutNode], disowned);
  EXPECT_LE(run.process.status.counters[Counter::kAmbiguousLaunches], run.process.device.work.size() / 1000);
  expect_all_work_tied(run.process);
}

// Under CUPTI 12.8 and 13.2, the unfinished record of a copy into an array holds up the flush after a sample.
TEST_F(OnGpu, AThousandRandomGraphsLoseNothingWhenSampled) {
  Traced run = trace_now(scene("random_graphs_without_arrays"));
  EXPECT_EQ(run.process.device.launches.size(), 3000);
  expect_all_work_tied(run.process);
  OrderCheck check;
  for (const Launch& launch : run.process.device.launches) {
    const bool may_be_lost = has_conditional(run.process.built.executables.at(launch.executable).layout);
    if (launch.timing == Timing::kByNode || (launch.timing == Timing::kNothing && !may_be_lost))
      expect_replay_follows_graph(run.process, launch, check);
  }
  // A flush can take the times of a replay that has conditional nodes; see docs/architecture.md.
  std::map<Counter, uint64_t>& counters = run.process.status.counters;
  const uint64_t lost = std::exchange(counters[Counter::kUntimedWork], 0);
  fmt::print("{} replays lost their times\n", lost);
  EXPECT_LE(lost, 5);
  EXPECT_LE(std::exchange(counters[Counter::kLaunchesWithoutWork], 0), lost);
  expect_no_loss_but_array_copies(run.process, 0);
}

}  // namespace
}  // namespace ctrace::test
