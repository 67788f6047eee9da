#include "model/wait_calls.h"

#include <array>

namespace ctrace {
namespace {

struct Row {
  std::string_view ending;
  WaitsFor waits;
};

// The first that matches counts.
constexpr auto kRows = std::to_array<Row>({
    {"cudaDeviceSynchronize", WaitsFor::kDevice},
    {"cuCtxSynchronize", WaitsFor::kDevice},
    {"CtxSynchronize", WaitsFor::kContext},
    {"StreamSynchronize", WaitsFor::kStream},
    {"Synchronize", WaitsFor::kOther},
    {"WaitIdle", WaitsFor::kOther},
    {"vkWaitForFences", WaitsFor::kOther},
    {"vkWaitSemaphores", WaitsFor::kOther},
    {"cudaMemcpy", WaitsFor::kItsCopy},
    {"cuMemcpyDtoH", WaitsFor::kItsCopy},
});

}  // namespace

WaitsFor waits_for(std::string_view call) {
  call = call.substr(0, call.find('_'));
  for (const Row& row : kRows) {
    if (call.ends_with(row.ending)) return row.waits;
  }
  return WaitsFor::kNothing;
}

bool is_wait(std::string_view call) {
  const WaitsFor waits = waits_for(call);
  return waits != WaitsFor::kNothing && waits != WaitsFor::kItsCopy;
}

}  // namespace ctrace
