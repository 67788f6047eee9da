// How long the tools take on large recordings. Each recording is written first, and that is not timed.
#include <benchmark/benchmark.h>

#include "tests/support/subprocess.h"
#include "tests/support/synthetic.h"

namespace ctrace::test {
namespace {

void time_command(benchmark::State& state, const std::vector<std::string>& arguments, int status = 0) {
  while (state.KeepRunning()) {
    if (run_command(arguments).status != status) state.SkipWithError("the command failed");
  }
}

// 5,000 graphs of 1,000 nodes, and as many launches as the argument says, with a wait after every tenth.
void check(benchmark::State& state) {
  const TemporaryFolder folder;
  Synthetic program(folder / "a.ctrace");
  program.set_origin("model.py", 1);
  std::vector<Synthetic::Kernel> kernels = chain_of(1000, 25);
  std::vector<ExecutableId> executables;
  while (executables.size() < 5000) {
    program.free(program.allocate(4096));
    const Address memory = program.allocate(1U << 20U);
    for (Synthetic::Kernel& kernel : kernels) kernel.pointer = memory;
    executables.push_back(program.build(kernels));
  }
  for (size_t launch = 0; launch < static_cast<size_t>(state.range()); ++launch) {
    program.launch(executables[launch % executables.size()], 1'000'000);
    if (launch % 10 == 9) program.synchronize();
  }
  program.finish();
  time_command(state, {"check", folder / "a.ctrace"});
}
BENCHMARK(check)->Arg(1'000'000)->Arg(10'000'000)->Iterations(1)->UseRealTime()->Unit(benchmark::kSecond);

}  // namespace
}  // namespace ctrace::test
