#include "injection/cuda/decode/arguments.h"

#include <cuda.h>

#include <algorithm>
#include <string_view>

namespace ctrace::injection {
namespace {

std::string_view buffer_in(const void* const* extra) {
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

}  // namespace

std::vector<Bytes> arguments_in_extra(const void* const* extra, const Parameters* layout) {
  const std::string_view buffer = buffer_in(extra);
  if (layout == nullptr) return {Bytes{std::string(buffer)}};
  std::vector<Bytes> arguments;
  for (const Parameter& parameter : *layout)
    arguments.push_back(
        {std::string(buffer.substr(std::min(parameter.offset, buffer.size()), parameter.size))});
  return arguments;
}

std::vector<Bytes> arguments_by_pointer(const void* const* pointers, const Parameters& layout) {
  std::vector<Bytes> arguments(layout.size());
  for (size_t i = 0; pointers != nullptr && i < layout.size(); ++i) {
    if (pointers[i] != nullptr)
      arguments[i].data.assign(static_cast<const char*>(pointers[i]), layout[i].size);
  }
  return arguments;
}

}  // namespace ctrace::injection
