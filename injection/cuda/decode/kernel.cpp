#include "injection/cuda/decode/kernel.h"

#include "injection/cuda/decode/attributes.h"
#include "injection/cuda/state.h"

namespace ctrace::injection {

KernelNode decode_kernel(CudaState& cuda, KernelLaunch launch, CUgraphNode node) {
  if (CUDA_KERNEL_NODE_PARAMS_v2 resolved{};
      node != nullptr && query(cuda.driver.kernel_node_params, node, &resolved)) {
    if (resolved.func != nullptr) launch.function = resolved.func;
    if (resolved.ctx != nullptr) launch.context = resolved.ctx;
    query_attributes(cuda, node, launch.attributes);
  }
  KernelNode kernel{.function_handle = address_of(launch.function),
                    .grid = launch.grid,
                    .block = launch.block,
                    .shared_memory = launch.shared_memory,
                    .context = address_of(launch.context),
                    .attributes = std::move(launch.attributes)};
  const auto function = cuda.functions.find(launch.function);
  if (function) {
    kernel.function = function->name;
  } else if (launch.symbol != nullptr) {
    kernel.function = cuda.recorder.intern(launch.symbol);
  }
  if (!cuda.output.options.arguments) return kernel;
  const Parameters* layout = function && function->parameters ? &*function->parameters : nullptr;
  if (launch.kernel_params == nullptr && launch.extra != nullptr) {
    kernel.arguments_from = ArgumentSource::kExtra;
    kernel.arguments = arguments_in_extra(launch.extra, layout);
  } else {
    if (launch.kernel_params != nullptr) kernel.arguments_from = ArgumentSource::kKernelParams;
    if (layout != nullptr) kernel.arguments = arguments_by_pointer(launch.kernel_params, *layout);
  }
  return kernel;
}

}  // namespace ctrace::injection
