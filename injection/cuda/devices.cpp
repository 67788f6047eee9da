#include "injection/cuda/devices.h"

#include <array>
#include <cstdlib>

#include "recording/process_records.h"

namespace ctrace::injection {
namespace {

std::string visible_as(int index) {
  const char* variable = std::getenv("CUDA_VISIBLE_DEVICES");
  std::string_view list = variable == nullptr ? "" : variable;
  for (; index > 0 && list.find(',') != std::string_view::npos; --index)
    list.remove_prefix(list.find(',') + 1);
  return std::string(index == 0 ? list.substr(0, list.find(',')) : "");
}

std::optional<record::DeviceLimits> limits_of(const Driver& driver, int device) {
  bool is_known = true;
  const auto attribute = [&](CUdevice_attribute which) {
    int value = 0;
    is_known = is_known && query(driver.device_attribute, &value, which, device);
    return static_cast<uint32_t>(value);
  };
  const record::DeviceLimits limits{
      .compute_major = attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR),
      .compute_minor = attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR),
      .sms = attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT),
      .threads_per_sm = attribute(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR),
      .blocks_per_sm = attribute(CU_DEVICE_ATTRIBUTE_MAX_BLOCKS_PER_MULTIPROCESSOR),
      .registers_per_sm = attribute(CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_MULTIPROCESSOR),
      .shared_memory_per_sm = attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR),
      .reserved_shared_memory = attribute(CU_DEVICE_ATTRIBUTE_RESERVED_SHARED_MEMORY_PER_BLOCK)};
  return is_known ? std::optional(limits) : std::nullopt;
}

}  // namespace

std::optional<int> record_devices(const CudaState& cuda) {
  int devices = 0;
  if (!query(cuda.driver.device_count, &devices)) return std::nullopt;
  for (int index = 0; index < devices; ++index) {
    std::array<char, 256> name{};
    query(cuda.driver.device_name, name.data(), static_cast<int>(name.size()) - 1, index);
    cuda.recorder.write(record::Device{.index = static_cast<uint32_t>(index),
                                       .name = name.data(),
                                       .visible_as = visible_as(index),
                                       .limits = limits_of(cuda.driver, index)});
  }
  return devices;
}

}  // namespace ctrace::injection
