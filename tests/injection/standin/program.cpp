// A program to trace against the stand-in: `standin_program SCRIPT`.
#include <fcntl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <nvtx3/nvToolsExt.h>
#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <latch>
#include <map>
#include <string>
#include <thread>

#include "tests/injection/standin/program.h"

using standin::call;

CUgraph create() {
  CUgraph graph = nullptr;
  succeed("cuGraphCreate", cuGraphCreate_params{&graph, 0}, [&] { graph = standin::make_graph(); });
  return graph;
}

static CUgraphNode add_kernel(CUgraph graph, const std::vector<CUgraphNode>& after, int value) {
  uint64_t pointer = 0x7000;
  std::array<void*, 2> arguments = {&pointer, &value};
  const CUDA_KERNEL_NODE_PARAMS kernel{standin::fill_kernel(), 1,       1,       1,      1, 1, 1, 0,
                                       arguments.data(),       nullptr, nullptr, nullptr};
  CUgraphNode node = nullptr;
  succeed("cuGraphAddKernelNode_v2",
          cuGraphAddKernelNode_v2_params{&node, graph, after.data(), after.size(), &kernel},
          [&] { node = standin::make_node(graph, after, true); });
  return node;
}

static void add_generic(CUgraph graph, CUgraphNodeParams params) {
  CUgraphNode node = nullptr;
  succeed("cuGraphAddNode_v2", cuGraphAddNode_v2_params{&node, graph, nullptr, nullptr, 0, &params},
          [&] { node = standin::make_node(graph, {}, false, params.type == CU_GRAPH_NODE_TYPE_MEM_ALLOC); });
}

CUgraphExec instantiate(CUgraph graph, uint64_t flags) {
  CUgraphExec executable = nullptr;
  CUDA_GRAPH_INSTANTIATE_PARAMS details{};
  details.flags = flags;
  succeed("cuGraphInstantiateWithParams", cuGraphInstantiateWithParams_params{&executable, graph, &details},
          [&] { executable = standin::make_executable(graph); });
  return executable;
}

CUgraphExec two_kernels() {
  CUgraph graph = create();
  add_kernel(graph, {add_kernel(graph, {}, 1)}, 2);
  return instantiate(graph);
}

CUresult launch(CUgraphExec executable, int times, uint64_t duration) {
  const cuGraphLaunch_params params{executable, nullptr};
  CUresult result = CUDA_SUCCESS;
  for (int i = 0; i < times; ++i) {
    result = call("cudaGraphLaunch_v10000", nullptr, [&] {
      return call("cuGraphLaunch", &params, [&] { return standin::launch(executable, duration); });
    });
  }
  return result;
}

namespace {

template <class T>
T* bad_pointer() {
  return reinterpret_cast<T*>(16);  // NOLINT(performance-no-int-to-ptr)
}

void basic() {
  call("cudaGetDevice_v3020", nullptr,
       [] { return call("cuCtxGetDevice", nullptr, [] { return CUDA_SUCCESS; }); });
  CUgraphExec executable = two_kernels();
  errno = ENOTTY;
  launch(executable, 50);
  if (errno != ENOTTY) std::abort();
}

void three_kernels() {
  CUgraph graph = create();
  add_kernel(graph, {add_kernel(graph, {add_kernel(graph, {}, 1)}, 2)}, 3);
  launch(instantiate(graph), 50);
}

void threads() {
  std::array<std::jthread, 8> all;
  for (std::jthread& thread : all) {
    thread = std::jthread([] {
      for (int round = 0; round < 40; ++round) launch(two_kernels(), 12);
    });
  }
}

// Flushes fall due by the clock and after each sample. Before CUPTI 13.0, they are made at the next wait.
void churn_on_two_threads(uint64_t flags) {
  standin::run_work_launched_by_gpu(1);
  std::array<std::jthread, 2> all;
  for (std::jthread& thread : all) {
    thread = std::jthread([flags] {
      for (int round = 0; round < 40; ++round) {
        CUgraph graph = create();
        add_kernel(graph, {}, 0);
        CUgraphExec executable = instantiate(graph, flags);
        launch(executable, 2);
        succeed("cuStreamSynchronize", cuStreamSynchronize_params{nullptr}, [] {});
        succeed("cuGraphExecDestroy", cuGraphExecDestroy_params{executable}, standin::destroy_executable);
        usleep(static_cast<useconds_t>(round % 7) * 500);
      }
    });
  }
}

void add_conditional() {
  CUgraphNodeParams params{};
  params.type = CU_GRAPH_NODE_TYPE_CONDITIONAL;
  add_generic(create(), params);
}

void churns_after_a_conditional() {
  add_conditional();
  churn_on_two_threads(0);
}

void churns_for_device_launch() { churn_on_two_threads(CUDA_GRAPH_INSTANTIATE_FLAG_DEVICE_LAUNCH); }

// No call holds the table lock for long, but the last threads wait for longer than one may hold it.
void queues_for_long() {
  add_conditional();
  standin::run_work_launched_by_gpu(200);
  std::array<std::jthread, 20> all;
  for (std::jthread& thread : all) thread = std::jthread([] { launch(two_kernels()); });
}

void launch_awaits_an_instantiation() {
  add_conditional();
  CUgraphExec executable = two_kernels();
  succeed("cuGraphLaunch", cuGraphLaunch_params{executable, nullptr}, [&] {
    std::jthread(two_kernels).join();
    standin::launch(executable);
  });
}

void unfreed_allocation() {
  CUgraph graph = create();
  add_kernel(graph, {}, 0);
  CUgraphNodeParams params{};
  params.type = CU_GRAPH_NODE_TYPE_MEM_ALLOC;
  params.alloc.dptr = 0x302000000;
  params.alloc.bytesize = 4096;
  add_generic(graph, params);
  std::printf("%d\n", launch(instantiate(graph), 2));
  launch(two_kernels(), 3);
}

void bad_pointers() {
  const auto fail = [](std::string_view name, const auto& params) {
    call(name, &params, [] { return CUDA_ERROR_INVALID_VALUE; });
  };
  fail("cuGraphAddKernelNode_v2",
       cuGraphAddKernelNode_v2_params{bad_pointer<CUgraphNode>(), bad_pointer<CUgraph_st>(),
                                      bad_pointer<CUgraphNode>(), 5, bad_pointer<CUDA_KERNEL_NODE_PARAMS>()});
  fail("cuGraphInstantiateWithParams",
       cuGraphInstantiateWithParams_params{bad_pointer<CUgraphExec>(), bad_pointer<CUgraph_st>(),
                                           bad_pointer<CUDA_GRAPH_INSTANTIATE_PARAMS>()});
  fail("cuGraphLaunch", cuGraphLaunch_params{bad_pointer<CUgraphExec_st>(), bad_pointer<CUstream_st>()});
  fail("cuLaunchKernelEx_ptsz",
       cuLaunchKernelEx_params{bad_pointer<CUlaunchConfig>(), nullptr, bad_pointer<void*>(), nullptr});
}

void from_the_future() {
  CUgraph graph = create();
  CUgraphNodeParams params{};
  const uint32_t type = 15;
  params.type = static_cast<CUgraphNodeType>(type);
  add_generic(graph, params);
  succeed("cuLaunchFromTheFuture", 0, [&] { standin::make_node(graph, {}, false); });
}

void forks() {
  CUgraphExec executable = two_kernels();
  launch(executable, 3);
  if (const pid_t child = fork(); child != 0) {
    waitpid(child, nullptr, 0);
  } else {
    two_kernels();
    std::exit(0);
  }
  launch(executable, 3);
}

void hangs() {
  launch(two_kernels(), 5);
  succeed("cuStreamSynchronize", cuStreamSynchronize_params{nullptr}, [] {
    std::puts("waiting");
    pause();
  });
}

void outgrows_file_size_limit() {
  const rlimit limit{.rlim_cur = 64U << 10U, .rlim_max = 64U << 10U};
  setrlimit(RLIMIT_FSIZE, &limit);
  launch(two_kernels(), 20'000);
}

void closes_all_descriptors() {
  CUgraphExec executable = two_kernels();
  for (int descriptor = STDERR_FILENO + 1; descriptor < 1024; ++descriptor) close(descriptor);
  for (int i = 0; i < 8; ++i) open("own-file", O_RDWR | O_CREAT, 0600);
  int status = 0;
  if (fork() == 0) _exit(fcntl(STDERR_FILENO + 1, F_GETFD));
  if (wait(&status) < 0 || status != 0) std::abort();
  std::jthread(create).join();  // a new stack to unwind
  launch(executable, 20'000);
}

void chains_through_one_variable() {
  CUgraph graph = create();
  CUgraphNode last = add_kernel(graph, {}, 0);
  CUgraphNodeParams params{};
  params.type = CU_GRAPH_NODE_TYPE_EMPTY;
  succeed("cuGraphAddNode_v2", cuGraphAddNode_v2_params{&last, graph, &last, nullptr, 1, &params},
          [&] { last = standin::make_node(graph, {last}, false); });
}

void dies_with_its_children() {
  (void)std::signal(SIGCHLD, [](int) { _exit(1); });
  basic();
}

void changes_folder() {
  if (chdir("/") == 0) basic();
}

// Three ranges of five launches, with two launches before each.
void marks_ranges() {
  CUgraphExec executable = two_kernels();
  nvtxRangePushA("epoch");
  for (int range = 0; range < 3; ++range) {
    launch(executable, 2);
    succeed("cuProfilerStart", 0, [] {});
    nvtxRangePushA("step");
    launch(executable, 4);
    nvtxRangePushA("step");
    nvtxRangePop();
    launch(executable);
    nvtxRangePop();
    succeed("cuProfilerStop", 0, [] {});
  }
}

// Once for each of the files 1, 2 and 3, as it appears: ten launches.
void serves() {
  CUgraphExec executable = two_kernels();
  for (const char* request : {"1", "2", "3"}) {
    std::printf("awaiting %s\n", request);
    while (!std::filesystem::exists(request)) usleep(1000);
    launch(executable, 10);
  }
}

// 200,000 replays of 1,000 ns on four threads, but for an early one of a second, and an early failure.
void launches_for_long() {
  CUgraphExec executable = two_kernels();
  launch(executable, 9, 1000);
  launch(executable, 1, 1'000'000'000);
  bad_pointers();
  {
    std::array<std::jthread, 3> others;
    for (std::jthread& thread : others) thread = std::jthread([] { launch(two_kernels(), 30'000, 1000); });
  }
  launch(executable, 109'990, 1000);
}

void starts_a_thread_for_each_request() {
  launch(two_kernels());
  CUgraphExec executable = two_kernels();
  for (int request = 0; request < 3000; ++request) std::jthread([&] { launch(executable, 5); }).join();
}

void launches_until_killed() {
  launches_for_long();
  std::puts("past the limit");
  for (CUgraphExec executable = two_kernels();; usleep(100)) launch(executable, 50, 1000);
}

void builds_for_long() {
  CUgraphExec first = two_kernels();
  for (int i = 0; i < 20'000; ++i) two_kernels();
  bad_pointers();
  launch(first, 100'000);
}

// 30 graphs a step, in 20 sizes.
void serves_many_sizes() {
  std::vector<CUgraphExec> executables(size_t{20} * 30);
  std::ranges::generate(executables, two_kernels);
  for (size_t i = 0; i < size_t{2000} * 30; ++i) launch(executables[i % executables.size()]);
}

std::jthread worker_joined_at_exit;

void keep_four_threads_launching() {
  std::latch started(4);
  for (int i = 0; i < 4; ++i) {
    std::thread([&started] {
      CUgraphExec executable = two_kernels();
      launch(executable, 100);
      for (started.count_down();; usleep(10)) launch(executable, 20);
    }).detach();
  }
  started.wait();
}

void forks_among_threads() {
  keep_four_threads_launching();
  for (int i = 0; i < 20; ++i) {
    int status = 0;
    if (fork() == 0) std::exit(0);
    if (wait(&status) < 0 || status != 0) std::abort();
  }
}

void exits_in_a_launch() {
  keep_four_threads_launching();
  std::jthread([] {
    succeed("cuGraphLaunch", cuGraphLaunch_params{two_kernels(), nullptr}, [] {
      std::puts("done");
      std::exit(7);
    });
  }).join();
}

// As after a GPU fault, which every thread notices.
void exit_from_threads(int threads) {
  std::latch launched(threads);
  for (int i = 0; i < threads; ++i) {
    std::thread([&launched] {
      launch(two_kernels(), 100);
      launched.arrive_and_wait();
      std::puts("done");
      std::exit(7);
    }).detach();
  }
  for (;;) pause();
}

// As if it joined a thread that is itself exiting. It is older than the library's exit handler.
struct EndlessDestructor {
  bool armed = false;
  ~EndlessDestructor() {
    while (armed) pause();
  }
} endless_destructor;

void exits_twice_and_blocks_once() {
  endless_destructor.armed = true;
  exit_from_threads(2);
}

// Its exit handler is older than the library's, and so runs later.
void joins_a_worker_at_exit() {
  worker_joined_at_exit = std::jthread([executable = two_kernels()](const std::stop_token& stop) {
    while (!stop.stop_requested()) launch(executable);
  });
  usleep(10'000);
}

void loses_its_folder() {
  CUgraphExec executable = two_kernels();
  std::filesystem::remove_all("out.ctrace");
  launch(executable, 20'000);
}

void names_itself() {
  std::strcpy(program_invocation_name,
              "server: worker 3");  // NOLINT(clang-analyzer-security.insecureAPI.strcpy)
  basic();
}

}  // namespace

int main(int argc, char** argv) {
  Scripts scripts = {{"basic", basic},
                     {"three-kernels", three_kernels},
                     {"threads", threads},
                     {"asks-for-cupti", [] { std::puts(standin::is_cupti_in_use() ? "in use" : "free"); }},
                     {"churns-after-a-conditional", churns_after_a_conditional},
                     {"churns-for-device-launch", churns_for_device_launch},
                     {"queues-for-long", queues_for_long},
                     {"launch-awaits-an-instantiation", launch_awaits_an_instantiation},
                     {"unfreed-allocation", unfreed_allocation},
                     {"bad-pointers", bad_pointers},
                     {"from-the-future", from_the_future},
                     {"marks-ranges", marks_ranges},
                     {"serves", serves},
                     {"launches-for-long", launches_for_long},
                     {"launches-many-times", [] { launch(two_kernels(), 150'000); }},
                     {"launches-until-killed", launches_until_killed},
                     {"builds-for-long", builds_for_long},
                     {"serves-many-sizes", serves_many_sizes},
                     {"forks-among-threads", forks_among_threads},
                     {"exits-in-a-launch", exits_in_a_launch},
                     {"exits-from-many-threads", [] { exit_from_threads(64); }},
                     {"exits-twice-and-blocks-once", exits_twice_and_blocks_once},
                     {"loses-its-folder", loses_its_folder},
                     {"names-itself", names_itself},
                     {"thread-for-each-request", starts_a_thread_for_each_request},
                     {"joins-a-worker-at-exit", joins_a_worker_at_exit},
                     {"forks", forks},
                     {"hangs", hangs},
                     {"outgrows-file-size-limit", outgrows_file_size_limit},
                     {"closes-all-descriptors", closes_all_descriptors},
                     {"changes-folder", changes_folder},
                     {"chains-through-one-variable", chains_through_one_variable},
                     {"dies-with-its-children", dies_with_its_children}};
  scripts.merge(rebuild_scripts());
  scripts.merge(rough_scripts());
  scripts.merge(memory_scripts());
  if (argc != 2 || !scripts.contains(argv[1])) return 2;
  (void)std::setvbuf(stdout, nullptr, _IOLBF, 0);
  standin::initialise();
  scripts.find(argv[1])->second();
  std::puts("done");
  return 7;  // not 0, so that a test can tell that it is the program's
}
