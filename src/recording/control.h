// Control requests from `cupti-trace ctl`: lines appended to the file `orders` in the recording's folder.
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

// Returns the file position after the appended request.
uint64_t append_request(const std::filesystem::path& folder, const ControlRequest& request);

// Reads the requests from `position` on, and advances it. Opens the file only if there are new requests.
std::vector<ControlRequest> read_requests(const std::filesystem::path& folder, uint64_t& position);

}  // namespace ctrace
