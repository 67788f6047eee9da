// Launches CUDA kernels through Vulkan: from each kind of module, with both ways of passing arguments, on a
// graphics queue and on a compute queue.
//
//   cupti-trace --vulkan build/release/examples/vulkan_launches
#include <filesystem>
#include <fstream>
#include <sstream>

#include "vulkan_device.h"

namespace {

struct Arguments {
  VkDeviceAddress counter;
  uint32_t amount;
  struct {
    int16_t small;
    double large;
  } factors;
};

std::string image(const std::string& kind) {
  const std::filesystem::path file =
      std::filesystem::read_symlink("/proc/self/exe").replace_filename("vulkan_kernels." + kind);
  std::ostringstream bytes;
  if (!(bytes << std::ifstream(file).rdbuf())) {
    (void)std::fprintf(stderr, "cannot read %s; copy it along with the program\n", file.c_str());
    std::exit(1);
  }
  return bytes.str();
}

void add_twice(const Device& device, VkCommandBuffer commands, VkCuFunctionNVX add, uint32_t amount) {
  const Arguments arguments{
      .counter = device.counter_address, .amount = amount, .factors = {.small = 2, .large = 3}};
  const std::array<const void*, 3> params = {&arguments.counter, &arguments.amount, &arguments.factors};
  VkCuLaunchInfoNVX by_params = launch_of(add);
  by_params.gridDimX = 4;
  by_params.gridDimY = 2;
  by_params.blockDimX = 32;
  by_params.paramCount = params.size();
  by_params.pParams = params.data();
  EXTENSION(device, vkCmdCuLaunchKernelNVX)(commands, &by_params);

  const size_t size = sizeof arguments;
  // NOLINTNEXTLINE(performance-no-int-to-ptr): CU_LAUNCH_PARAM_BUFFER_POINTER and _SIZE
  const std::array<const void*, 5> extras = {reinterpret_cast<void*>(1), &arguments,
                                             reinterpret_cast<void*>(2), &size};
  VkCuLaunchInfoNVX by_extras = launch_of(add);
  by_extras.blockDimZ = 3;
  by_extras.sharedMemBytes = 256;
  by_extras.extraCount = 1;
  by_extras.pExtras = extras.data();
  EXTENSION(device, vkCmdCuLaunchKernelNVX)(commands, &by_extras);
}

void run_on(VkInstance instance, bool graphics) {
  Device device(instance, {.graphics = graphics});
  VkCommandBuffer commands = device.begin();
  for (uint32_t amount = 1; const char* kind : {"fatbin", "cubin", "ptx"}) {
    const VkDebugUtilsLabelEXT name = label(kind);
    EXTENSION(device, vkCmdBeginDebugUtilsLabelEXT)(commands, &name);
    add_twice(device, commands, device.load(image(kind), "add"), amount++);
    EXTENSION(device, vkCmdEndDebugUtilsLabelEXT)(commands);
  }
  const uint32_t microseconds = 500;
  const void* param = &microseconds;
  VkCuLaunchInfoNVX spin = launch_of(device.load(image("fatbin"), "spin"));
  spin.paramCount = 1;
  spin.pParams = &param;
  EXTENSION(device, vkCmdCuLaunchKernelNVX)(commands, &spin);
  CHECK(vkEndCommandBuffer(commands));

  for (int submission = 0; submission < 100; ++submission) device.submit_and_wait({commands});
  const char* queue = graphics ? "graphics" : "compute";
  std::printf("%s_address %llu\n%s_count %u\n", queue,
              static_cast<unsigned long long>(device.counter_address), queue, *device.counter);
}

}  // namespace

int main() {
  VkInstance instance = new_instance();
  for (const bool graphics : {true, false}) run_on(instance, graphics);
  vkDestroyInstance(instance, nullptr);
}
