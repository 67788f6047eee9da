// A small graph with an allocation node and three parallel branches, replayed 100 times. Then a mistake:
// one more edge makes a cycle, and CUDA refuses to instantiate it.
//
//                       +-> embed ------------+
//   allocate -> clear --+-> scale -> activate-+-> reduce -> copy out -> free
//                       +-> copy in ----------+
#include <cuda_runtime.h>

#include <cstdio>
#include <cstdlib>
#include <vector>

constexpr size_t kCount = 1 << 16;
constexpr size_t kBytes = kCount * sizeof(float);

// Stands for real work of a known length.
__device__ void spin(unsigned microseconds) {
  const auto now = [] {
    unsigned long long time = 0;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(time));
    return time;
  };
  for (const unsigned long long start = now(); now() - start < microseconds * 1000ULL;) {
  }
}

__global__ void embed(float* out) {
  spin(200);
  out[threadIdx.x] = 1;
}

__global__ void scale(float* values, float factor) {
  spin(70);
  values[threadIdx.x] = (values[threadIdx.x] + 1) * factor;
}

__global__ void activate(float* values) {
  spin(50);
  values[threadIdx.x] = fmaxf(values[threadIdx.x], 0);
}

__global__ void reduce(float* sum, const float* second, const float* third) {
  spin(40);
  sum[threadIdx.x] += second[threadIdx.x] + third[threadIdx.x];
}

void check(cudaError_t result) {
  if (result == cudaSuccess) return;
  std::fprintf(stderr, "%s\n", cudaGetErrorString(result));
  std::exit(1);
}

template <class... Parameters>
cudaKernelNodeParamsV2 kernel(void (*function)(Parameters...), void** arguments) {
  cudaKernelNodeParamsV2 params{};
  params.func = reinterpret_cast<void*>(function);
  params.gridDim = dim3(1);
  params.blockDim = dim3(128);
  params.kernelParams = arguments;
  return params;
}

cudaGraphNode_t add(cudaGraph_t graph, const std::vector<cudaGraphNode_t>& after,
                    const cudaKernelNodeParamsV2& launch) {
  cudaGraphNodeParams params{cudaGraphNodeTypeKernel};
  params.kernel = launch;
  cudaGraphNode_t node = nullptr;
#if CUDART_VERSION >= 13000
  check(cudaGraphAddNode(&node, graph, after.data(), nullptr, after.size(), &params));
#else
  check(cudaGraphAddNode(&node, graph, after.data(), after.size(), &params));
#endif
  return node;
}

int main() {
  cudaStream_t stream = nullptr;
  float* host = nullptr;
  cudaGraph_t graph = nullptr;
  check(cudaStreamCreate(&stream));
  check(cudaMallocHost(&host, kBytes));
  check(cudaGraphCreate(&graph, 0));

  cudaMemAllocNodeParams memory{};
  memory.poolProps.allocType = cudaMemAllocationTypePinned;
  memory.poolProps.location.type = cudaMemLocationTypeDevice;
  memory.bytesize = 3 * kBytes;
  cudaGraphNode_t allocate = nullptr;
  check(cudaGraphAddMemAllocNode(&allocate, graph, nullptr, 0, &memory));
  auto* first = static_cast<float*>(memory.dptr);
  float* second = first + kCount;
  float* third = second + kCount;

  const cudaMemsetParams zeros{first, 0, 0, sizeof(float), 3 * kCount, 1};
  cudaGraphNode_t clear = nullptr;
  check(cudaGraphAddMemsetNode(&clear, graph, &allocate, 1, &zeros));

  float factor = 2;
  void* embed_arguments[] = {&first};
  void* scale_arguments[] = {&second, &factor};
  void* reduce_arguments[] = {&first, &second, &third};
  cudaGraphNode_t embedded = add(graph, {clear}, kernel(embed, embed_arguments));
  cudaGraphNode_t scaled = add(graph, {clear}, kernel(scale, scale_arguments));
  cudaGraphNode_t activated = add(graph, {scaled}, kernel(activate, scale_arguments));
  cudaGraphNode_t copied_in = nullptr;
  check(cudaGraphAddMemcpyNode1D(&copied_in, graph, &clear, 1, third, host, kBytes, cudaMemcpyHostToDevice));
  cudaGraphNode_t reduced = add(graph, {embedded, activated, copied_in}, kernel(reduce, reduce_arguments));
  cudaGraphNode_t copied_out = nullptr;
  check(
      cudaGraphAddMemcpyNode1D(&copied_out, graph, &reduced, 1, host, first, kBytes, cudaMemcpyDeviceToHost));
  cudaGraphNode_t freed = nullptr;
  check(cudaGraphAddMemFreeNode(&freed, graph, &copied_out, 1, first));

  cudaGraphExec_t executable = nullptr;
  check(cudaGraphInstantiate(&executable, graph, 0));
  host[0] = 0;
  for (int step = 0; step < 100; ++step) {
    check(cudaGraphLaunch(executable, stream));
    check(cudaStreamSynchronize(stream));
  }
  std::printf("sum after 100 steps: %g\n", host[0]);
  check(cudaGraphExecDestroy(executable));

  cudaGraph_t cyclic = nullptr;
  check(cudaGraphCreate(&cyclic, 0));
  cudaGraphNode_t producer = add(cyclic, {}, kernel(scale, scale_arguments));
  cudaGraphNode_t consumer = add(cyclic, {producer}, kernel(activate, scale_arguments));
#if CUDART_VERSION >= 13000
  check(cudaGraphAddDependencies(cyclic, &consumer, &producer, nullptr, 1));
#else
  check(cudaGraphAddDependencies(cyclic, &consumer, &producer, 1));
#endif
  cudaGraphInstantiateParams details{};
  const cudaError_t refusal = cudaGraphInstantiateWithParams(&executable, cyclic, &details);
  std::printf("instantiating a cycle: %s\n", cudaGetErrorString(refusal));
  return refusal == cudaSuccess ? 1 : 0;
}
