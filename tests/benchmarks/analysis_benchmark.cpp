// How long the tools take on large recordings. Each recording is written first, and that is not timed.
#include <benchmark/benchmark.h>

#include <random>

#include "tests/support/queries.h"
#include "tests/support/synthetic.h"

namespace ctrace::test {
namespace {

void time_command(benchmark::State& state, const std::vector<std::string>& arguments, int status = 0) {
  while (state.KeepRunning()) {
    const Outcome outcome = run_command(arguments);
    if (outcome.status != status) state.SkipWithError("the command failed");
    state.counters["peak_MB"] = static_cast<double>(outcome.peak_bytes) / 1e6;
  }
}

// `command` is a subcommand, or the name of a file to export.
void time_reading(benchmark::State& state, const std::string& command, const TemporaryFolder& folder) {
  if (command.find('.') == std::string::npos) return time_command(state, {command, folder / "a.ctrace"});
  time_command(state, {"export", folder / "a.ctrace", "-o", folder / command});
}

// The arguments are the numbers of graphs, of 1,000 nodes each, and of launches. Every tenth is waited for.
void many_nodes(benchmark::State& state, const std::string& command) {
  const TemporaryFolder folder;
  Synthetic program(folder / "a.ctrace");
  program.set_origin("model.py", 1);
  std::vector<Synthetic::Kernel> kernels = chain_of(1000, 25);
  std::vector<ExecutableId> executables;
  while (executables.size() < state.range(0)) {
    program.free(program.allocate(4096));
    const Address memory = program.allocate(1U << 20U);
    for (Synthetic::Kernel& kernel : kernels) kernel.pointer = memory;
    executables.push_back(program.build(kernels));
  }
  for (size_t launch = 0; launch < state.range(1); ++launch) {
    program.launch(executables[launch % executables.size()], 1'000'000);
    if (launch % 10 == 9) program.synchronize();
  }
  program.finish();
  time_reading(state, command, folder);
}
// 13,600 graphs fill the default --max-size.
void node_counts(benchmark::internal::Benchmark* runs) {
  for (const int64_t graphs : {500, 5000, 13'600, 50'000}) runs->Args({graphs, 200 * graphs});
  runs->Iterations(1)->UseRealTime()->Unit(benchmark::kSecond);
}
BENCHMARK_CAPTURE(many_nodes, check, "check")->Apply(node_counts);
BENCHMARK_CAPTURE(many_nodes, summary, "report")->Apply(node_counts);
BENCHMARK_CAPTURE(many_nodes, sqlite, "a.sqlite")->Apply(node_counts);

void record_replays(const fs::path& folder, std::optional<uint32_t> rank, int launches) {
  Synthetic program(folder, rank);
  program.set_origin("model.py", 1);
  std::vector<Synthetic::Kernel> kernels = chain_of(400, 25);
  kernels.back().name = "ncclDevKernel_AllReduce";
  const ExecutableId executable = program.build(kernels);
  std::minstd_rand noise(rank.value_or(0));
  std::vector<Synthetic::Span> spans(kernels.size());
  for (int launch = 0; launch < launches; ++launch) {
    for (Nanoseconds time = 0; Synthetic::Span& span : spans) {
      span = {.start = time, .duration = 1000 + (32 * static_cast<Nanoseconds>(noise() % 100))};
      time += span.duration + 400;
    }
    program.launch_by_node(executable, spans);
    program.synchronize();
  }
  program.finish();
}

// A million kernels, in this process.
void loading(benchmark::State& state) {
  const TemporaryFolder folder;
  record_replays(folder / "a.ctrace", {}, 2'500);
  while (state.KeepRunning()) benchmark::DoNotOptimize(load(folder / "a.ctrace"));
}
BENCHMARK(loading)->Iterations(5)->UseRealTime()->Unit(benchmark::kSecond);

// Ten million kernels, each with an arrow from the one before.
void export_trace(benchmark::State& state, const std::string& name) {
  constexpr double kKernels = 10'000'000;
  const TemporaryFolder folder;
  record_replays(folder / "a.ctrace", {}, 25'000);
  time_command(state, {"export", folder / "a.ctrace", "-o", folder / name, "--max-slices=0"});
  state.counters["bytes_a_kernel"] = static_cast<double>(fs::file_size(folder / name)) / kKernels;
}
BENCHMARK_CAPTURE(export_trace, json, "a.json")->Iterations(1)->UseRealTime()->Unit(benchmark::kSecond);
BENCHMARK_CAPTURE(export_trace, pftrace, "a.pftrace")->Iterations(1)->UseRealTime()->Unit(benchmark::kSecond);

// Each has 200,000 kernels.
void many_ranks(benchmark::State& state, const std::string& command) {
  const TemporaryFolder folder;
  for (uint32_t rank = 0; rank < state.range(); ++rank) record_replays(folder / "a.ctrace", rank, 500);
  time_reading(state, command, folder);
}
void rank_counts(benchmark::internal::Benchmark* runs) {
  runs->Arg(51)->Arg(512)->Iterations(1)->UseRealTime()->Unit(benchmark::kSecond);
}
BENCHMARK_CAPTURE(many_ranks, check, "check")->Apply(rank_counts);
BENCHMARK_CAPTURE(many_ranks, finish, "finish")->Apply(rank_counts);
BENCHMARK_CAPTURE(many_ranks, sqlite, "a.sqlite")->Apply(rank_counts);

void ranks(benchmark::State& state) {
  const TemporaryFolder folder;
  for (uint32_t rank = 0; rank < state.range(); ++rank) record_replays(folder / "a.ctrace", rank, 20);
  time_command(state, {"report", folder / "a.ctrace", "--report=ranks"});
}
BENCHMARK(ranks)->Arg(64)->Arg(512)->Iterations(1)->UseRealTime()->Unit(benchmark::kSecond);

// Steps of a launch and four eager kernels: the first argument is their number, and the second whether each
// ends with a wait. `check` looks for no steps, and shows what loading takes.
void long_run(benchmark::State& state, const std::string& command) {
  const TemporaryFolder folder;
  Synthetic program(folder / "a.ctrace");
  program.set_origin("model.py", 1);
  const std::array graphs = {program.build(chain_of(20, 20)), program.build(chain_of(30, 30))};
  for (int64_t step = 0; step < state.range(0); ++step) {
    program.launch(graphs.at(step % 3 % 2), 100'000);
    for (const char* kernel : {"a", "b", "c", "d"}) program.run_eagerly(kernel, 2000);
    if (state.range(1) != 0) program.synchronize();
  }
  program.finish();
  time_reading(state, command, folder);
}
void run_lengths(benchmark::internal::Benchmark* runs) {
  runs->ArgsProduct({{100'000, 1'000'000, 10'000'000}, {0, 1}})
      ->Iterations(1)
      ->UseRealTime()
      ->Unit(benchmark::kSecond);
}
BENCHMARK_CAPTURE(long_run, check, "check")->Apply(run_lengths);
BENCHMARK_CAPTURE(long_run, summary, "report")->Apply(run_lengths);
BENCHMARK_CAPTURE(long_run, sqlite, "a.sqlite")->Apply(run_lengths);
BENCHMARK_CAPTURE(long_run, advise, "advise")
    ->ArgsProduct({{100'000, 1'000'000}, {0, 1}})
    ->Iterations(1)
    ->UseRealTime()
    ->Unit(benchmark::kSecond);

// 10,000 nodes with branches and without repeats. `changed` adds one in every 100, and changes every grid.
void record_large_graph(const fs::path& folder, bool changed, std::optional<uint32_t> rank = {},
                        int launches = 1000) {
  std::vector<Synthetic::Kernel> kernels;
  std::vector<Synthetic::Span> spans;
  const auto add = [&](const std::string& name) {
    const auto size = static_cast<uint32_t>(kernels.size());
    kernels.push_back({.name = name, .grid = changed ? 2U : 1U});
    if (size != 0) kernels.back().after = {size - 1};
    spans.push_back({.start = Nanoseconds{3000} * size, .duration = 1000 + (size % 7 * 300)});
  };
  for (uint32_t i = 0; i < 10'000; ++i) {
    add("kernel_" + std::to_string(uint64_t{i} * i % 9973));
    if (i % 10 == 4) kernels.back().after = {static_cast<uint32_t>(kernels.size()) - 3};
    if (i % 10 == 5) kernels.back().after.push_back(static_cast<uint32_t>(kernels.size()) - 3);
    if (changed && i % 100 == 99) add("extra");
  }
  Synthetic program(folder, rank);
  const ExecutableId executable = program.build(kernels);
  for (int launch = 0; launch < launches; ++launch) {
    if (launch % (launches / 5) == 0) program.launch_by_node(executable, spans);
    program.launch(executable, 30'000'000);
  }
  program.finish();
}

void critical_path(benchmark::State& state) {
  const TemporaryFolder folder;
  record_large_graph(folder / "a.ctrace", false);
  time_command(state, {"report", folder / "a.ctrace", "--report=critical-path"});
}
BENCHMARK(critical_path)->Iterations(5)->UseRealTime()->Unit(benchmark::kSecond);

void diff(benchmark::State& state) {
  const TemporaryFolder folder;
  record_large_graph(folder / "a.ctrace", false);
  record_large_graph(folder / "b.ctrace", true);
  time_command(state, {"diff", folder / "a.ctrace", folder / "b.ctrace"}, 1);
}
BENCHMARK(diff)->Iterations(5)->UseRealTime()->Unit(benchmark::kSecond);

void record_million_replays(const fs::path& folder, uint32_t rank) {
  Synthetic program(folder, rank);
  const ExecutableId executable = program.build(chain_of(400, 25));
  for (int launch = 0; launch < 1'000'000; ++launch) {
    program.launch(executable, 1'000'000 + (launch % 1000));
    program.synchronize();
  }
  program.finish();
}

// From the request for the file to the first frame, which holds the graph too. Each rank has `record`'s
// recording.
void open_page(benchmark::State& state, uint32_t ranks, void (*record)(const fs::path&, uint32_t rank)) {
  const TemporaryFolder folder;
  for (uint32_t rank = 0; rank < ranks; ++rank) record(folder / "a.ctrace", rank);
  run_command({"export", folder / "a.ctrace", "-o", folder / "a.html"});
  state.counters["page_MB"] = static_cast<double>(fs::file_size(folder / "a.html")) / 1e6;
  while (state.KeepRunning()) {
    const Outcome visit = run({.words = {"node", kSourceFolder / "tests/viewer-export/page_scenarios.mjs",
                                         folder / "a.html", "timeToOpen"}});
    state.SetIterationTime(std::stod(visit.out));
  }
}
void three_times(benchmark::internal::Benchmark* runs) {
  runs->Iterations(3)->UseManualTime()->Unit(benchmark::kSecond);
}
void large_graph(const fs::path& folder, uint32_t rank) { record_large_graph(folder, false, rank, 1000); }
void long_and_large(const fs::path& folder, uint32_t rank) {
  record_large_graph(folder, false, rank, 15'625);
}
BENCHMARK_CAPTURE(open_page, nodes, 1, large_graph)->Apply(three_times);
BENCHMARK_CAPTURE(open_page, replays, 1, record_million_replays)->Apply(three_times);
BENCHMARK_CAPTURE(open_page, nodes_ranks_and_replays, 64, long_and_large)->Apply(three_times);

}  // namespace
}  // namespace ctrace::test
