#include "injection/cuda/open_captures.h"

#include <cuda.h>

namespace ctrace::injection {

void OpenCaptures::open(Address stream, Address context) {
  const std::scoped_lock lock(mutex_);
  open_.push_back({.stream = stream, .context = context, .thread = std::this_thread::get_id()});
  any_ = true;
}

void OpenCaptures::close(Address stream) {
  if (!any()) return;
  const std::scoped_lock lock(mutex_);
  std::erase_if(open_, [&](const Capture& capture) {
    return capture.stream == stream &&
           (stream != address_of(CU_STREAM_PER_THREAD) || capture.thread == std::this_thread::get_id());
  });
  any_ = !open_.empty();
}

void OpenCaptures::close_all_in(Address context) {
  const std::scoped_lock lock(mutex_);
  std::erase_if(open_, [&](const Capture& capture) { return capture.context == context; });
  any_ = !open_.empty();
}

std::vector<Address> OpenCaptures::own() {
  std::vector<Address> streams;
  if (!any()) return streams;
  const std::scoped_lock lock(mutex_);
  for (const Capture& capture : open_) {
    if (capture.thread == std::this_thread::get_id()) streams.push_back(capture.stream);
  }
  return streams;
}

}  // namespace ctrace::injection
