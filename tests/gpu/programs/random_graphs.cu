// Seeded random graphs: built explicitly or by capture, cloned, edited, launched, changed and updated.
// The driver's account is printed before each instantiation and each update.
#include <algorithm>
#include <random>

#include "account.h"
#include "scene.cuh"
#include "semaphore.h"

namespace {

__device__ int symbol[64];
struct Wide {
  int* cell;
  long long filler[5];
};
__global__ void wide(Wide argument, short tag) { *argument.cell = tag; }
__global__ void __cluster_dims__(2, 1, 1) clustered() {}
__global__ void stop_loop(cudaGraphConditionalHandle handle) { cudaGraphSetConditional(handle, 0); }
void on_host(void*) {}

struct Resources {
  char* device = reinterpret_cast<char*>(device_ints(1 << 16));
  char* pinned = nullptr;
  cudaArray_t array = nullptr;
  cudaEvent_t recorded = new_event();
  cudaEvent_t awaited = new_event();
  cudaEvent_t fork = new_event();
  cudaStream_t streams[3] = {new_stream(), nullptr, cudaStreamPerThread};
  CUcontext context = nullptr;
  bool with_arrays = true;
  CUexternalSemaphore signalled = new_semaphore(0);
  CUexternalSemaphore passed = new_semaphore(1000);  // no wait here asks for more

  Resources() {
    OK(cudaMallocHost(&pinned, 1 << 16));
    const cudaChannelFormatDesc format = cudaCreateChannelDesc<int>();
    OK(cudaMalloc3DArray(&array, &format, {16, 8, 4}));
    OK(cuCtxGetCurrent(&context));
    OK(cudaStreamCreateWithPriority(&streams[1], cudaStreamNonBlocking, -2));
    cudaStreamAttrValue window{};
    window.accessPolicyWindow = {device, 4096, 0.25F, cudaAccessPropertyPersisting, cudaAccessPropertyNormal};
    OK(cudaStreamSetAttribute(streams[1], cudaStreamAttributeAccessPolicyWindow, &window));
  }
};

// Two builders with one shape seed make graphs that can update each other.
class Builder {
 public:
  Builder(Resources& resources, unsigned shape, unsigned values)
      : r_(resources), shape_(shape), values_(values) {}

  cudaGraph_t build() {
    rich_ = pick(2) == 0;
    cudaGraph_t graph = new_graph();
    const unsigned way = pick(3);
    if (way != 0) fill(graph, 0, Room::kTop);
    if (way == 0) OK(cudaGraphDestroy(graph));
    if (way != 1) graph = capture_more(way == 0 ? nullptr : graph);
    if (rich_) return graph;  // with memory or conditional nodes, a graph can be neither cloned nor cut
    edit(graph);
    if (pick(2) == 0) return graph;
    cudaGraph_t clone = nullptr;
    OK(cudaGraphClone(&clone, graph));
    OK(cudaGraphDestroy(graph));
    edit(clone);
    return clone;
  }

  bool has_conditional() const { return has_conditional_; }

  void change(cudaGraphExec_t executable, cudaGraph_t graph) {
    for (cudaGraphNode_t node : nodes_of(graph)) {
      const cudaGraphNodeType type = type_of(node);
      if (type == cudaGraphNodeTypeKernel && is_spin(node) && pick(2) == 0) {
        const cudaKernelNodeParams params = spin_params(even_grid(), 1);
        OK(cudaGraphExecKernelNodeSetParams(executable, node, &params));
      }
      if ((type == cudaGraphNodeTypeKernel || type == cudaGraphNodeTypeMemset) && pick(5) == 0)
        OK(cudaGraphNodeSetEnabled(executable, node, 0));
    }
  }

 private:
  enum class Room { kTop, kChild, kBody, kChildInBody };

  unsigned pick(unsigned choices) { return shape_() % choices; }
  unsigned value(unsigned choices) { return values_() % choices; }
  unsigned even_grid() { return 2 + 2 * value(20); }
  char* somewhere() { return r_.device + 64 * value(256); }
  CUdeviceptr word() { return reinterpret_cast<CUdeviceptr>(r_.device) + (1 << 17) + 8 * value(16); }

  static Nodes nodes_of(cudaGraph_t graph) {
    size_t count = 0;
    OK(cudaGraphGetNodes(graph, nullptr, &count));
    Nodes nodes(count);
    if (count != 0) OK(cudaGraphGetNodes(graph, nodes.data(), &count));
    return nodes;
  }

  static cudaGraphNodeType type_of(cudaGraphNode_t node) {
    CUgraphNodeType type{};
    OK(cuGraphNodeGetType(node, &type));  // the runtime's does not know every type
    return static_cast<cudaGraphNodeType>(type);
  }

  static bool is_spin(cudaGraphNode_t node) {
    cudaKernelNodeParams params{};
    OK(cudaGraphKernelNodeGetParams(node, &params));
    return params.func == reinterpret_cast<void*>(spin);
  }

  Nodes some_of(Nodes nodes) {
    std::shuffle(nodes.begin(), nodes.end(), shape_);
    nodes.resize(std::min<size_t>(nodes.size(), pick(4)));
    return nodes;
  }

  cudaMemcpy3DParms box_copy(bool to_array) {
    cudaMemcpy3DParms copy{};
    copy.srcPtr = {r_.device, 256, 256, 16};
    copy.srcPos = {4 * pick(4), pick(4), pick(2)};
    copy.dstPos = {pick(4), pick(4), pick(2)};
    copy.extent = {4 + 4 * pick(2), 1 + pick(4), 1 + pick(2)};
    copy.kind = cudaMemcpyDeviceToDevice;
    if (to_array && r_.with_arrays) {
      copy.dstArray = r_.array;
    } else {
      copy.dstPtr = {r_.device + (1 << 16), 128, 128, 8};
    }
    return copy;
  }

  cudaGraphNode_t add_kernel(cudaGraph_t graph, const Nodes& after, Room room) {
    Wide argument{reinterpret_cast<int*>(somewhere()), {value(99)}};
    auto tag = static_cast<short>(value(1000));
    void* arguments[] = {&argument, &tag};
    if (pick(3) == 0) return add_spin(graph, after, even_grid(), 1 + value(3));
    const bool is_wide = pick(3) != 0;
    CUgraphNodeParams params{CU_GRAPH_NODE_TYPE_KERNEL};
    params.kernel = {nullptr,
                     even_grid(),
                     1 + value(2),
                     1,
                     1 + value(8),
                     1 + value(2),
                     1 + value(2),
                     16 * value(4),
                     is_wide ? arguments : nullptr};
    OK(cudaGetFuncBySymbol(&params.kernel.func,
                           is_wide ? reinterpret_cast<void*>(wide) : reinterpret_cast<void*>(clustered)));
    if (room != Room::kTop || after.size() != 1 || type_of(after[0]) != cudaGraphNodeTypeKernel)
      return add_node(graph, after, params);
    const CUgraphEdgeData edge{static_cast<unsigned char>(pick(3)), 0, CU_GRAPH_DEPENDENCY_TYPE_PROGRAMMATIC};
    cudaGraphNode_t node = nullptr;
    OK(cuGraphAddNode_v2(&node, graph, after.data(), edge.from_port == 0 ? nullptr : &edge, 1, &params));
    return node;
  }

  cudaGraphNode_t add_copy(cudaGraph_t graph, const Nodes& after, bool in_body) {
    cudaGraphNode_t node = nullptr;
    const unsigned form = pick(in_body ? 2 : 5);
    if (form == 0)
      OK(cudaGraphAddMemcpyNode1D(&node, graph, after.data(), after.size(), r_.device + (1 << 16),
                                  somewhere(), 4 << value(8), cudaMemcpyDeviceToDevice));
    if (form == 1)
      OK(cudaGraphAddMemcpyNode1D(&node, graph, after.data(), after.size(), r_.pinned, somewhere(),
                                  4 << value(8), cudaMemcpyDefault));
    if (form == 2)
      OK(cudaGraphAddMemcpyNodeToSymbol(&node, graph, after.data(), after.size(), symbol, r_.pinned, 64,
                                        4 * value(8), cudaMemcpyHostToDevice));
    if (form < 3) return node;
    const cudaMemcpy3DParms copy = box_copy(form == 4);
    OK(cudaGraphAddMemcpyNode(&node, graph, after.data(), after.size(), &copy));
    return node;
  }

  cudaGraphNode_t add_batch(cudaGraph_t graph, const Nodes& after) {
    CUstreamBatchMemOpParams operations[3] = {};
    operations[0].writeValue = {CU_STREAM_MEM_OP_WRITE_VALUE_32, word(), {value(1000)}};
    operations[1].writeValue = {CU_STREAM_MEM_OP_WRITE_VALUE_64, word()};
    operations[1].writeValue.value64 = (1ULL << 40) + value(9);
    operations[2].waitValue = {CU_STREAM_MEM_OP_WAIT_VALUE_32, word(), {0}, CU_STREAM_WAIT_VALUE_NOR};
    const CUDA_BATCH_MEM_OP_NODE_PARAMS params{r_.context, 1 + pick(3), operations, 0};
    cudaGraphNode_t node = nullptr;
    OK(cuGraphAddBatchMemOpNode(&node, graph, after.data(), after.size(), &params));
    return node;
  }

  cudaGraphNode_t add_semaphore(cudaGraph_t graph, const Nodes& after) {
    CUDA_EXTERNAL_SEMAPHORE_SIGNAL_PARAMS signal{};
    CUDA_EXTERNAL_SEMAPHORE_WAIT_PARAMS waits[2] = {};
    CUexternalSemaphore twice[2] = {r_.passed, r_.passed};
    signal.params.fence.value = 1 + value(1000);
    for (auto& wait : waits) wait.params.fence.value = value(1000);
    const CUDA_EXT_SEM_SIGNAL_NODE_PARAMS signalling{&r_.signalled, &signal, 1};
    const CUDA_EXT_SEM_WAIT_NODE_PARAMS waiting{twice, waits, 1 + pick(2)};
    cudaGraphNode_t node = nullptr;
    OK(pick(2) == 0
           ? cuGraphAddExternalSemaphoresSignalNode(&node, graph, after.data(), after.size(), &signalling)
           : cuGraphAddExternalSemaphoresWaitNode(&node, graph, after.data(), after.size(), &waiting));
    return node;
  }

  cudaGraphNode_t add_child(cudaGraph_t graph, const Nodes& after, unsigned depth, Room room) {
    cudaGraph_t child = new_graph();
    fill(child, depth + 1,
         room == Room::kBody || room == Room::kChildInBody ? Room::kChildInBody : Room::kChild);
#if CUDA_VERSION >= 12090
    if (rich_ && room == Room::kTop && pick(2) == 0) {
      CUgraphNodeParams params{CU_GRAPH_NODE_TYPE_GRAPH};
      params.graph = {child, CU_GRAPH_CHILD_GRAPH_OWNERSHIP_MOVE};
      return add_node(graph, after, params);
    }
#endif
    cudaGraphNode_t node = nullptr;
    OK(cudaGraphAddChildGraphNode(&node, graph, after.data(), after.size(), child));
    if (pick(2) == 0)
      OK(cudaGraphAddChildGraphNode(&node, graph, &node, 1, child));  // overwrites its dependency
    OK(cudaGraphDestroy(child));
    return node;
  }

  cudaGraphNode_t add_branching(cudaGraph_t graph, const Nodes& after, unsigned depth) {
    const auto type = static_cast<CUgraphConditionalNodeType>(pick(3));
    const unsigned size =
        type == CU_GRAPH_COND_TYPE_WHILE ? 1 : 1 + pick(type == CU_GRAPH_COND_TYPE_IF ? 2 : 3);
    CUgraphNodeParams params{CU_GRAPH_NODE_TYPE_CONDITIONAL};
    params.conditional = {0, type, size, nullptr, r_.context};
    OK(cuGraphConditionalHandleCreate(&params.conditional.handle, graph, r_.context, pick(3),
                                      CU_GRAPH_COND_ASSIGN_DEFAULT));
    cudaGraphNode_t node = add_node(graph, after, params);
    remember_conditional(node, params.conditional);
    has_conditional_ = true;
    for (unsigned body = 0; body < size; ++body)
      fill(params.conditional.phGraph_out[body], depth + 1, Room::kBody);
    if (type != CU_GRAPH_COND_TYPE_WHILE) return node;
    void* arguments[] = {&params.conditional.handle};
    const cudaKernelNodeParams stop{reinterpret_cast<void*>(stop_loop), dim3(1), dim3(1), 0, arguments};
    cudaGraphNode_t last = nullptr;
    OK(cudaGraphAddKernelNode(&last, params.conditional.phGraph_out[0], nullptr, 0, &stop));
    return node;
  }

  cudaGraphNode_t add_any(cudaGraph_t graph, const Nodes& after, unsigned depth, Room room) {
    const bool in_body = room == Room::kBody || room == Room::kChildInBody;
    const unsigned kind = pick(16);
    cudaGraphNode_t node = nullptr;
    if (kind <= 1) return add_copy(graph, after, in_body);
    if (kind == 2) {
      const unsigned size = 1 << pick(3);
      const unsigned height = in_body ? 1 : 1 + pick(3);
      const cudaMemsetParams params{somewhere(), height == 1 ? 0U : 256U, value(200),
                                    size,        4 + 4 * pick(8),         height};
      OK(cudaGraphAddMemsetNode(&node, graph, after.data(), after.size(), &params));
    } else if (kind == 3) {
      OK(cudaGraphAddEmptyNode(&node, graph, after.data(), after.size()));
    } else if (kind == 4 && depth < 2) {
      return add_child(graph, after, depth, room);
    } else if (kind == 15 && !in_body && r_.passed != nullptr) {
      return add_semaphore(graph, after);
    } else if (kind == 5 && !in_body) {
      const cudaHostNodeParams params{on_host, r_.pinned + value(100)};
      OK(cudaGraphAddHostNode(&node, graph, after.data(), after.size(), &params));
    } else if (kind == 6 && !in_body) {
      OK(cudaGraphAddEventRecordNode(&node, graph, after.data(), after.size(), r_.recorded));
    } else if (kind == 7 && !in_body) {
      OK(cudaGraphAddEventWaitNode(&node, graph, after.data(), after.size(), r_.awaited));
    } else if (kind == 8 && !in_body) {
      return add_batch(graph, after);
    } else if (kind == 9 && rich_ && room == Room::kTop) {
      void* address = nullptr;
      cudaGraphNode_t allocation = add_allocation(graph, after, 1024 << pick(4), &address);
      OK(cudaGraphAddMemFreeNode(&node, graph, &allocation, 1, address));
    } else if (kind <= 11 && rich_ && depth < 2 && (room == Room::kTop || room == Room::kBody)) {
      return add_branching(graph, after, depth);
    }
    return node != nullptr ? node : add_kernel(graph, after, room);
  }

  void fill(cudaGraph_t graph, unsigned depth, Room room) {
    Nodes nodes;
    for (unsigned count = depth == 0 ? 2 + pick(12) : 1 + pick(4); count > 0; --count)
      nodes.push_back(add_any(graph, some_of(nodes), depth, room));
  }

  void capture_semaphores(cudaStream_t stream) {
    CUDA_EXTERNAL_SEMAPHORE_SIGNAL_PARAMS signal{};
    CUDA_EXTERNAL_SEMAPHORE_WAIT_PARAMS wait{};
    signal.params.fence.value = 1 + value(1000);
    wait.params.fence.value = value(1000);
    OK(cuWaitExternalSemaphoresAsync(&r_.passed, &wait, 1, stream));
    OK(cuSignalExternalSemaphoresAsync(&r_.signalled, &signal, 1, stream));
  }

  void capture_one(cudaStream_t stream) {
    const unsigned kind = pick(15);
    if (kind == 14 && r_.passed != nullptr) capture_semaphores(stream);
    if (kind == 0)
      OK(cudaMemcpyAsync(r_.pinned, somewhere(), 4 << value(8),
                         pick(2) == 0 ? cudaMemcpyDefault : cudaMemcpyDeviceToHost, stream));
    if (kind == 1)
      OK(cudaMemcpy2DAsync(r_.device + (1 << 16), 128, r_.pinned, 256, 64, 2 + pick(3),
                           cudaMemcpyHostToDevice, stream));
    if (kind == 2) {
      const cudaMemcpy3DParms copy = box_copy(pick(2) == 0);
      OK(cudaMemcpy3DAsync(&copy, stream));
    }
    if (kind == 3)
      OK(cudaMemcpyFromSymbolAsync(somewhere(), symbol, 32, 8, cudaMemcpyDeviceToDevice, stream));
    if (kind == 4) OK(cudaMemsetAsync(somewhere(), value(256), 64, stream));
    if (kind == 5)
      OK(cuMemsetD2D32Async(reinterpret_cast<CUdeviceptr>(r_.device), 256, 0x01020304, 8, 2 + pick(2),
                            stream));
    if (kind == 6) OK(cudaLaunchHostFunc(stream, on_host, r_.pinned + value(100)));
    if (kind == 7)
      OK(pick(2) == 0 ? cudaEventRecordWithFlags(r_.recorded, stream, cudaEventRecordExternal)
                      : cudaStreamWaitEvent(stream, r_.awaited, cudaEventWaitExternal));
    if (kind == 8) OK(cuStreamWriteValue64(stream, word(), value(50), 0));
    if (kind == 9 && rich_) {
      void* address = nullptr;
      OK(cudaMallocAsync(&address, 512 << pick(4), stream));
      OK(cudaFreeAsync(address, stream));
    }
    if (kind == 10) clustered<<<even_grid(), 1, 0, stream>>>();
    if (kind == 11)
      wide<<<even_grid(), 2, 32, stream>>>({reinterpret_cast<int*>(somewhere()), {value(99)}},
                                           static_cast<short>(value(1000)));
    if (kind >= 12) spin<<<even_grid(), 1, 0, stream>>>(1 + value(3));
    if (kind == 13) {
      cudaLaunchAttribute early{cudaLaunchAttributeProgrammaticStreamSerialization};
      early.val.programmaticStreamSerializationAllowed = 1;
      const cudaLaunchConfig_t config{dim3(even_grid()), dim3(1), 0, stream, &early, 1};
      OK(cudaLaunchKernelEx(&config, spin, 1U));
    }
  }

  void order(cudaStream_t before, cudaStream_t after) const {
    if (before == after) return;
    OK(cudaEventRecord(r_.fork, before));
    OK(cudaStreamWaitEvent(after, r_.fork));
  }

  cudaGraph_t capture_more(cudaGraph_t graph) {
    cudaStream_t origin = r_.streams[pick(3)];
    const auto mode = static_cast<cudaStreamCaptureMode>(pick(3));
    const Nodes existing = graph == nullptr ? Nodes() : nodes_of(graph);
    const Nodes after = some_of(existing);
    OK(graph == nullptr
           ? cudaStreamBeginCapture(origin, mode)
           : cudaStreamBeginCaptureToGraph(origin, graph, after.data(), nullptr, after.size(), mode));
    for (cudaStream_t stream : r_.streams) order(origin, stream);
    for (unsigned count = 2 + pick(12); count > 0; --count) {
      cudaStream_t stream = r_.streams[pick(3)];
      if (pick(3) == 0) order(r_.streams[pick(3)], stream);
      if (Nodes more = some_of(existing); pick(4) == 0 && !more.empty())
        OK(cuStreamUpdateCaptureDependencies_v2(stream, more.data(), nullptr, more.size(),
                                                CU_STREAM_ADD_CAPTURE_DEPENDENCIES));
      capture_one(stream);
    }
    for (cudaStream_t stream : r_.streams) order(stream, origin);
    OK(cudaStreamEndCapture(origin, &graph));
    return graph;
  }

  void edit_kernel(cudaGraphNode_t node, cudaGraphNode_t other) {
    cudaKernelNodeAttrValue attribute{};
    attribute.priority = -static_cast<int>(pick(3));
    const unsigned kind = pick(4);
    if (kind == 0) OK(cudaGraphKernelNodeSetAttribute(node, cudaLaunchAttributePriority, &attribute));
    attribute.memSyncDomain = cudaLaunchMemSyncDomainRemote;
    if (kind == 1) OK(cudaGraphKernelNodeSetAttribute(node, cudaLaunchAttributeMemSyncDomain, &attribute));
    if (kind == 2 && type_of(other) == cudaGraphNodeTypeKernel && is_spin(node) && is_spin(other))
      OK(cuGraphKernelNodeCopyAttributes(node, other));
    const cudaKernelNodeParams params = spin_params(even_grid(), 2);
    if (kind == 3 && is_spin(node)) OK(cudaGraphKernelNodeSetParams(node, &params));
    if (kind != 3 || is_spin(node)) return;
    CUDA_KERNEL_NODE_PARAMS own{};  // its arguments are the node's own memory
    OK(cuGraphKernelNodeGetParams(node, &own));
    own.gridDimX = even_grid();
    OK(cuGraphKernelNodeSetParams(node, &own));
  }

  // Edges always lead from an older node to a newer one, so no cycle arises.
  void edit(cudaGraph_t graph) {
    for (unsigned count = pick(6); count > 0; --count) {
      const Nodes nodes = nodes_of(graph);
      if (nodes.size() < 3) return;
      const unsigned later = 1 + pick(nodes.size() - 1);
      cudaGraphNode_t to = nodes[later];
      cudaGraphNode_t from = nodes[pick(later)];
      const cudaHostNodeParams host{on_host, r_.device + value(100)};
      const unsigned kind = pick(5);
      if (kind == 0) OK(cudaGraphDestroyNode(to));
      if (kind == 1) toggle_edge(graph, from, to);
      if (kind >= 2 && type_of(to) == cudaGraphNodeTypeKernel) edit_kernel(to, from);
      if (kind >= 2 && type_of(to) == cudaGraphNodeTypeHost) OK(cudaGraphHostNodeSetParams(to, &host));
    }
  }

  void toggle_edge(cudaGraph_t graph, cudaGraphNode_t from, cudaGraphNode_t to) {
    cudaGraphNode_t before[64];
    CUgraphEdgeData data[64];
    size_t count = 64;
    OK(cuGraphNodeGetDependencies_v2(to, before, data, &count));
    if (count == 0 || (pick(2) == 0 && std::find(before, before + count, from) == before + count))
      return add_edge(graph, from, to);
    OK(cuGraphRemoveDependencies_v2(graph, before, &to, data, 1));
  }

  Resources& r_;
  std::mt19937 shape_;
  std::mt19937 values_;
  bool rich_ = false;
  bool has_conditional_ = false;
};

// CUPTI mislabels the work in conditional bodies once an executable that has some is destroyed.
void play(unsigned graphs, bool destroy_conditionals, bool with_arrays = true) {
  Resources resources;
  resources.with_arrays = with_arrays;
  fact("semaphores", resources.passed != nullptr);
  OK(cudaMemset(resources.device, 0, 1 << 18));
  OK(cudaDeviceSynchronize());
  const char* first = std::getenv("FIRST_SEED");
  for (unsigned seed = first == nullptr ? 1 : std::strtoul(first, nullptr, 10); seed <= graphs; ++seed) {
    fact("seed", seed);
    Builder builder(resources, seed, 2 * seed);
    cudaGraph_t graph = builder.build();
    print_account(graph);
    cudaGraphExec_t executable = instantiate(graph);
    launch_and_wait(executable, resources.streams[0]);
    builder.change(executable, graph);
    launch_and_wait(executable, resources.streams[0]);

    cudaGraph_t newer = Builder(resources, seed, 2 * seed + 1).build();
    print_account(newer);
    cudaGraphExecUpdateResultInfo info{};
    cudaGraphExecUpdate(executable, newer, &info);
    outcome("update", info.result);
    launch_and_wait(executable, resources.streams[0]);
    if (destroy_conditionals || !builder.has_conditional()) OK(cudaGraphExecDestroy(executable));
    OK(cudaGraphDestroy(graph));
    OK(cudaGraphDestroy(newer));
  }
}

}  // namespace

SCENE(random_graphs) { play(1000, false); }
SCENE(random_graphs_without_arrays) { play(1000, false, false); }
SCENE(few_random_graphs) { play(16, false); }
SCENE(random_graphs_destroyed) { play(300, true); }
