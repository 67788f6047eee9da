#include "injection/open_captures.h"

#include <atomic>
#include <mutex>
#include <thread>

#include "injection/guest.h"
#include "injection/recorder.h"
#include "injection/vendor.h"

namespace ctrace::injection {
namespace {

struct OpenCapture {
  Address stream;
  Address context;
  std::thread::id thread;
};

struct Captures {
  std::mutex mutex;
  std::vector<OpenCapture> open;
};

std::atomic<bool> any_open = false;

}  // namespace

void open_capture(Address stream, Address context) {
  auto& captures = immortal<Captures>();
  const std::scoped_lock lock(captures.mutex);
  captures.open.push_back({.stream = stream, .context = context, .thread = std::this_thread::get_id()});
  any_open = true;
}

void close_capture(Address stream) {
  if (!any_capture_is_open()) return;
  auto& captures = immortal<Captures>();
  const std::scoped_lock lock(captures.mutex);
  std::erase_if(captures.open, [&](const OpenCapture& capture) {
    return capture.stream == stream &&
           (stream != address_of(CU_STREAM_PER_THREAD) || capture.thread == std::this_thread::get_id());
  });
  any_open = !captures.open.empty();
}

void close_captures_in(Address context) {
  auto& captures = immortal<Captures>();
  const std::scoped_lock lock(captures.mutex);
  std::erase_if(captures.open, [&](const OpenCapture& capture) { return capture.context == context; });
  any_open = !captures.open.empty();
}

bool any_capture_is_open() { return any_open.load(std::memory_order_relaxed); }

std::vector<Address> own_captures() {
  std::vector<Address> streams;
  if (!any_capture_is_open()) return streams;
  auto& captures = immortal<Captures>();
  const std::scoped_lock lock(captures.mutex);
  for (const OpenCapture& capture : captures.open) {
    if (capture.thread == std::this_thread::get_id()) streams.push_back(capture.stream);
  }
  return streams;
}

}  // namespace ctrace::injection
