#include "injection/wrappers/interception.h"

#include <dlfcn.h>

#include <algorithm>
#include <filesystem>

#include "injection/host/safety.h"
#include "options/options.h"

namespace ctrace::injection {
namespace {

// The wrappers take no pointer of ours.
std::atomic<CallListener*> call_listener = nullptr;
std::atomic<const std::atomic<bool>*> unknown_update = nullptr;
std::atomic<void (*)()> start_listening = nullptr;
std::array<WrappedFunction, kWrappedNames.size()> wrapped_functions;
std::atomic<bool> has_missed_call = false;
thread_local bool is_in_wrapper = false;

void tell(const auto& listen) {
  run_safely([&] {
    try {
      listen();
    } catch (const std::exception&) {
      has_missed_call = true;
      throw;
    }
  });
}

// Any failure is the program's own executable's to report.
CUresult make(WrappedCall& call) {
  if (call.instrumented_copy != nullptr) {
    Arguments arguments = call.arguments;
    arguments[0] = std::bit_cast<Word>(call.instrumented_copy);
    if (call_with(call.driver, arguments) == CUDA_SUCCESS) return CUDA_SUCCESS;
    call.instrumented_copy = nullptr;
  }
  return static_cast<CUresult>(call_with(call.driver, call.arguments));
}

int intercept(size_t index, DriverFunction function, const Arguments& arguments) {
  if (depth_in_tracer != 0) return call_with(function, arguments);
  if (is_in_wrapper) {
    const Role role = wrapped_functions[index].role;
    if (role == Role::kUpdates || role == Role::kSetsNodeOfExecutable) has_missed_call = true;
    return call_with(function, arguments);
  }
  CallListener* listener = call_listener.load(std::memory_order_acquire);
  if (listener == nullptr) {
    const int result = call_with(function, arguments);
    if (result == CUDA_SUCCESS) run_safely(*start_listening.load());
    return result;
  }
  WrappedCall call{
      .index = index, .function = wrapped_functions[index], .driver = function, .arguments = arguments};
  is_in_wrapper = true;
  tell([&] { listener->before(call); });
  call.result = make(call);
  tell([&] { listener->after(call); });
  is_in_wrapper = false;
  return call.result;
}

}  // namespace

Interceptor begin_interception(const std::atomic<bool>* has_unknown_update, void (*on_driver_ready)()) {
  start_listening = on_driver_ready;
  unknown_update = has_unknown_update;
  return intercept;
}

void listen_to_calls(CallListener& listener) {
  std::ranges::transform(kWrappedNames, wrapped_functions.begin(),
                         [](const char* name) { return WrappedFunction(name); });
  call_listener = &listener;
}

bool has_wrappers() { return unknown_update != nullptr; }

std::string preload_advice() {
  Dl_info self{};
  dladdr(&call_listener, &self);
  const std::filesystem::path wrappers =
      std::filesystem::path(self.dli_fname).replace_filename(kPreloadLibrary);
  return "the program has already looked up the CUDA driver's functions, so they cannot be intercepted. "
         "Start the program with cupti-trace, or with LD_PRELOAD=" +
         wrappers.string();
}

bool may_miss_updates() { return has_missed_call || unknown_update.load()->load(); }

}  // namespace ctrace::injection
