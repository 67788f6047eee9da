// write_job FOLDER RANKS SLOW_RANK: the recording of an imagined job, in which one rank's attention kernel is
// a fifth slower. All ranks' steps take as long, because the others wait for it in a collective.
#include <random>

#include "tests/support/synthetic.h"

int main(int argc, char** argv) {
  using ctrace::Nanoseconds;
  using ctrace::test::Synthetic;
  if (argc != 4) return 2;
  for (uint32_t rank = 0; rank < std::stoul(argv[2]); ++rank) {
    Synthetic program(argv[1], rank);
    program.set_origin("/app/model.py", 1);
    const auto executable =
        program.build(std::vector<Synthetic::Kernel>{{.name = "attention"},
                                                     {.name = "mlp", .after = {0}},
                                                     {.name = "ncclDevKernel_AllReduce", .after = {1}}});
    std::minstd_rand noise(rank + 1);
    for (int step = 0; step < 20; ++step) {
      const Nanoseconds attention =
          (rank == std::stoul(argv[3]) ? 120'000 : 100'000) + static_cast<Nanoseconds>(noise() % 5000);
      const Nanoseconds computed = attention + 100'000;
      program.launch_by_node(
          executable,
          std::vector<Synthetic::Span>{{0, attention}, {attention, 100'000}, {computed, 250'000 - computed}});
      program.synchronize();
    }
    program.finish();
  }
}
