// What `cupti-trace ctl` asks of running processes: lines appended to the file `orders` in their folder.
#pragma once

#include <filesystem>
#include <string_view>
#include <vector>

#include "recording/values.h"

namespace ctrace {

inline constexpr std::string_view kControlFile = "orders";

struct ControlRequest {
  enum class Kind : uint8_t { kStart, kStop, kTimeNodes };
  Kind kind{};
  Nanoseconds duration = 0;  // of kTimeNodes
};

// Returns the position after it.
uint64_t append_request(const std::filesystem::path& folder, const ControlRequest& request);

// Those from `position` on, which is moved past them. Opens nothing unless there are some.
std::vector<ControlRequest> read_requests(const std::filesystem::path& folder, uint64_t& position);

}  // namespace ctrace
