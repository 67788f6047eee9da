// The driver's functions that are wrapped: those of the table of calls, those that make or end a context, and
// others whose failure can break a capture. TWO has a second form, for per-thread default streams.
//
// Each takes at most kMostArguments, all of which travel as integers: no float, and no struct over 8 bytes.
#pragma once

// clang-format off
#define CTRACE_WRAPPED_FUNCTIONS(ONE, TWO) \
  ONE(cuArray3DCreate_v2) ONE(cuArrayCreate_v2) ONE(cuArrayDestroy) ONE(cuCtxCreate_v2) \
  ONE(cuCtxCreate_v3) ONE(cuCtxCreate_v4) ONE(cuCtxDestroy) ONE(cuCtxDestroy_v2) \
  ONE(cuCtxEnablePeerAccess) ONE(cuCtxFromGreenCtx) ONE(cuCtxSetLimit) ONE(cuCtxSynchronize) \
  ONE(cuCtxSynchronize_v2) ONE(cuDeviceGraphMemTrim) ONE(cuDevicePrimaryCtxRelease) \
  ONE(cuDevicePrimaryCtxRelease_v2) ONE(cuDevicePrimaryCtxReset) ONE(cuDevicePrimaryCtxReset_v2) \
  ONE(cuEventCreate) ONE(cuEventDestroy_v2) ONE(cuEventElapsedTime) ONE(cuEventElapsedTime_v2) \
  ONE(cuEventQuery) TWO(cuEventRecord, _ptsz) TWO(cuEventRecordWithFlags, _ptsz) ONE(cuEventSynchronize) \
  ONE(cuFuncLoad) ONE(cuGraphAddBatchMemOpNode) ONE(cuGraphAddChildGraphNode) \
  ONE(cuGraphAddDependencies) ONE(cuGraphAddDependencies_v2) ONE(cuGraphAddEmptyNode) \
  ONE(cuGraphAddEventRecordNode) ONE(cuGraphAddEventWaitNode) \
  ONE(cuGraphAddExternalSemaphoresSignalNode) ONE(cuGraphAddExternalSemaphoresWaitNode) \
  ONE(cuGraphAddHostNode) ONE(cuGraphAddKernelNode) ONE(cuGraphAddKernelNode_v2) \
  ONE(cuGraphAddMemAllocNode) ONE(cuGraphAddMemFreeNode) ONE(cuGraphAddMemcpyNode) \
  ONE(cuGraphAddMemsetNode) ONE(cuGraphAddNode) ONE(cuGraphAddNode_v2) ONE(cuGraphAddNode_v3) \
  ONE(cuGraphBatchMemOpNodeSetParams) ONE(cuGraphClone) ONE(cuGraphConditionalHandleCreate) \
  ONE(cuGraphCreate) ONE(cuGraphDestroy) ONE(cuGraphDestroyNode) ONE(cuGraphEventRecordNodeSetEvent) \
  ONE(cuGraphEventWaitNodeSetEvent) ONE(cuGraphExecBatchMemOpNodeSetParams) \
  ONE(cuGraphExecChildGraphNodeSetParams) ONE(cuGraphExecDestroy) \
  ONE(cuGraphExecEventRecordNodeSetEvent) ONE(cuGraphExecEventWaitNodeSetEvent) \
  ONE(cuGraphExecExternalSemaphoresSignalNodeSetParams) \
  ONE(cuGraphExecExternalSemaphoresWaitNodeSetParams) ONE(cuGraphExecHostNodeSetParams) \
  ONE(cuGraphExecKernelNodeSetParams) ONE(cuGraphExecKernelNodeSetParams_v2) \
  ONE(cuGraphExecMemcpyNodeSetParams) ONE(cuGraphExecMemsetNodeSetParams) ONE(cuGraphExecNodeSetParams) \
  ONE(cuGraphExecUpdate) ONE(cuGraphExecUpdate_v2) ONE(cuGraphExternalSemaphoresSignalNodeSetParams) \
  ONE(cuGraphExternalSemaphoresWaitNodeSetParams) ONE(cuGraphHostNodeSetParams) ONE(cuGraphInstantiate) \
  ONE(cuGraphInstantiateWithFlags) TWO(cuGraphInstantiateWithParams, _ptsz) ONE(cuGraphInstantiate_v2) \
  ONE(cuGraphKernelNodeCopyAttributes) ONE(cuGraphKernelNodeSetAttribute) \
  ONE(cuGraphKernelNodeSetParams) ONE(cuGraphKernelNodeSetParams_v2) TWO(cuGraphLaunch, _ptsz) \
  ONE(cuGraphMemcpyNodeSetParams) ONE(cuGraphMemsetNodeSetParams) ONE(cuGraphNodeSetEnabled) \
  ONE(cuGraphNodeSetParams) ONE(cuGraphNodeSetParams_v2) ONE(cuGraphReleaseUserObject) \
  ONE(cuGraphRemoveDependencies) ONE(cuGraphRemoveDependencies_v2) ONE(cuGraphRetainUserObject) \
  TWO(cuGraphUpload, _ptsz) ONE(cuGreenCtxDestroy) ONE(cuInit) ONE(cuLaunch) \
  TWO(cuLaunchCooperativeKernel, _ptsz) ONE(cuLaunchCooperativeKernelMultiDevice) ONE(cuLaunchGrid) \
  ONE(cuLaunchGridAsync) TWO(cuLaunchHostFunc, _ptsz) TWO(cuLaunchHostFunc_v2, _ptsz) \
  TWO(cuLaunchKernel, _ptsz) TWO(cuLaunchKernelEx, _ptsz) ONE(cuLibraryGetModule) ONE(cuLibraryLoadData) \
  ONE(cuLibraryLoadFromFile) ONE(cuLibraryUnload) ONE(cuMemAddressFree) ONE(cuMemAddressReserve) \
  ONE(cuMemAdvise) ONE(cuMemAdvise_v2) TWO(cuMemAllocAsync, _ptsz) TWO(cuMemAllocFromPoolAsync, _ptsz) \
  ONE(cuMemAllocHost_v2) ONE(cuMemAllocManaged) ONE(cuMemAllocPitch_v2) ONE(cuMemAlloc_v2) \
  ONE(cuMemCreate) TWO(cuMemFreeAsync, _ptsz) ONE(cuMemFreeHost) ONE(cuMemFree_v2) ONE(cuMemHostAlloc) \
  ONE(cuMemHostRegister) ONE(cuMemHostRegister_v2) ONE(cuMemHostUnregister) ONE(cuMemMap) \
  ONE(cuMemPoolCreate) ONE(cuMemPoolDestroy) ONE(cuMemPoolTrimTo) TWO(cuMemPrefetchAsync, _ptsz) \
  TWO(cuMemPrefetchAsync_v2, _ptsz) ONE(cuMemRelease) ONE(cuMemSetAccess) ONE(cuMemUnmap) \
  TWO(cuMemcpy, _ptds) TWO(cuMemcpy2DAsync_v2, _ptsz) TWO(cuMemcpy2DUnaligned_v2, _ptds) \
  TWO(cuMemcpy2D_v2, _ptds) TWO(cuMemcpy3DAsync_v2, _ptsz) TWO(cuMemcpy3DBatchAsync, _ptsz) \
  TWO(cuMemcpy3DBatchAsync_v2, _ptsz) TWO(cuMemcpy3DPeer, _ptds) TWO(cuMemcpy3DPeerAsync, _ptsz) \
  TWO(cuMemcpy3DWithAttributesAsync, _ptsz) TWO(cuMemcpy3D_v2, _ptds) TWO(cuMemcpyAsync, _ptsz) \
  TWO(cuMemcpyAtoA_v2, _ptds) TWO(cuMemcpyAtoD_v2, _ptds) TWO(cuMemcpyAtoHAsync_v2, _ptsz) \
  TWO(cuMemcpyAtoH_v2, _ptds) TWO(cuMemcpyBatchAsync, _ptsz) TWO(cuMemcpyBatchAsync_v2, _ptsz) \
  TWO(cuMemcpyDtoA_v2, _ptds) TWO(cuMemcpyDtoDAsync_v2, _ptsz) TWO(cuMemcpyDtoD_v2, _ptds) \
  TWO(cuMemcpyDtoHAsync_v2, _ptsz) TWO(cuMemcpyDtoH_v2, _ptds) TWO(cuMemcpyHtoAAsync_v2, _ptsz) \
  TWO(cuMemcpyHtoA_v2, _ptds) TWO(cuMemcpyHtoDAsync_v2, _ptsz) TWO(cuMemcpyHtoD_v2, _ptds) \
  TWO(cuMemcpyPeer, _ptds) TWO(cuMemcpyPeerAsync, _ptsz) TWO(cuMemcpyWithAttributesAsync, _ptsz) \
  TWO(cuMemsetD16Async, _ptsz) TWO(cuMemsetD16_v2, _ptds) TWO(cuMemsetD2D16Async, _ptsz) \
  TWO(cuMemsetD2D16_v2, _ptds) TWO(cuMemsetD2D32Async, _ptsz) TWO(cuMemsetD2D32_v2, _ptds) \
  TWO(cuMemsetD2D8Async, _ptsz) TWO(cuMemsetD2D8_v2, _ptds) TWO(cuMemsetD32Async, _ptsz) \
  TWO(cuMemsetD32_v2, _ptds) TWO(cuMemsetD8Async, _ptsz) TWO(cuMemsetD8_v2, _ptds) ONE(cuModuleLoad) \
  ONE(cuModuleLoadData) ONE(cuModuleLoadDataEx) ONE(cuModuleLoadFatBinary) ONE(cuModuleUnload) \
  ONE(cuProfilerStart) ONE(cuProfilerStop) TWO(cuSignalExternalSemaphoresAsync, _ptsz) \
  TWO(cuStreamAddCallback, _ptsz) TWO(cuStreamAttachMemAsync, _ptsz) TWO(cuStreamBatchMemOp, _ptsz) \
  TWO(cuStreamBatchMemOp_v2, _ptsz) TWO(cuStreamBeginCapture, _ptsz) \
  TWO(cuStreamBeginCaptureToGraph, _ptsz) TWO(cuStreamBeginCapture_v2, _ptsz) \
  TWO(cuStreamBeginRecaptureToGraph, _ptsz) TWO(cuStreamCopyAttributes, _ptsz) ONE(cuStreamCreate) \
  ONE(cuStreamCreateWithPriority) ONE(cuStreamDestroy_v2) TWO(cuStreamEndCapture, _ptsz) \
  TWO(cuStreamQuery, _ptsz) TWO(cuStreamSetAttribute, _ptsz) TWO(cuStreamSynchronize, _ptsz) \
  TWO(cuStreamUpdateCaptureDependencies, _ptsz) TWO(cuStreamUpdateCaptureDependencies_v2, _ptsz) \
  TWO(cuStreamWaitEvent, _ptsz) TWO(cuStreamWaitValue32, _ptsz) TWO(cuStreamWaitValue32_v2, _ptsz) \
  TWO(cuStreamWaitValue64, _ptsz) TWO(cuStreamWaitValue64_v2, _ptsz) TWO(cuStreamWriteValue32, _ptsz) \
  TWO(cuStreamWriteValue32_v2, _ptsz) TWO(cuStreamWriteValue64, _ptsz) TWO(cuStreamWriteValue64_v2, _ptsz) \
  ONE(cuTexObjectCreate) ONE(cuTexObjectDestroy) ONE(cuUserObjectCreate) ONE(cuUserObjectRelease) \
  ONE(cuUserObjectRetain) TWO(cuWaitExternalSemaphoresAsync, _ptsz)
// clang-format on
