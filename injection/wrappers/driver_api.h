// The driver's functions with which wrappers look at graphs, time replays and create instrumented copies.
#pragma once

#include <cuda.h>

#include <optional>
#include <vector>

#include "injection/cuda/driver.h"

namespace ctrace::injection {

struct Dependencies {
  CUresult result = CUDA_SUCCESS;
  std::vector<CUgraphNode> nodes{};
  std::vector<CUgraphEdgeData> edges{};
};

// Adds to Driver the functions that only wrappers call. Where a function has several versions, the signature
// is spelt out, because the headers differ.
struct DriverApi : Driver {
  // Throws if the driver lacks a function that wrappers call, so they need not test for null.
  explicit DriverApi(const Driver& driver);

  decltype(&cuCtxGetCurrent) current_context;
  decltype(&cuCtxPushCurrent) push_context;
  decltype(&cuCtxPopCurrent) pop_context;
  decltype(&cuDevicePrimaryCtxGetState) primary_context_state;
  CUresult (*stream_context)(CUstream, CUcontext*);
  decltype(&cuStreamGetId) stream_id;
  CUresult (*capture_info)(CUstream, CUstreamCaptureStatus*, cuuint64_t*, CUgraph*, const CUgraphNode**,
                           const CUgraphEdgeData**, size_t*);
  decltype(&cuStreamWaitEvent) wait_for_event;
  decltype(&cuEventCreate) create_event;
  decltype(&cuEventRecord) record_event;
  decltype(&cuEventElapsedTime) elapsed_time;
  decltype(&cuEventDestroy) destroy_event;
  decltype(&cuModuleLoadData) load_module;
  decltype(&cuModuleGetFunction) module_function;
  decltype(&cuMemHostRegister) register_memory;
  decltype(&cuMemHostGetDevicePointer) device_pointer;
  decltype(&cuGraphGetNodes) graph_nodes;
  decltype(&cuGraphChildGraphNodeGetGraph) child_graph;
  decltype(&cuGraphNodeFindInClone) find_in_clone;
  decltype(&cuGraphClone) clone_graph;
  CUresult (*add_kernel)(CUgraphNode*, CUgraph, const CUgraphNode*, size_t,
                         const CUDA_KERNEL_NODE_PARAMS_v2*);
  CUresult (*add_edges)(CUgraph, const CUgraphNode*, const CUgraphNode*, const CUgraphEdgeData*, size_t);
  CUresult (*remove_edges)(CUgraph, const CUgraphNode*, const CUgraphNode*, const CUgraphEdgeData*, size_t);
  decltype(&cuGraphDestroy) destroy_graph;
  decltype(&cuGraphInstantiateWithFlags) instantiate;
  decltype(&cuGraphExecGetFlags) executable_flags;
  CUresult (*update)(CUgraphExec, CUgraph, CUgraphExecUpdateResultInfo*);
  decltype(&cuGraphExecChildGraphNodeSetParams) set_child_graph;
  decltype(&cuGraphExecDestroy) destroy_executable;

  // Its id, or nothing if it is capturing, or if work in it would break a capture.
  [[nodiscard]] std::optional<uint32_t> id_if_not_capturing(CUstream stream) const;
  // Empty if the driver refuses.
  [[nodiscard]] std::vector<CUgraphNode> nodes_of(CUgraph graph) const;
  [[nodiscard]] Dependencies dependencies_of(CUgraphNode node) const;
  // Null unless it is a child graph node.
  [[nodiscard]] CUgraph child_of(CUgraphNode node) const;
};

// While one lives, the thread's calls break no capture, and the CUPTI engine takes no notice of them.
class OwnCalls {
 public:
  // With a context, that is the current one meanwhile.
  explicit OwnCalls(const DriverApi& api, CUcontext context = nullptr);
  ~OwnCalls();
  OwnCalls(const OwnCalls&) = delete;
  OwnCalls& operator=(const OwnCalls&) = delete;

 private:
  const DriverApi& api_;
  bool was_own_;
  CUstreamCaptureMode mode_ = CU_STREAM_CAPTURE_MODE_RELAXED;
  bool has_exchanged_mode_;
  bool has_pushed_;
};

}  // namespace ctrace::injection
