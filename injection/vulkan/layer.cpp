// The layer as Vulkan's loader sees it. A device without VK_NVX_binary_import gets the next layer's
// functions.
#include <algorithm>
#include <array>
#include <new>

#include "injection/host/safety.h"
#include "injection/vulkan/hooks.h"
#include "injection/vulkan/instance.h"

namespace ctrace::injection::vulkan {
namespace {

struct Instances {
  Mutex<Lock::kLeaf> mutex;
  std::unordered_map<const void*, Instance> all;
};

// Never destroyed: the program may use Vulkan in its exit handlers.
Instances& all_instances() {
  static auto* const only = new Instances;
  return *only;
}

// `handle` is a live instance or physical device.
Instance instance_of(const void* handle) {
  auto& instances = all_instances();
  const std::scoped_lock lock(instances.mutex);
  return instances.all.at(dispatch_key(handle));
}

VkResult create_instance(const VkInstanceCreateInfo* info, const VkAllocationCallbacks* allocator,
                         VkInstance* handle) {
  auto& link = loaders_struct<VkLayerInstanceCreateInfo>(
      info->pNext, VK_STRUCTURE_TYPE_LOADER_INSTANCE_CREATE_INFO, VK_LAYER_LINK_INFO);
  const PFN_vkGetInstanceProcAddr get_function = link.u.pLayerInfo->pfnNextGetInstanceProcAddr;
  link.u.pLayerInfo = link.u.pLayerInfo->pNext;
  const VkResult result = reinterpret_cast<PFN_vkCreateInstance>(get_function(nullptr, "vkCreateInstance"))(
      info, allocator, handle);
  if (result != VK_SUCCESS) return result;
  const Instance instance(*handle, get_function, *info);
  try {
    auto& instances = all_instances();
    const std::scoped_lock lock(instances.mutex);
    instances.all.insert_or_assign(dispatch_key(*handle), instance);
  } catch (const std::bad_alloc&) {
    instance.destroy(*handle, allocator);
    return VK_ERROR_OUT_OF_HOST_MEMORY;
  }
  return result;
}

void destroy_instance(VkInstance handle, const VkAllocationCallbacks* allocator) {
  if (handle == VK_NULL_HANDLE) return;
  abandon_devices_of(handle);
  auto& instances = all_instances();
  std::unique_lock lock(instances.mutex);
  const auto entry = instances.all.extract(dispatch_key(handle));
  lock.unlock();
  entry.mapped().destroy(handle, allocator);
}

void load_functions(Next& next, const Instance& instance) {
#define CTRACE_OF_DEVICE(name) \
  next.name = reinterpret_cast<PFN_vk##name>(next.GetDeviceProcAddr(next.device, "vk" #name));
#define CTRACE_OF_INSTANCE(name) \
  next.name = reinterpret_cast<PFN_vk##name>(instance.get_function(instance.handle, "vk" #name));
  CTRACE_DEVICE_FUNCTIONS(CTRACE_OF_DEVICE)
  CTRACE_LABEL_FUNCTIONS(CTRACE_OF_INSTANCE)
}

VkResult create_device(VkPhysicalDevice gpu, const VkDeviceCreateInfo* info,
                       const VkAllocationCallbacks* allocator, VkDevice* handle) {
  constexpr VkStructureType kLoaders = VK_STRUCTURE_TYPE_LOADER_DEVICE_CREATE_INFO;
  const Instance instance = instance_of(gpu);
  auto& link = loaders_struct<VkLayerDeviceCreateInfo>(info->pNext, kLoaders, VK_LAYER_LINK_INFO);
  const auto create = reinterpret_cast<PFN_vkCreateDevice>(
      link.u.pLayerInfo->pfnNextGetInstanceProcAddr(instance.handle, "vkCreateDevice"));
  Next next{.GetDeviceProcAddr = link.u.pLayerInfo->pfnNextGetDeviceProcAddr,
            .SetDeviceLoaderData =
                loaders_struct<VkLayerDeviceCreateInfo>(info->pNext, kLoaders, VK_LOADER_DATA_CALLBACK)
                    .u.pfnSetDeviceLoaderData};
  link.u.pLayerInfo = link.u.pLayerInfo->pNext;

  std::optional<DeviceFacts> facts;
  VkDeviceCreateInfo wanted = *info;
  std::vector<const char*> extensions;
  run_safely([&] {
    if (!has_extension(*info, VK_NVX_BINARY_IMPORT_EXTENSION_NAME)) return;
    DeviceFacts found = instance.facts_of(gpu, *info);
    if (found.can_calibrate && !has_extension(*info, VK_EXT_CALIBRATED_TIMESTAMPS_EXTENSION_NAME)) {
      extensions.assign(info->ppEnabledExtensionNames,
                        info->ppEnabledExtensionNames + info->enabledExtensionCount);
      extensions.push_back(VK_EXT_CALIBRATED_TIMESTAMPS_EXTENSION_NAME);
      wanted.ppEnabledExtensionNames = extensions.data();
      ++wanted.enabledExtensionCount;
    }
    facts = std::move(found);
  });
  const VkResult result = create(gpu, &wanted, allocator, handle);
  if (result != VK_SUCCESS) return result;
  next.device = *handle;
  load_functions(next, instance);
  try {
    add_device(next, facts);
  } catch (const std::bad_alloc&) {
    next.DestroyDevice(*handle, allocator);
    return VK_ERROR_OUT_OF_HOST_MEMORY;
  }
  return result;
}

void destroy_device(VkDevice handle, const VkAllocationCallbacks* allocator) {
  if (handle == VK_NULL_HANDLE) return;
  const PFN_vkDestroyDevice destroy = device_of(handle).next.DestroyDevice;
  remove_device(handle);
  destroy(handle, allocator);
}

// Ours if there is one in the tables, and the next layer has the function at all.
PFN_vkVoidFunction choose(std::initializer_list<std::span<const Hook>> tables, std::string_view name,
                          PFN_vkVoidFunction next) {
  for (const std::span<const Hook> table : tables) {
    const auto hook = std::ranges::find(table, name, &Hook::name);
    if (hook != table.end() && next != nullptr) return hook->function;
  }
  return next;
}

PFN_vkVoidFunction get_device_function(VkDevice handle, const char* name) {
  static const std::array own = {CTRACE_HOOK(GetDeviceProcAddr, get_device_function),
                                 CTRACE_HOOK(DestroyDevice, destroy_device)};
  const Device& device = device_of(handle);
  const PFN_vkVoidFunction next = device.next.GetDeviceProcAddr(handle, name);
  return device.tracing
             ? choose({own, module_hooks(), command_buffer_hooks(), submission_hooks(), label_hooks()}, name,
                      next)
             : choose({own}, name, next);
}

PFN_vkVoidFunction get_instance_function(VkInstance handle, const char* name) {
  static const std::array own = {
      CTRACE_HOOK(GetInstanceProcAddr, get_instance_function),
      CTRACE_HOOK(GetDeviceProcAddr, get_device_function), CTRACE_HOOK(CreateInstance, create_instance),
      CTRACE_HOOK(DestroyInstance, destroy_instance), CTRACE_HOOK(CreateDevice, create_device)};
  if (const auto* hook = std::ranges::find(own, name, &Hook::name); hook != own.end()) return hook->function;
  return handle == VK_NULL_HANDLE
             ? nullptr
             : choose({label_hooks()}, name, instance_of(handle).get_function(handle, name));
}

}  // namespace
}  // namespace ctrace::injection::vulkan

// NOLINTBEGIN(readability-identifier-naming): Vulkan's names
extern "C" __attribute__((visibility("default"))) VkResult
vkNegotiateLoaderLayerInterfaceVersion(VkNegotiateLayerInterface* pVersionStruct) {
  constexpr uint32_t kVersion = 2;
  if (pVersionStruct->loaderLayerInterfaceVersion < kVersion) return VK_ERROR_INITIALIZATION_FAILED;
  pVersionStruct->loaderLayerInterfaceVersion = kVersion;
  pVersionStruct->pfnGetInstanceProcAddr = ctrace::injection::vulkan::get_instance_function;
  pVersionStruct->pfnGetDeviceProcAddr = ctrace::injection::vulkan::get_device_function;
  pVersionStruct->pfnGetPhysicalDeviceProcAddr = nullptr;
  return VK_SUCCESS;
}
// NOLINTEND(readability-identifier-naming)
