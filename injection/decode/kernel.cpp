#include "injection/decode/kernel.h"

#include <algorithm>
#include <string_view>

#include "injection/decode/attributes.h"
#include "injection/decode/functions.h"
#include "injection/recorder.h"
#include "injection/vendor.h"

namespace ctrace::injection {
namespace {

using Layout = std::vector<Function::Parameter>;

// `extra` is a list of keys and values that ends at a null key.
std::string_view buffer_in(void** extra) {
  const char* buffer = nullptr;
  size_t size = 0;
  for (; extra[0] != CU_LAUNCH_PARAM_END; extra += 2) {
    const auto key = reinterpret_cast<uintptr_t>(extra[0]);
    if (key == CU_LAUNCH_PARAM_BUFFER_POINTER_AS_INT) buffer = static_cast<const char*>(extra[1]);
    // The low half is enough, and some programs point at a 32-bit size.
    if (key == CU_LAUNCH_PARAM_BUFFER_SIZE_AS_INT && extra[1] != nullptr)
      size = *static_cast<const uint32_t*>(extra[1]);
  }
  return buffer == nullptr ? std::string_view() : std::string_view(buffer, size);
}

std::vector<Bytes> arguments_in_buffer(std::string_view buffer, const Layout* layout) {
  if (layout == nullptr) return {Bytes{std::string(buffer)}};
  std::vector<Bytes> arguments;
  for (const Function::Parameter& parameter : *layout) {
    arguments.push_back(
        {std::string(buffer.substr(std::min(parameter.offset, buffer.size()), parameter.size))});
  }
  return arguments;
}

std::vector<Bytes> arguments_by_pointer(void* const* pointers, const Layout& layout) {
  std::vector<Bytes> arguments(layout.size());
  for (size_t i = 0; pointers != nullptr && i < layout.size(); ++i) {
    if (pointers[i] != nullptr)
      arguments[i].data.assign(static_cast<const char*>(pointers[i]), layout[i].size);
  }
  return arguments;
}

}  // namespace

KernelNode decode_kernel(KernelLaunch launch, CUgraphNode node) {
  if (CUDA_KERNEL_NODE_PARAMS_v2 resolved{};
      node != nullptr && query(driver().kernel_node_params, node, &resolved)) {
    if (resolved.func != nullptr) launch.function = resolved.func;
    if (resolved.ctx != nullptr) launch.context = resolved.ctx;
    query_attributes(node, launch.attributes);
  }
  KernelNode kernel{.function_handle = address_of(launch.function),
                    .grid = launch.grid,
                    .block = launch.block,
                    .shared_memory = launch.shared_memory,
                    .context = address_of(launch.context),
                    .attributes = std::move(launch.attributes)};
  const auto function = find_function(launch.function);
  if (function) {
    kernel.function = function->name;
  } else if (launch.symbol != nullptr) {
    kernel.function = intern(launch.symbol);
  }
  const Layout* layout = function && function->parameters ? &*function->parameters : nullptr;
  if (launch.kernel_params == nullptr && launch.extra != nullptr) {
    kernel.arguments_from = ArgumentSource::kExtra;
    kernel.arguments = arguments_in_buffer(buffer_in(launch.extra), layout);
  } else {
    if (launch.kernel_params != nullptr) kernel.arguments_from = ArgumentSource::kKernelParams;
    if (layout != nullptr) kernel.arguments = arguments_by_pointer(launch.kernel_params, *layout);
  }
  return kernel;
}

}  // namespace ctrace::injection
