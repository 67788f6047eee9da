// The calls that load and unload CUDA code.
#include <array>

#include "injection/vulkan/call.h"
#include "injection/vulkan/device.h"
#include "injection/vulkan/hooks.h"
#include "recording/vulkan_records.h"

namespace ctrace::injection::vulkan {
namespace {

VkResult create_module(VkDevice handle, const VkCuModuleCreateInfoNVX* info,
                       const VkAllocationCallbacks* allocator, VkCuModuleNVX* module) {
  const Device& device = device_of(handle);
  Call call(device.tracing->engine, "vkCreateCuModuleNVX");
  const VkResult result = call.returns(device.next.CreateCuModuleNVX(handle, info, allocator, module));
  run_safely([&] {
    call.record.origin = call.engine.origins.current();
    if (result != VK_SUCCESS) return;
    ModuleImage image = read_module({static_cast<const char*>(info->pData), info->dataSize});
    call.engine.recorder.write(record::ModuleLoaded{.stamp = call.stamp(),
                                                    .module = address_of(*module),
                                                    .format = std::string(image.format),
                                                    .bytes = info->dataSize});
    const std::scoped_lock lock(device.tracing->mutex);
    device.tracing->modules[*module] = std::move(image.kernels);
  });
  return result;
}

VkResult create_function(VkDevice handle, const VkCuFunctionCreateInfoNVX* info,
                         const VkAllocationCallbacks* allocator, VkCuFunctionNVX* function) {
  const Device& device = device_of(handle);
  Call call(device.tracing->engine, "vkCreateCuFunctionNVX");
  const VkResult result = call.returns(device.next.CreateCuFunctionNVX(handle, info, allocator, function));
  run_safely([&] {
    call.record.origin = call.engine.origins.current();
    if (result != VK_SUCCESS) return;
    record::FunctionLoaded loaded{.stamp = call.stamp(),
                                  .handle = address_of(*function),
                                  .module = address_of(info->module),
                                  .function = info->pName};
    const std::scoped_lock lock(device.tracing->mutex);
    const std::optional<Parameters>& parameters = device.tracing->modules[info->module][loaded.function];
    if (parameters) {
      std::vector<uint32_t>& sizes = loaded.parameter_sizes.emplace();
      for (const Parameter& parameter : *parameters) sizes.push_back(static_cast<uint32_t>(parameter.size));
    }
    device.tracing->functions[*function] = {.name = call.engine.recorder.intern(loaded.function),
                                            .parameters = parameters};
    call.engine.recorder.write(loaded);
  });
  return result;
}

void destroy_module(VkDevice handle, VkCuModuleNVX module, const VkAllocationCallbacks* allocator) {
  const Device& device = device_of(handle);
  const Call call(device.tracing->engine, "vkDestroyCuModuleNVX");
  run_safely([&] {
    const std::scoped_lock lock(device.tracing->mutex);
    device.tracing->modules.erase(module);
  });
  device.next.DestroyCuModuleNVX(handle, module, allocator);
}

void destroy_function(VkDevice handle, VkCuFunctionNVX function, const VkAllocationCallbacks* allocator) {
  const Device& device = device_of(handle);
  const Call call(device.tracing->engine, "vkDestroyCuFunctionNVX");
  run_safely([&] {
    const std::scoped_lock lock(device.tracing->mutex);
    device.tracing->functions.erase(function);
  });
  device.next.DestroyCuFunctionNVX(handle, function, allocator);
}

}  // namespace

std::span<const Hook> module_hooks() {
  static const std::array hooks = {
      CTRACE_HOOK(CreateCuModuleNVX, create_module), CTRACE_HOOK(CreateCuFunctionNVX, create_function),
      CTRACE_HOOK(DestroyCuModuleNVX, destroy_module), CTRACE_HOOK(DestroyCuFunctionNVX, destroy_function)};
  return hooks;
}

}  // namespace ctrace::injection::vulkan
