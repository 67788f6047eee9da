#include "tests/gpu/programs/semaphore.h"

#include <dlfcn.h>

#define VK_NO_PROTOTYPES
#include <vulkan/vulkan.h>

#include <array>

namespace {

PFN_vkGetInstanceProcAddr get_function = nullptr;
VkInstance instance = nullptr;

#define VULKAN(name) reinterpret_cast<PFN_##name>(get_function(instance, #name))

VkPhysicalDevice find_gpu() {
  constexpr uint32_t kNvidia = 0x10de;
  std::array<VkPhysicalDevice, 16> gpus{};
  uint32_t count = gpus.size();
  VULKAN(vkEnumeratePhysicalDevices)(instance, &count, gpus.data());
  for (uint32_t i = 0; i < count; ++i) {
    VkPhysicalDeviceProperties properties{};
    VULKAN(vkGetPhysicalDeviceProperties)(gpus[i], &properties);
    if (properties.vendorID == kNvidia) return gpus[i];
  }
  return nullptr;
}

VkDevice open_device() {
  void* loader = dlopen("libvulkan.so.1", RTLD_NOW);
  if (loader == nullptr) return nullptr;
  get_function = reinterpret_cast<PFN_vkGetInstanceProcAddr>(dlsym(loader, "vkGetInstanceProcAddr"));
  const VkApplicationInfo application{.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO,
                                      .apiVersion = VK_API_VERSION_1_2};
  const VkInstanceCreateInfo about{.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                                   .pApplicationInfo = &application};
  if (VULKAN(vkCreateInstance)(&about, nullptr, &instance) != VK_SUCCESS) return nullptr;
  VkPhysicalDevice gpu = find_gpu();
  const float priority = 1;
  const char* extension = VK_KHR_EXTERNAL_SEMAPHORE_FD_EXTENSION_NAME;
  const VkDeviceQueueCreateInfo queue{
      .sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO, .queueCount = 1, .pQueuePriorities = &priority};
  const VkPhysicalDeviceTimelineSemaphoreFeatures timeline{
      .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_TIMELINE_SEMAPHORE_FEATURES, .timelineSemaphore = VK_TRUE};
  const VkDeviceCreateInfo wanted{.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                                  .pNext = &timeline,
                                  .queueCreateInfoCount = 1,
                                  .pQueueCreateInfos = &queue,
                                  .enabledExtensionCount = 1,
                                  .ppEnabledExtensionNames = &extension};
  VkDevice device = nullptr;
  return gpu != nullptr && VULKAN(vkCreateDevice)(gpu, &wanted, nullptr, &device) == VK_SUCCESS ? device
                                                                                                : nullptr;
}

}  // namespace

CUexternalSemaphore new_semaphore(uint64_t value) {
  static VkDevice device = open_device();
  if (device == nullptr) return nullptr;
  const VkSemaphoreTypeCreateInfo type{.sType = VK_STRUCTURE_TYPE_SEMAPHORE_TYPE_CREATE_INFO,
                                       .semaphoreType = VK_SEMAPHORE_TYPE_TIMELINE,
                                       .initialValue = value};
  const VkExportSemaphoreCreateInfo exported{.sType = VK_STRUCTURE_TYPE_EXPORT_SEMAPHORE_CREATE_INFO,
                                             .pNext = &type,
                                             .handleTypes = VK_EXTERNAL_SEMAPHORE_HANDLE_TYPE_OPAQUE_FD_BIT};
  const VkSemaphoreCreateInfo wanted{.sType = VK_STRUCTURE_TYPE_SEMAPHORE_CREATE_INFO, .pNext = &exported};
  VkSemaphoreGetFdInfoKHR request{.sType = VK_STRUCTURE_TYPE_SEMAPHORE_GET_FD_INFO_KHR,
                                  .handleType = VK_EXTERNAL_SEMAPHORE_HANDLE_TYPE_OPAQUE_FD_BIT};
  CUDA_EXTERNAL_SEMAPHORE_HANDLE_DESC description{
      .type = CU_EXTERNAL_SEMAPHORE_HANDLE_TYPE_TIMELINE_SEMAPHORE_FD};
  CUexternalSemaphore imported = nullptr;
  if (VULKAN(vkCreateSemaphore)(device, &wanted, nullptr, &request.semaphore) == VK_SUCCESS &&
      VULKAN(vkGetSemaphoreFdKHR)(device, &request, &description.handle.fd) == VK_SUCCESS)
    cuImportExternalSemaphore(&imported, &description);
  return imported;
}
