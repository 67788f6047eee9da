// A scripted stand-in for the driver and CUPTI, in one library. Its callbacks come in the order seen on a
// real GPU, and it aborts where CUPTI crashes. It proves nothing about a GPU.
//
// STANDIN_VERSION (130001), STANDIN_FIRST_CORRELATION, STANDIN_TAKEN, STANDIN_REFUSED_KIND (of activity),
// STANDIN_BUFFERS (in its pool), STANDIN_MONOTONIC (its clock, as on WSL) and STANDIN_FLUSH_HANGS steer it.
#pragma once

#include <cupti.h>

#include <functional>
#include <string_view>
#include <vector>

#pragma GCC visibility push(default)
namespace standin {

// Loads the library in CUDA_INJECTION64_PATH, as cuInit does.
void initialise();

// Runs `body` between the callbacks of a call. A driver call inside a runtime call shares its correlation id.
CUresult call(std::string_view name, const void* params, const std::function<CUresult()>& body);

// For benchmarks: gives the callbacks of a call, and does nothing else.
std::function<void(bool at_exit)> bare_callback(std::string_view name, const void* params);

// These belong inside a call.
CUgraph make_graph();
CUgraphNode make_node(CUgraph graph, const std::vector<CUgraphNode>& after, bool is_kernel,
                      bool allocates = false);
CUgraphExec make_executable(CUgraph graph);
void destroy_executable();
// A replay timed at graph level is said to take `duration`, if that is given.
CUresult launch(CUgraphExec executable, uint64_t duration = 0);
void run_eagerly(int grid);

// It does not subscribe, but takes the records and replaces the clock.
void start_another_profiler();

// From here on, as where the GPU launches work itself, an executable must be made or destroyed while no other
// is, and while there is no launch or flush. The latter take a millisecond.
void run_work_launched_by_gpu(unsigned milliseconds_to_make_or_destroy);

// Whether there is a subscriber, or some activity is enabled.
bool is_cupti_in_use();
bool times_kernels();

// A kernel "_Z4fillPii" that takes a pointer and an int.
CUfunction fill_kernel();

}  // namespace standin
#pragma GCC visibility pop
