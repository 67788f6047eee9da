// Graphs built in every basic way, with parameters that the tests know.
#include "scene.cuh"

namespace shapes {
struct Box {
  int* cell;
  float corner[3];
  char tag;
};

template <class T>
__global__ void measure(Box box, T factor, char flag) {
  *box.cell = box.corner[0] * factor + flag;
}
}  // namespace shapes

static void on_host(void*) {}

SCENE(explicit_nodes) {
  int* device = device_ints();
  int* pinned = nullptr;
  OK(cudaMallocHost(&pinned, 4096));
  CUcontext context = nullptr;
  OK(cuCtxGetCurrent(&context));
  cudaGraph_t graph = new_graph();
  cudaGraphNode_t nodes[10] = {};

  CUmemAccessDesc access{{CU_MEM_LOCATION_TYPE_DEVICE}, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
  CUDA_MEM_ALLOC_NODE_PARAMS allocation{};
  allocation.poolProps.allocType = CU_MEM_ALLOCATION_TYPE_PINNED;
  allocation.poolProps.location = access.location;
  allocation.accessDescs = &access;
  allocation.accessDescCount = 1;
  allocation.bytesize = 12345;
  OK(cudaGraphAddEmptyNode(&nodes[0], graph, nullptr, 0));
  OK(cuGraphAddMemAllocNode(&nodes[1], graph, &nodes[0], 1, &allocation));

  shapes::Box box{device + 4, {1, 2, 3}, 'x'};
  double factor = 0.5;
  char flag = 7;
  void* arguments[] = {&box, &factor, &flag};
  const cudaKernelNodeParams first{reinterpret_cast<void*>(shapes::measure<double>), dim3(2, 3, 4),
                                   dim3(5, 6, 7), 48, arguments};
  OK(cudaGraphAddKernelNode(&nodes[2], graph, &nodes[1], 1, &first));

  int value = 41;
  void* store_arguments[] = {&device, &value};
  cudaGraphNodeParams second{cudaGraphNodeTypeKernel};
  second.kernel.func = reinterpret_cast<void*>(store);
  second.kernel.gridDim = dim3(8);
  second.kernel.blockDim = dim3(9);
  second.kernel.kernelParams = store_arguments;
#if CUDART_VERSION >= 13000
  OK(cudaGraphAddNode(&nodes[3], graph, &nodes[1], nullptr, 1, &second));
#else
  OK(cudaGraphAddNode(&nodes[3], graph, &nodes[1], 1, &second));
#endif

  struct {
    int* cell;
    int value;
  } packed{device, 42};
  size_t packed_size = sizeof(int*) + sizeof(int);
  void* extra[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, &packed, CU_LAUNCH_PARAM_BUFFER_SIZE, &packed_size,
                   CU_LAUNCH_PARAM_END};
  CUDA_KERNEL_NODE_PARAMS third{nullptr, 10, 1, 1, 11, 1, 1, 0, nullptr, extra, nullptr, context};
  OK(cudaGetKernel(&third.kern, store));
  OK(cuGraphAddKernelNode(&nodes[4], graph, &nodes[2], 2, &third));

  const cudaMemsetParams fill{device, 64, 0xabcd, 2, 16, 3};
  OK(cudaGraphAddMemsetNode(&nodes[5], graph, &nodes[4], 1, &fill));
  OK(cudaGraphAddMemcpyNode1D(&nodes[6], graph, &nodes[5], 1, pinned, device, 256, cudaMemcpyDeviceToHost));
  const cudaHostNodeParams host{on_host, pinned};
  OK(cudaGraphAddHostNode(&nodes[7], graph, &nodes[6], 1, &host));
  OK(cuGraphAddMemFreeNode(&nodes[8], graph, &nodes[7], 1, allocation.dptr));
  launch_and_wait(instantiate(graph), new_stream(), 2);

  fact("device", device);
  fact("pinned", pinned);
  fact("context", context);
  fact("allocated", allocation.dptr);
  fact("on_host", on_host);
}

SCENE(captured_nodes) {
  int* device = device_ints();
  int* pinned = nullptr;
  OK(cudaMallocHost(&pinned, 4096));
  cudaStream_t stream = new_stream();
  cudaStream_t side = new_stream();
  cudaEvent_t event = new_event();
  int* scratch = nullptr;
  cudaGraph_t graph = capture(stream, [&] {
    OK(cudaMallocAsync(&scratch, 2048, stream));
    OK(cudaEventRecord(event, stream));
    OK(cudaStreamWaitEvent(side, event));
    store<<<3, 4, 16, stream>>>(scratch, 43);
    OK(cudaMemsetAsync(device, 9, 128, side));
    OK(cudaEventRecord(event, side));
    OK(cudaStreamWaitEvent(stream, event));
    OK(cudaMemcpyAsync(pinned, scratch, 64, cudaMemcpyDeviceToHost, stream));
    OK(cudaLaunchHostFunc(stream, on_host, pinned));
    OK(cudaFreeAsync(scratch, stream));
  });
  cudaGraphExec_t executable = instantiate(graph);
  OK(cudaGraphDestroy(graph));
  launch_and_wait(executable, stream, 2);
  fact("device", device);
  fact("pinned", pinned);
  fact("scratch", scratch);
  fact("result", pinned[0]);
}

SCENE(launch_attributes) {
  int* device = device_ints();
  cudaStream_t stream = new_stream();
  cudaEvent_t programmatic = new_event();
  cudaEvent_t completion = new_event();
  const auto launch = [&](std::vector<cudaLaunchAttribute> attributes) {
    const cudaLaunchConfig_t config{dim3(4), dim3(32),          0,
                                    stream,  attributes.data(), static_cast<unsigned>(attributes.size())};
    OK(cudaLaunchKernelEx(&config, touch, device));
  };
  const auto attribute = [](cudaLaunchAttributeID id, auto fill) {
    cudaLaunchAttribute made{id};
    fill(made.val);
    return made;
  };
  using Value = cudaLaunchAttributeValue;
  cudaGraph_t graph = capture(stream, [&] {
    launch({attribute(cudaLaunchAttributeAccessPolicyWindow,
                      [&](Value& v) {
                        v.accessPolicyWindow = {device, 1024, 0.5F, cudaAccessPropertyPersisting,
                                                cudaAccessPropertyStreaming};
                      }),
            attribute(cudaLaunchAttributePriority, [](Value& v) { v.priority = -1; }),
            attribute(cudaLaunchAttributeMemSyncDomain,
                      [](Value& v) { v.memSyncDomain = cudaLaunchMemSyncDomainRemote; }),
            attribute(cudaLaunchAttributeMemSyncDomainMap, [](Value& v) { v.memSyncDomainMap = {2, 3}; }),
            attribute(cudaLaunchAttributePreferredSharedMemoryCarveout,
                      [](Value& v) { v.sharedMemCarveout = 25; })});
    launch({attribute(cudaLaunchAttributeClusterDimension, [](Value& v) { v.clusterDim = {2, 1, 1}; }),
            attribute(cudaLaunchAttributeClusterSchedulingPolicyPreference,
                      [](Value& v) {
                        v.clusterSchedulingPolicyPreference = cudaClusterSchedulingPolicyLoadBalancing;
                      }),
            attribute(cudaLaunchAttributeProgrammaticStreamSerialization,
                      [](Value& v) { v.programmaticStreamSerializationAllowed = 1; })});
    launch({attribute(cudaLaunchAttributeCooperative, [](Value& v) { v.cooperative = 1; })});
    launch({attribute(cudaLaunchAttributeProgrammaticEvent,
                      [&](Value& v) { v.programmaticEvent = {programmatic, 0, 1}; })});
    launch({attribute(cudaLaunchAttributeLaunchCompletionEvent,
                      [&](Value& v) { v.launchCompletionEvent = {completion, 0}; })});
    launch({attribute(cudaLaunchAttributeDeviceUpdatableKernelNode,
                      [](Value& v) { v.deviceUpdatableKernelNode = {1, nullptr}; })});
  });
  launch_and_wait(instantiate(graph), stream);
  fact("device", device);
  fact("programmatic", programmatic);
  fact("completion", completion);
}

static void try_to_instantiate(const char* name, cudaGraph_t graph, unsigned long long flags = 0) {
  cudaGraphInstantiateParams params{flags};
  cudaGraphExec_t executable = nullptr;
  cudaGraphInstantiateWithParams(&executable, graph, &params);
  outcome(name, params.result_out);
}

SCENE(instantiations) {
  cudaGraph_t graph = new_graph();
  cudaGraphNode_t first = add_spin(graph, {}, 1);
  cudaGraphNode_t second = add_spin(graph, {first}, 2);
  try_to_instantiate("healthy", graph,
                     cudaGraphInstantiateFlagAutoFreeOnLaunch | cudaGraphInstantiateFlagUseNodePriority);
  add_edge(graph, second, first);
  try_to_instantiate("cycle", graph);
  cudaGraphExec_t executable = nullptr;
  outcome("plain", cudaGraphInstantiate(&executable, graph, 0));

  graph = new_graph();
  cudaGraphNode_t node = add_spin(graph, {}, 1);
  const cudaHostNodeParams host{on_host, nullptr};
  OK(cudaGraphAddHostNode(&node, graph, nullptr, 0, &host));
  try_to_instantiate("host_node", graph, cudaGraphInstantiateFlagDeviceLaunch);

  graph = new_graph();
  add_spin(graph, {}, 1);
  CUcontext other = nullptr;
  OK(cuCtxCreate_v4(&other, nullptr, 0, 0));
  add_spin(graph, {}, 2);
  OK(cuCtxPopCurrent(&other));
  try_to_instantiate("two_contexts", graph, cudaGraphInstantiateFlagDeviceLaunch);

  graph = new_graph();
  add_spin(graph, {}, 1);
  cudaGraphConditionalHandle unused = 0;
  OK(cudaGraphConditionalHandleCreate(&unused, graph));
  try_to_instantiate("unused_handle", graph);
  try_to_instantiate("no_graph", nullptr);
  outcome("no_params", cuGraphInstantiateWithParams(&executable, graph, nullptr));
}
