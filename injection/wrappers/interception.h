// Receives the calls from libcupti_trace_preload.so, and makes them.
#pragma once

#include <string>

#include "injection/wrappers/wrapped_call.h"

namespace ctrace::injection {

// Is notified of the program's calls, but not of our own calls or of calls nested in another.
class CallListener {
 public:
  virtual ~CallListener() = default;
  virtual void before(WrappedCall& call) = 0;
  virtual void after(WrappedCall& call) = 0;
};

// Until there is a listener, `on_driver_ready` is called after each call that succeeds.
Interceptor begin_interception(const std::atomic<bool>* has_unknown_update, void (*on_driver_ready)());
// The listener must never be destroyed.
void listen_to_calls(CallListener& listener);

// Whether the wrappers were preloaded, and the program has called one.
bool has_wrappers();
// What to tell the user if not.
std::string preload_advice();
// Whether an executable may have been changed without the listener being notified.
bool may_miss_updates();

}  // namespace ctrace::injection
