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

}  // namespace

std::optional<int> record_devices(const CudaState& cuda) {
  int devices = 0;
  if (!query(cuda.driver.device_count, &devices)) return std::nullopt;
  for (int index = 0; index < devices; ++index) {
    std::array<char, 256> name{};
    query(cuda.driver.device_name, name.data(), static_cast<int>(name.size()) - 1, index);
    cuda.recorder.write(record::Device{
        .index = static_cast<uint32_t>(index), .name = name.data(), .visible_as = visible_as(index)});
  }
  return devices;
}

}  // namespace ctrace::injection
