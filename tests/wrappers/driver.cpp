// A stand-in libcuda.so.1 for the light engine, whose graphs can be captured, read, cloned, updated and run.
// It shows that wrappers and instrumented copies do their bookkeeping right, and nothing about a real driver.
#include <algorithm>
#include <bit>
#include <cstdio>
#include <cstring>
#include <mutex>
#include <span>
#include <utility>

#include "tests/wrappers/gpu.h"

// NOLINTBEGIN(readability-identifier-naming, readability-named-parameter,
// readability-inconsistent-declaration-parameter-name)
struct CUstream_st {
  uint64_t id;
  CUgraph graph = nullptr;  // while it captures
  std::vector<CUgraphNode> last{};
  bool is_broken = false;
};
struct CUevent_st {
  std::shared_ptr<std::atomic<uint64_t>> time;  // 0 until it is reached
};
struct CUgraphExec_st {
  std::unique_ptr<CUgraph_st> graph;
};
struct CUctx_st {};

namespace {

constexpr CUresult kOk = CUDA_SUCCESS;
CUctx_st only_context;
auto& executables = *new std::array<CUgraphExec_st, 512>;  // the first without a graph is given out next
std::atomic<uint64_t> last_stream = 1;
std::mutex capture_mutex;
CUstream capturing = nullptr;
thread_local CUstreamCaptureMode capture_mode = CU_STREAM_CAPTURE_MODE_GLOBAL;

template <class T>
CUresult answer(T* where, std::type_identity_t<T> value) {
  if (where != nullptr) *where = value;
  return kOk;
}

// Programs seldom destroy what they make, and that is no leak of the tracer's.
template <class T>
T* remembered(T* object) {
  static std::mutex mutex;
  static auto& all = *new std::vector<void*>;
  const std::scoped_lock lock(mutex);
  all.push_back(object);
  return object;
}

CUstream real(CUstream stream) {
  static CUstream_st legacy{.id = 1};
  thread_local CUstream_st own{.id = ++last_stream};
  if (stream == CU_STREAM_PER_THREAD) return &own;
  return stream == nullptr || stream == CU_STREAM_LEGACY ? &legacy : stream;
}

// For a call that a capture in global mode forbids on all threads.
CUresult unless_capturing() {
  const std::scoped_lock lock(capture_mutex);
  if (capturing == nullptr || capture_mode == CU_STREAM_CAPTURE_MODE_RELAXED) return standin::fault();
  capturing->is_broken = true;
  return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
}

CUgraphNode_st kernel_node(CUfunction function, void** arguments) {
  CUgraphNode_st node{.function = function};
  for (size_t i = 0; i < function->parameters; ++i) std::memcpy(&node.arguments.at(i), arguments[i], 8);
  return node;
}

CUresult add_node(CUgraphNode* made, CUgraph graph, std::span<const CUgraphNode> before,
                  CUgraphNode_st node) {
  for (CUgraphNode earlier : before) node.before.emplace_back(earlier, CUgraphEdgeData{});
  return answer(made, graph->add(std::move(node)));
}

CUresult launch(std::shared_ptr<CUgraph_st> graph) {
  const CUresult earlier = standin::fault();
  standin::submit([graph = std::move(graph)] { standin::run_graph(*graph); });
  return earlier;
}

}  // namespace

extern "C" {

CUresult cuInit(unsigned) { return kOk; }
CUresult cuDriverGetVersion(int* version) { return answer(version, 13000); }
CUresult cuDeviceGetCount(int* count) { return answer(count, 1); }
CUresult cuDeviceGetName(char* name, int size, CUdevice) {
  std::strncpy(name, "Stand-in GPU", size);
  return kOk;
}
CUresult cuCtxGetCurrent(CUcontext* context) { return answer(context, &only_context); }
CUresult cuCtxPushCurrent(CUcontext) { return kOk; }
CUresult cuCtxPopCurrent(CUcontext*) { return kOk; }
CUresult cuCtxGetDevice(CUdevice* device) { return answer(device, 0); }
CUresult cuDevicePrimaryCtxReset(CUdevice) {
  for (CUgraphExec_st& executable : executables) executable.graph.reset();
  return standin::wait_for_gpu();
}
CUresult cuDevicePrimaryCtxGetState(CUdevice, unsigned*, int* active) { return answer(active, 1); }
CUresult cuMemGetInfo(size_t* free, size_t*) { return answer(free, size_t{1} << 30U); }
CUresult cuMemHostRegister(void*, size_t, unsigned) { return unless_capturing(); }
CUresult cuMemHostGetDevicePointer(CUdeviceptr* device, void* host, unsigned) {
  return answer(device, std::bit_cast<CUdeviceptr>(host));
}
CUresult cuModuleLoadData(CUmodule*, const void*) { return unless_capturing(); }
CUresult cuModuleGetFunction(CUfunction* function, CUmodule, const char* name) {
  return answer(function, standin::kernel_called(name));
}
CUresult cuFuncGetName(const char** name, CUfunction function) {
  return answer(name, function->name.c_str());
}
CUresult cuFuncGetParamInfo(CUfunction function, size_t index, size_t* offset, size_t* size) {
  answer(offset, 8 * index);
  return index < function->parameters ? answer(size, 8) : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuStreamCreate(CUstream* stream, unsigned) {
  return answer(stream, remembered(new CUstream_st{.id = ++last_stream}));
}
CUresult cuStreamGetCtx(CUstream, CUcontext* context) { return answer(context, &only_context); }
CUresult cuStreamGetId(CUstream stream, unsigned long long* id) { return answer(id, real(stream)->id); }
CUresult cuStreamSynchronize(CUstream) {
  const CUresult refusal = unless_capturing();
  return refusal == kOk ? standin::wait_for_gpu() : refusal;
}
CUresult cuStreamWaitEvent(CUstream stream, CUevent, unsigned) {
  std::printf("stream %d waits\n", static_cast<int>(real(stream)->id));
  return kOk;
}
CUresult cuEventCreate(CUevent* event, unsigned) { return answer(event, remembered(new CUevent_st)); }
CUresult cuEventDestroy(CUevent event) {
  delete event;
  return kOk;
}
CUresult cuEventRecord(CUevent event, CUstream) {
  event->time = std::make_shared<std::atomic<uint64_t>>(0);
  standin::submit([time = event->time] { *time = standin::gpu_time(); });
  return standin::fault();
}
#undef cuEventElapsedTime
CUresult cuEventElapsedTime(float* milliseconds, CUevent start, CUevent end) {
  if (const CUresult refusal = unless_capturing(); refusal != kOk) return refusal;
  if (*start->time == 0 || *end->time == 0) return CUDA_ERROR_NOT_READY;
  return answer(milliseconds, static_cast<float>(static_cast<int64_t>(*end->time - *start->time)) / 1e6F);
}

CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode* mode) {
  std::swap(*mode, capture_mode);
  return kOk;
}
CUresult cuStreamBeginCapture(CUstream stream, CUstreamCaptureMode) {
  const std::scoped_lock lock(capture_mutex);
  capturing = real(stream);
  *capturing = {.id = capturing->id, .graph = remembered(new CUgraph_st)};
  return kOk;
}
CUresult cuStreamEndCapture(CUstream, CUgraph* graph) {
  const std::scoped_lock lock(capture_mutex);
  CUstream ended = std::exchange(capturing, nullptr);
  std::unique_ptr<CUgraph_st> made(std::exchange(ended->graph, nullptr));
  return ended->is_broken ? CUDA_ERROR_STREAM_CAPTURE_INVALIDATED : answer(graph, made.release());
}
CUresult cuStreamIsCapturing(CUstream stream, CUstreamCaptureStatus* status) {
  const std::scoped_lock lock(capture_mutex);
  if (real(stream)->graph == nullptr) return answer(status, CU_STREAM_CAPTURE_STATUS_NONE);
  return answer(status, real(stream)->is_broken ? CU_STREAM_CAPTURE_STATUS_INVALIDATED
                                                : CU_STREAM_CAPTURE_STATUS_ACTIVE);
}
CUresult cuStreamGetCaptureInfo_v3(CUstream stream, CUstreamCaptureStatus* status, cuuint64_t*,
                                   CUgraph* graph, const CUgraphNode** last, const CUgraphEdgeData**,
                                   size_t* count) {
  answer(graph, real(stream)->graph);
  answer(last, real(stream)->last.data());
  answer(count, real(stream)->last.size());
  return cuStreamIsCapturing(stream, status);
}
CUresult cuLaunchKernel(CUfunction function, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,
                        unsigned, CUstream stream, void** arguments, void**) {
  if (CUstream in = real(stream); in->graph != nullptr) {
    CUgraphNode node = nullptr;
    add_node(&node, in->graph, in->last, kernel_node(function, arguments));
    in->last = {node};
    return kOk;
  }
  const auto alone = std::make_shared<CUgraph_st>();
  alone->add(kernel_node(function, arguments));
  return launch(alone);
}

CUresult cuGraphCreate(CUgraph* graph, unsigned) { return answer(graph, remembered(new CUgraph_st)); }
CUresult cuGraphClone(CUgraph* clone, CUgraph graph) {
  return answer(clone, remembered(graph->clone().release()));
}
CUresult cuGraphDestroy(CUgraph graph) {
  delete graph;
  return kOk;
}
CUresult cuGraphAddKernelNode(CUgraphNode* node, CUgraph graph, const CUgraphNode* before, size_t count,
                              const CUDA_KERNEL_NODE_PARAMS* params) {
  return add_node(node, graph, {before, count}, kernel_node(params->func, params->kernelParams));
}
CUresult cuGraphAddChildGraphNode(CUgraphNode* node, CUgraph graph, const CUgraphNode* before, size_t count,
                                  CUgraph child) {
  return add_node(node, graph, {before, count}, {.type = CU_GRAPH_NODE_TYPE_GRAPH, .child = child->clone()});
}
CUresult cuGraphAddMemFreeNode(CUgraphNode* node, CUgraph graph, const CUgraphNode* before, size_t count,
                               CUdeviceptr) {
  return add_node(node, graph, {before, count}, {.type = CU_GRAPH_NODE_TYPE_MEM_FREE});
}
CUresult cuGraphAddDependencies_v2(CUgraph, const CUgraphNode* from, const CUgraphNode* to,
                                   const CUgraphEdgeData* data, size_t count) {
  for (size_t i = 0; i < count; ++i)
    to[i]->before.emplace_back(from[i], data == nullptr ? CUgraphEdgeData{} : data[i]);
  return kOk;
}
CUresult cuGraphRemoveDependencies_v2(CUgraph, const CUgraphNode* from, const CUgraphNode* to,
                                      const CUgraphEdgeData*, size_t count) {
  for (size_t i = 0; i < count; ++i) {
    const auto is_it = [&](const auto& edge) { return edge.first == from[i] && edge.second.type == 0; };
    if (std::erase_if(to[i]->before, is_it) == 0) return CUDA_ERROR_INVALID_VALUE;
  }
  return kOk;
}
CUresult cuGraphGetNodes(CUgraph graph, CUgraphNode* nodes, size_t* count) {
  for (size_t i = 0; nodes != nullptr && i < graph->nodes.size(); ++i) nodes[i] = graph->nodes[i].get();
  return answer(count, graph->nodes.size());
}
CUresult cuGraphNodeGetDependencies_v2(CUgraphNode node, CUgraphNode* from, CUgraphEdgeData* data,
                                       size_t* count) {
  *count = std::min(*count, node->before.size());
  for (size_t i = 0; i < *count; ++i) std::tie(from[i], data[i]) = node->before[i];
  return kOk;
}
CUresult cuGraphKernelNodeGetParams(CUgraphNode node, CUDA_KERNEL_NODE_PARAMS* params) {
  *params = {};
  params->func = node->function;
  return answer(&params->ctx, &only_context);
}
CUresult cuGraphNodeGetType(CUgraphNode node, CUgraphNodeType* type) { return answer(type, node->type); }
CUresult cuGraphChildGraphNodeGetGraph(CUgraphNode node, CUgraph* graph) {
  return answer(graph, node->child.get());
}
CUresult cuGraphNodeFindInClone(CUgraphNode* copy, CUgraphNode original, CUgraph clone) {
  return answer(copy, clone->copy_of(original));
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec* executable, CUgraph graph, unsigned long long) {
  *executable = std::ranges::find_if(executables, [](const CUgraphExec_st& one) { return !one.graph; });
  (*executable)->graph = graph->clone();
  return kOk;
}
CUresult cuGraphExecGetFlags(CUgraphExec, cuuint64_t* flags) { return answer(flags, 0); }
CUresult cuGraphLaunch(CUgraphExec executable, CUstream) { return launch(executable->graph->clone()); }
CUresult cuGraphLaunch_ptsz(CUgraphExec executable, CUstream) { return launch(executable->graph->clone()); }
CUresult cuGraphExecUpdate(CUgraphExec executable, CUgraph graph, CUgraphExecUpdateResultInfo*) {
  return executable->graph->take_parameters(*graph) ? kOk : CUDA_ERROR_GRAPH_EXEC_UPDATE_FAILURE;
}
CUresult cuGraphExecKernelNodeSetParams(CUgraphExec executable, CUgraphNode node,
                                        const CUDA_KERNEL_NODE_PARAMS* params) {
  return answer(&executable->graph->copy_of(node)->arguments,
                kernel_node(params->func, params->kernelParams).arguments);
}
CUresult cuGraphExecChildGraphNodeSetParams(CUgraphExec executable, CUgraphNode node, CUgraph child) {
  return executable->graph->copy_of(node)->child->take_parameters(*child) ? kOk : CUDA_ERROR_INVALID_VALUE;
}
CUresult cuGraphNodeSetEnabled(CUgraphExec executable, CUgraphNode node, unsigned enabled) {
  return answer(&executable->graph->copy_of(node)->is_enabled, enabled != 0);
}
CUresult cuGraphExecDestroy(CUgraphExec executable) {
  executable->graph.reset();
  return kOk;
}
// As a later driver might have it.
CUresult cuGraphExecChangeInANewWay() { return kOk; }

CUresult cuGetProcAddress(const char* name, void** function, int, cuuint64_t flags,
                          CUdriverProcAddressQueryResult*) {
  if (std::strcmp(name, "cuGraphLaunch") != 0)
    return answer(function, reinterpret_cast<void*>(cuGraphExecChangeInANewWay));
  return answer(function, reinterpret_cast<void*>(flags == CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM
                                                      ? cuGraphLaunch_ptsz
                                                      : cuGraphLaunch));
}

}  // extern "C"
// NOLINTEND(readability-identifier-naming, readability-named-parameter,
// readability-inconsistent-declaration-parameter-name)
