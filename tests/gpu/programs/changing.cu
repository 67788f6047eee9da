// Executables over time, memory of every kind, and contexts.
#include <thread>

#include "scene.cuh"

static void on_host(void*) {}

SCENE(executable_changes) {
  int* device = device_ints();
  cudaStream_t stream = new_stream();
  cudaEvent_t events[2] = {new_event(), new_event()};
  cudaGraph_t graph = new_graph();
  cudaGraphNode_t kernel = add_spin(graph, {}, 1);
  cudaGraphNode_t fill = nullptr, copy = nullptr, host = nullptr, record = nullptr, wait = nullptr,
                  batch = nullptr;
  cudaMemsetParams fill_params{device, 0, 1, 4, 16, 1};
  cudaHostNodeParams host_params{on_host, nullptr};
  CUstreamBatchMemOpParams operation{};
  operation.writeValue = {CU_STREAM_MEM_OP_WRITE_VALUE_32, reinterpret_cast<CUdeviceptr>(device), {5}};
  CUDA_BATCH_MEM_OP_NODE_PARAMS batch_params{nullptr, 1, &operation, 0};
  OK(cuCtxGetCurrent(&batch_params.ctx));
  OK(cudaGraphAddMemsetNode(&fill, graph, &kernel, 1, &fill_params));
  OK(cudaGraphAddMemcpyNode1D(&copy, graph, &fill, 1, device + 512, device, 64, cudaMemcpyDeviceToDevice));
  OK(cudaGraphAddHostNode(&host, graph, &copy, 1, &host_params));
  OK(cudaGraphAddEventRecordNode(&record, graph, &host, 1, events[0]));
  OK(cudaGraphAddEventWaitNode(&wait, graph, &record, 1, events[0]));
  OK(cuGraphAddBatchMemOpNode(&batch, graph, &wait, 1, &batch_params));
  cudaGraphExec_t executable = instantiate(graph);
  OK(cudaGraphUpload(executable, stream));
  launch_and_wait(executable, stream);

  const cudaKernelNodeParams wider = spin_params(2);
  fill_params.value = 2;
  host_params.userData = device;
  operation.writeValue.value = 6;
  OK(cudaGraphExecKernelNodeSetParams(executable, kernel, &wider));
  OK(cudaGraphExecMemsetNodeSetParams(executable, fill, &fill_params));
  OK(cudaGraphExecMemcpyNodeSetParams1D(executable, copy, device + 512, device, 128,
                                        cudaMemcpyDeviceToDevice));
  OK(cudaGraphExecHostNodeSetParams(executable, host, &host_params));
  OK(cudaGraphExecEventRecordNodeSetEvent(executable, record, events[1]));
  OK(cudaGraphExecEventWaitNodeSetEvent(executable, wait, events[1]));
  OK(cuGraphExecBatchMemOpNodeSetParams(executable, batch, &batch_params));
  launch_and_wait(executable, stream);
  OK(cudaGraphNodeSetEnabled(executable, kernel, 0));
  launch_and_wait(executable, stream);
  OK(cudaGraphNodeSetEnabled(executable, kernel, 1));
  launch_and_wait(executable, stream);
  fact("device", device);
  fact("second_event", events[1]);
}

static void try_update(cudaGraphExec_t executable, cudaGraph_t graph) {
  cudaGraphExecUpdateResultInfo info{};
  outcome("update", cudaGraphExecUpdate(executable, graph, &info));
}

SCENE(updates) {
  cudaStream_t stream = new_stream();
  cudaGraph_t graph = new_graph();
  cudaGraphNode_t left = add_spin(graph, {}, 1);
  add_spin(graph, {left, add_spin(graph, {}, 2)}, 3);
  cudaGraphExec_t executable = instantiate(graph);
  launch_and_wait(executable, stream);

  // The same shape, with the first two nodes made in the other order.
  graph = new_graph();
  cudaGraphNode_t right = add_spin(graph, {}, 12);
  cudaGraphNode_t last = add_spin(graph, {add_spin(graph, {}, 11), right}, 13);
  try_update(executable, graph);
  launch_and_wait(executable, stream);
  add_spin(graph, {last}, 14);
  try_update(executable, graph);
  graph = new_graph();
  const Nodes first_two = {add_spin(graph, {}, 1), add_spin(graph, {}, 2)};
  OK(cudaGraphAddEmptyNode(&last, graph, first_two.data(), 2));
  try_update(executable, graph);
  launch_and_wait(executable, stream);

  // Two last nodes, of which the older became one only when its edge was removed.
  for (const unsigned base : {20, 30}) {
    graph = new_graph();
    left = add_spin(graph, {}, base);
    right = add_spin(graph, base == 20 ? Nodes() : Nodes{left}, base + 1);
    if (base == 20) executable = instantiate(graph);
    if (base == 30) OK(cuGraphRemoveDependencies_v2(graph, &left, &right, nullptr, 1));
  }
  try_update(executable, graph);
  launch_and_wait(executable, stream);

  unsigned reused = 0;
  for (unsigned grid = 40; grid < 60; ++grid) {
    graph = new_graph();
    add_spin(graph, {}, grid);
    OK(cudaGraphExecDestroy(executable));
    cudaGraphExec_t previous = executable;
    reused += (executable = instantiate(graph)) == previous;
    launch_and_wait(executable, stream);
  }
  fact("reused_handles", reused);
}

__global__ void take(void* device, void* pinned, void* registered, void* managed, void* pool, void* mapped,
                     void* graph) {}

SCENE(memory_kinds) {
  cudaStream_t stream = new_stream();
  static char pageable[1 << 16];
  char *device = nullptr, *pinned = nullptr, *managed = nullptr, *pool = nullptr, *in_graph = nullptr;
  OK(cudaMalloc(&device, 1000));
  OK(cudaMallocHost(&pinned, 2000));
  OK(cudaHostRegister(pageable, 3000, cudaHostRegisterDefault));
  OK(cudaMallocManaged(&managed, 4000));
  OK(cudaMallocAsync(&pool, 5000, stream));
  constexpr size_t kMapped = 2 << 20;
  CUmemAllocationProp properties{CU_MEM_ALLOCATION_TYPE_PINNED};
  properties.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
  CUmemGenericAllocationHandle physical = 0;
  CUdeviceptr mapped = 0;
  OK(cuMemCreate(&physical, kMapped, &properties, 0));
  OK(cuMemAddressReserve(&mapped, kMapped, 0, 0, 0));
  OK(cuMemMap(mapped, kMapped, 0, physical, 0));
  cudaGraph_t graph = capture(stream, [&] {
    OK(cudaMallocAsync(&in_graph, 7000, stream));
    take<<<1, 1, 0, stream>>>(device + 1, pinned + 2, pageable + 3, managed + 4, pool + 5,
                              reinterpret_cast<char*>(mapped) + 6, in_graph + 7);
  });
  cudaGraphExec_t executable = instantiate(graph, cudaGraphInstantiateFlagAutoFreeOnLaunch);
  launch_and_wait(executable, stream, 2);
  OK(cudaFree(in_graph));
  OK(cudaGraphExecDestroy(executable));
  OK(cudaFree(device));
  OK(cudaFreeHost(pinned));
  OK(cudaHostUnregister(pageable));
  OK(cudaFree(managed));
  OK(cudaFreeAsync(pool, stream));
  OK(cuMemUnmap(mapped, kMapped));
}

static void replay_here(const char* name, cudaStream_t stream, unsigned grid) {
  CUcontext context = nullptr;
  OK(cuCtxGetCurrent(&context));
  fact(name, context);
  launch_and_wait(instantiate(capture(stream, [&] { spin<<<grid, 1, 0, stream>>>(5); })), stream, 3);
}

SCENE(contexts) {
  device_ints();
  replay_here("primary", new_stream(), 1);
  CUcontext second = nullptr;
  OK(cuCtxCreate_v4(&second, nullptr, 0, 0));
  replay_here("second", new_stream(), 2);
  OK(cuCtxDestroy(second));

  CUdevResource whole{}, part{};
  CUdevResourceDesc description = nullptr;
  CUgreenCtx green = nullptr;
  CUcontext as_context = nullptr;
  cudaStream_t stream = nullptr;
  unsigned groups = 1;
  OK(cuDeviceGetDevResource(0, &whole, CU_DEV_RESOURCE_TYPE_SM));
  OK(cuDevSmResourceSplitByCount(&part, &groups, &whole, nullptr, 0, 16));
  OK(cuDevResourceGenerateDesc(&description, &part, 1));
  OK(cuGreenCtxCreate(&green, description, 0, CU_GREEN_CTX_DEFAULT_STREAM));
  OK(cuCtxFromGreenCtx(&as_context, green));
  OK(cuGreenCtxStreamCreate(&stream, green, CU_STREAM_NON_BLOCKING, 0));
  OK(cuCtxPushCurrent(as_context));
  replay_here("green", stream, 3);
  OK(cuStreamDestroy(stream));
  OK(cuCtxPopCurrent(&as_context));
  OK(cuGreenCtxDestroy(green));

  OK(cudaDeviceReset());
  replay_here("after_reset", new_stream(), 4);
}

// CUDA takes two contexts on one GPU for peers.
SCENE(peer_copies) {
  CUcontext own = nullptr, other = nullptr;
  OK(cuCtxGetCurrent(&own));
  OK(cuCtxCreate_v4(&other, nullptr, 0, 0));
  const auto source = reinterpret_cast<CUdeviceptr>(device_ints());
  OK(cuCtxPopCurrent(&other));
  const auto destination = reinterpret_cast<CUdeviceptr>(device_ints());
  cudaStream_t stream = new_stream();
  CUDA_MEMCPY3D_PEER box{};
  box.srcMemoryType = box.dstMemoryType = CU_MEMORYTYPE_DEVICE;
  box.srcDevice = source;
  box.srcContext = other;
  box.dstDevice = destination;
  box.dstContext = own;
  box.srcPitch = box.dstPitch = 128;
  box.srcHeight = box.dstHeight = box.Height = 4;
  box.WidthInBytes = 64;
  box.Depth = 2;
  const auto attempt = [&](const char* name, auto call) {
    cudaGraph_t graph = nullptr;
    OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    outcome(name, call());
    if (cudaStreamEndCapture(stream, &graph) == cudaSuccess) launch_and_wait(instantiate(graph), stream);
  };
  attempt("unified", [&] { return cuMemcpyAsync(destination, source, 128, stream); });
  attempt("linear", [&] { return cuMemcpyPeerAsync(destination, own, source, other, 256, stream); });
  attempt("box", [&] { return cuMemcpy3DPeerAsync(&box, stream); });
  fact("source", source);
  fact("destination", destination);
}

SCENE(capture_across_threads) {
  cudaStream_t stream = new_stream();
  cudaEvent_t event = new_event();
  OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeRelaxed));
  spin<<<1, 1, 0, stream>>>(1);
  OK(cudaEventRecord(event, stream));
  std::thread([&] {
    OK(cudaStreamWaitEvent(cudaStreamPerThread, event));
    spin<<<2, 1, 0, cudaStreamPerThread>>>(1);
    OK(cudaEventRecord(event, cudaStreamPerThread));
    OK(cudaStreamWaitEvent(stream, event));
    spin<<<3, 1, 0, stream>>>(1);
    cudaGraph_t graph = nullptr;
    OK(cudaStreamEndCapture(stream, &graph));
    cudaUserObject_t object = nullptr;
    OK(cudaUserObjectCreate(&object, nullptr, on_host, 3, cudaUserObjectNoDestructorSync));
    OK(cudaGraphRetainUserObject(graph, object, 3, cudaGraphUserObjectMove));
    OK(cudaGraphReleaseUserObject(graph, object, 1));
    fact("object", object);
    launch_and_wait(instantiate(graph), stream);
  }).join();
}
