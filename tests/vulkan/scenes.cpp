// `vulkan_scenes SCENE [LAYER...]` uses command buffers in one way. The kernel `add` adds its grid size to a
// counter, which is printed.
#include <dlfcn.h>

#include <algorithm>
#include <chrono>
#include <map>
#include <thread>

#include "examples/vulkan_device.h"

namespace {

constexpr const char* kPtx = R"(.version 7.0
.target sm_75
.address_size 64
.visible .entry add(.param .u64 counter, .param .u32 amount) {
  .reg .u64 address;
  .reg .u32 value;
  ld.param.u64 address, [counter];
  ld.param.u32 value, [amount];
  red.add.u32 [address], value;
  ret;
})";

constexpr VkCommandBufferUsageFlags kSimultaneous = VK_COMMAND_BUFFER_USAGE_SIMULTANEOUS_USE_BIT;
constexpr VkCommandBufferInheritanceInfo kInheritsNothing{
    .sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_INHERITANCE_INFO};
constexpr VkPhysicalDeviceVulkan13Features kNewFeatures{
    .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_3_FEATURES,
    .synchronization2 = VK_TRUE,
    .dynamicRendering = VK_TRUE};
constexpr VkRect2D kArea{.extent = {.width = 16, .height = 16}};

VkInstance instance = VK_NULL_HANDLE;

struct Adder : Device {
  explicit Adder(const DeviceWishes& wishes = {.features = &kNewFeatures})
      : Device(instance, wishes), kernel(load(kPtx, "add")) {}
  ~Adder() {
    CHECK(vkDeviceWaitIdle(handle));
    std::printf("count: %u\n", *counter);
  }
  Adder(const Adder&) = delete;
  Adder& operator=(const Adder&) = delete;

  void add(VkCommandBuffer commands, uint32_t grid) const {
    const uint32_t one = 1;
    const std::array<const void*, 2> params = {&counter_address, &one};
    VkCuLaunchInfoNVX info = launch_of(kernel);
    info.gridDimX = grid;
    info.paramCount = params.size();
    info.pParams = params.data();
    launch(commands, &info);
  }

  [[nodiscard]] VkCommandBuffer recorded(const std::vector<uint32_t>& grids,
                                         VkCommandBufferUsageFlags usage = 0,
                                         const VkCommandBufferInheritanceInfo* inherited = nullptr) const {
    VkCommandBuffer commands = begin(usage, inherited);
    for (const uint32_t grid : grids) add(commands, grid);
    CHECK(vkEndCommandBuffer(commands));
    return commands;
  }

  VkCuFunctionNVX kernel;
  PFN_vkCmdCuLaunchKernelNVX launch = EXTENSION(*this, vkCmdCuLaunchKernelNVX);
};

// 100 times: with the program's fence, with vkQueueSubmit2, and with a struct that counts the buffers.
void resubmits() {
  const Adder device;
  VkCommandBuffer commands = device.recorded({1, 2, 3});
  const VkFenceCreateInfo plain{.sType = VK_STRUCTURE_TYPE_FENCE_CREATE_INFO};
  VkFence fence = VK_NULL_HANDLE;
  CHECK(vkCreateFence(device.handle, &plain, nullptr, &fence));
  const VkCommandBufferSubmitInfo entry{.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_SUBMIT_INFO,
                                        .commandBuffer = commands};
  const VkSubmitInfo2 newer{
      .sType = VK_STRUCTURE_TYPE_SUBMIT_INFO_2, .commandBufferInfoCount = 1, .pCommandBufferInfos = &entry};
  const uint32_t mask = 1;
  const VkDeviceGroupSubmitInfo masks{.sType = VK_STRUCTURE_TYPE_DEVICE_GROUP_SUBMIT_INFO,
                                      .commandBufferCount = 1,
                                      .pCommandBufferDeviceMasks = &mask};
  const VkSubmitInfo masked{.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
                            .pNext = &masks,
                            .commandBufferCount = 1,
                            .pCommandBuffers = &commands};
  for (int i = 0; i < 100; ++i) {
    if (i % 3 == 0) device.submit({commands}, 0, fence);
    if (i % 3 == 1) CHECK(vkQueueSubmit2(device.queues[0], 1, &newer, fence));
    if (i % 3 == 2) CHECK(vkQueueSubmit(device.queues[0], 1, &masked, fence));
    CHECK(vkWaitForFences(device.handle, 1, &fence, VK_TRUE, UINT64_MAX));
    CHECK(vkResetFences(device.handle, 1, &fence));
  }
  vkDestroyFence(device.handle, fence, nullptr);
}

// All 200 launches are submitted while the queue waits for the host, so a layer that waited would hang.
void simultaneous() {
  const VkPhysicalDeviceTimelineSemaphoreFeatures timelines{
      .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_TIMELINE_SEMAPHORE_FEATURES, .timelineSemaphore = VK_TRUE};
  const Adder device({.features = &timelines});
  const VkSemaphoreTypeCreateInfo type{.sType = VK_STRUCTURE_TYPE_SEMAPHORE_TYPE_CREATE_INFO,
                                       .semaphoreType = VK_SEMAPHORE_TYPE_TIMELINE};
  const VkSemaphoreCreateInfo info{.sType = VK_STRUCTURE_TYPE_SEMAPHORE_CREATE_INFO, .pNext = &type};
  VkSemaphoreSignalInfo gate{.sType = VK_STRUCTURE_TYPE_SEMAPHORE_SIGNAL_INFO, .value = 1};
  CHECK(vkCreateSemaphore(device.handle, &info, nullptr, &gate.semaphore));
  VkCommandBuffer commands = device.recorded({1, 2}, kSimultaneous);
  const std::array all = {commands, device.recorded({}, kSimultaneous), commands};
  const std::array<uint32_t, 3> ones = {1, 1, 1};
  const uint32_t first_gpu = 0;
  const VkDeviceGroupSubmitInfo masks{.sType = VK_STRUCTURE_TYPE_DEVICE_GROUP_SUBMIT_INFO,
                                      .waitSemaphoreCount = 1,
                                      .pWaitSemaphoreDeviceIndices = &first_gpu,
                                      .commandBufferCount = ones.size(),
                                      .pCommandBufferDeviceMasks = ones.data()};
  const VkTimelineSemaphoreSubmitInfo value{.sType = VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO,
                                            .pNext = &masks,
                                            .waitSemaphoreValueCount = 1,
                                            .pWaitSemaphoreValues = &gate.value};
  const VkPipelineStageFlags stage = VK_PIPELINE_STAGE_ALL_COMMANDS_BIT;
  const VkSubmitInfo batch{.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
                           .pNext = &value,
                           .waitSemaphoreCount = 1,
                           .pWaitSemaphores = &gate.semaphore,
                           .pWaitDstStageMask = &stage,
                           .commandBufferCount = all.size(),
                           .pCommandBuffers = all.data()};
  for (int i = 0; i < 100; ++i) CHECK(vkQueueSubmit(device.queues[0], 1, &batch, VK_NULL_HANDLE));
  CHECK(vkSignalSemaphore(device.handle, &gate));
  CHECK(vkDeviceWaitIdle(device.handle));
  vkDestroySemaphore(device.handle, gate.semaphore, nullptr);
}

void secondaries() {
  const Adder device;
  VkCommandBuffer once = device.recorded({2, 3}, 0, &kInheritsNothing);
  VkCommandBuffer twice = device.recorded({4}, kSimultaneous, &kInheritsNothing);
  VkCommandBuffer primary = device.begin();
  device.add(primary, 1);
  const std::array all = {once, twice, twice};
  vkCmdExecuteCommands(primary, all.size(), all.data());
  device.add(primary, 5);
  CHECK(vkEndCommandBuffer(primary));
  for (int i = 0; i < 3; ++i) device.submit_and_wait({primary});
}

// One with two views, one that a secondary buffer continues, and one that spans two primary buffers.
void render_passes() {
  const VkPhysicalDeviceMultiviewFeatures views{
      .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MULTIVIEW_FEATURES,
      .pNext = const_cast<VkPhysicalDeviceVulkan13Features*>(&kNewFeatures),
      .multiview = VK_TRUE};
  const Adder device({.features = &views});
  const auto render = [&](VkRenderingFlags flags, uint32_t view_mask, const auto& body) {
    VkCommandBuffer commands = device.begin();
    const VkRenderingInfo pass{.sType = VK_STRUCTURE_TYPE_RENDERING_INFO,
                               .flags = flags,
                               .renderArea = kArea,
                               .layerCount = 1,
                               .viewMask = view_mask};
    vkCmdBeginRendering(commands, &pass);
    body(commands);
    vkCmdEndRendering(commands);
    CHECK(vkEndCommandBuffer(commands));
    return commands;
  };
  const auto adding = [&](uint32_t grid) {
    return [&device, grid](VkCommandBuffer commands) { device.add(commands, grid); };
  };
  const VkCommandBufferInheritanceRenderingInfo pass{
      .sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_INHERITANCE_RENDERING_INFO,
      .rasterizationSamples = VK_SAMPLE_COUNT_1_BIT};
  const VkCommandBufferInheritanceInfo inherited{.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_INHERITANCE_INFO,
                                                 .pNext = &pass};
  VkCommandBuffer inner = device.recorded({2}, VK_COMMAND_BUFFER_USAGE_RENDER_PASS_CONTINUE_BIT, &inherited);
  VkCommandBuffer twice = device.recorded({5}, kSimultaneous);
  const std::vector all = {
      twice,
      twice,
      render(0, 3, adding(1)),
      render(VK_RENDERING_CONTENTS_SECONDARY_COMMAND_BUFFERS_BIT, 0,
             [&](VkCommandBuffer commands) { vkCmdExecuteCommands(commands, 1, &inner); }),
      render(VK_RENDERING_SUSPENDING_BIT, 0, adding(3)),
      render(VK_RENDERING_RESUMING_BIT, 0, adding(4))};
  for (int i = 0; i < 2; ++i) device.submit_and_wait(all);
}

// Grids 1 to 4 follow a new beginning, a reset, a reset of the pool, and a free. The last has 70 launches.
void resets() {
  const Adder device;
  VkCommandBuffer commands = device.recorded({9});
  const VkCommandBufferBeginInfo again{.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO};
  for (uint32_t grid = 1; grid <= 3; ++grid) {
    if (grid == 2) CHECK(vkResetCommandBuffer(commands, 0));
    if (grid == 3) CHECK(vkResetCommandPool(device.handle, device.pool, 0));
    CHECK(vkBeginCommandBuffer(commands, &again));
    device.add(commands, grid);
    CHECK(vkEndCommandBuffer(commands));
    device.submit_and_wait({commands});
  }
  vkFreeCommandBuffers(device.handle, device.pool, 1, &commands);
  device.submit_and_wait({device.recorded({})});
  device.submit_and_wait({device.recorded(std::vector<uint32_t>(70, 4))});
}

// For longer than the tracer waits before it lets go of what it knows about a destroyed buffer.
void idles() {
  const Adder device;
  VkCommandBuffer commands = device.recorded({1});
  device.submit_and_wait({commands});
  std::this_thread::sleep_for(std::chrono::seconds(3));
  device.submit_and_wait({commands});
}

// NVIDIA's driver can hang, traced or not, if two threads make and destroy the devices too.
void two_devices() {
  const std::array<Adder, 2> devices{Adder(), Adder()};
  std::array<std::jthread, 2> threads;
  for (uint32_t i = 0; i < threads.size(); ++i) {
    threads[i] = std::jthread([&device = devices[i], i] {
      VkCommandBuffer commands = device.recorded({1 + i, 2 - i});
      for (int submission = 0; submission < 50; ++submission) device.submit_and_wait({commands});
    });
  }
}

void two_queues() {
  const Adder device({.queues = 2});
  VkCommandBuffer shared = device.recorded({1}, kSimultaneous);
  VkCommandBuffer own = device.recorded({2});
  for (size_t i = 0; i < 20; ++i) {
    device.submit({shared}, 0);
    device.submit({shared}, 1);
    device.submit({own}, i % 2);
    CHECK(vkDeviceWaitIdle(device.handle));
  }
}

void labels() {
  const Adder device;
  const auto name = [&](VkObjectType type, const void* object, const char* text) {
    const VkDebugUtilsObjectNameInfoEXT info{.sType = VK_STRUCTURE_TYPE_DEBUG_UTILS_OBJECT_NAME_INFO_EXT,
                                             .objectType = type,
                                             .objectHandle = reinterpret_cast<uint64_t>(object),
                                             .pObjectName = text};
    CHECK(EXTENSION(device, vkSetDebugUtilsObjectNameEXT)(device.handle, &info));
  };
  VkCommandBuffer commands = device.begin();
  name(VK_OBJECT_TYPE_COMMAND_BUFFER, commands, "upscale");
  name(VK_OBJECT_TYPE_QUEUE, device.queues[0], "main queue");
  for (const char* text : {"network", "layer 1"}) {
    const VkDebugUtilsLabelEXT inner = label(text);
    EXTENSION(device, vkCmdBeginDebugUtilsLabelEXT)(commands, &inner);
    device.add(commands, 1);
  }
  for (int open = 2; open > 0; --open) EXTENSION(device, vkCmdEndDebugUtilsLabelEXT)(commands);
  device.add(commands, 1);
  CHECK(vkEndCommandBuffer(commands));
  device.submit_and_wait({commands});
  const VkDebugUtilsLabelEXT frame = label("frame");
  EXTENSION(device, vkQueueBeginDebugUtilsLabelEXT)(device.queues[0], &frame);
  device.submit_and_wait({commands});
  EXTENSION(device, vkQueueEndDebugUtilsLabelEXT)(device.queues[0]);
}

void asks_for_a_missing_kernel() {
  const Adder device;
  const VkCuFunctionCreateInfoNVX missing{.sType = VK_STRUCTURE_TYPE_CU_FUNCTION_CREATE_INFO_NVX,
                                          .module = device.modules[0],
                                          .pName = "missing"};
  VkCuFunctionNVX function = VK_NULL_HANDLE;
  std::printf("result %d\n",
              EXTENSION(device, vkCreateCuFunctionNVX)(device.handle, &missing, nullptr, &function));
}

void exits_without_cleaning_up() {
  const Adder device;
  device.submit_and_wait({device.recorded({1})});
  std::printf("count: %u\n", *device.counter);
  std::exit(0);
}

// It submits again what was meant for one time, which shows that validation is awake.
void is_invalid() {
  const Adder device;
  VkCommandBuffer commands = device.recorded({1}, VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT);
  for (int i = 0; i < 2; ++i) device.submit_and_wait({commands});
}

void without_the_extension() {
  const Device device(instance, {.kernels = false});
  VkCommandBuffer commands = device.begin();
  const VkDebugUtilsLabelEXT name = label("plain");
  EXTENSION(device, vkCmdBeginDebugUtilsLabelEXT)(commands, &name);
  EXTENSION(device, vkCmdEndDebugUtilsLabelEXT)(commands);
  CHECK(vkEndCommandBuffer(commands));
  device.submit_and_wait({commands});
  Dl_info owner{};
  dladdr(reinterpret_cast<void*>(vkGetDeviceProcAddr(device.handle, "vkQueueSubmit")), &owner);
  std::printf("vkQueueSubmit is in %s\n", owner.dli_fname);
}

// A Vulkan kernel, a CUDA memset and another Vulkan kernel, each after the one before has ended.
void with_cuda() {
  const auto cuda = [driver = dlopen("libcuda.so.1", RTLD_NOW)](const char* name, auto... arguments) {
    require(reinterpret_cast<VkResult (*)(decltype(arguments)...)>(dlsym(driver, name))(arguments...), name);
  };
  void* context = nullptr;
  uint64_t memory = 0;
  cuda("cuInit", 0U);
  cuda("cuDevicePrimaryCtxRetain", &context, 0);
  cuda("cuCtxSetCurrent", context);
  cuda("cuMemAlloc_v2", &memory, size_t{4096});
  const Adder device;
  VkCommandBuffer commands = device.recorded({1});
  device.submit_and_wait({commands});
  cuda("cuMemsetD32_v2", memory, 7U, size_t{1024});
  cuda("cuCtxSynchronize");
  device.submit_and_wait({commands});
}

// For scripts/overhead.py: medians in microseconds, with 50 launches in a buffer.
void workloads() {
  const Adder device;
  const auto print_median = [](const char* name, double per, const auto& timed, const auto& untimed) {
    std::vector<double> times(301);
    for (double& time : times) {
      const auto start = std::chrono::steady_clock::now();
      timed();
      time = std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start).count();
      untimed();
    }
    std::ranges::sort(times);
    std::printf("%s %.3f\n", name, times[times.size() / 2] / per);
  };
  const std::vector<uint32_t> grids(50, 1);
  VkCommandBuffer commands = VK_NULL_HANDLE;
  print_median(
      "vulkan_launch_recorded", 50, [&] { commands = device.recorded(grids); },
      [&] { vkFreeCommandBuffers(device.handle, device.pool, 1, &commands); });
  commands = device.recorded(grids);
  print_median(
      "vulkan_submit_call", 1, [&] { device.submit({commands}); },
      [&] { CHECK(vkQueueWaitIdle(device.queues[0])); });
  print_median("vulkan_submit_and_wait", 1, [&] { device.submit_and_wait({commands}); }, [] {});
}

}  // namespace

int main(int argc, char** argv) {
  const std::map<std::string, void (*)()> scenes = {{"resubmits", resubmits},
                                                    {"simultaneous", simultaneous},
                                                    {"secondaries", secondaries},
                                                    {"render-passes", render_passes},
                                                    {"resets", resets},
                                                    {"idles", idles},
                                                    {"two-devices", two_devices},
                                                    {"two-queues", two_queues},
                                                    {"labels", labels},
                                                    {"missing-kernel", asks_for_a_missing_kernel},
                                                    {"exits", exits_without_cleaning_up},
                                                    {"without-the-extension", without_the_extension},
                                                    {"with-cuda", with_cuda},
                                                    {"workloads", workloads},
                                                    {"is-invalid", is_invalid}};
  if (argc < 2 || !scenes.contains(argv[1])) return 2;
  instance = new_instance({argv + 2, argv + argc});
  scenes.find(argv[1])->second();
  vkDestroyInstance(instance, nullptr);
}
