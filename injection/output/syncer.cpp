#include "injection/output/syncer.h"

#include <algorithm>

#include "injection/host/threads.h"

namespace ctrace::injection {

Syncer::Syncer(std::function<void(bool)> sync) : sync_(std::move(sync)) {
  start_thread("cupti-trace-io", [this] { run(); });
}

Syncer::~Syncer() { end(std::chrono::hours(24)); }

void Syncer::run() {
  constexpr std::chrono::milliseconds kPeriod{100};
  Held held(mutex_);
  while (done_ != UINT64_MAX) {
    changed_.wait_for(held, kPeriod, [&] { return wanted_ > done_; });
    const bool is_last = wanted_ == UINT64_MAX;
    ++begun_;
    began_at_ = std::chrono::steady_clock::now();
    held.unlock();
    sync_(is_last);
    held.lock();
    done_ = is_last ? UINT64_MAX : begun_;
    changed_.notify_all();
  }
}

bool Syncer::await(Held& held, uint64_t sync, Duration patience) {
  wanted_ = std::max(wanted_, sync);
  changed_.notify_all();
  const Time since = begun_ > done_ ? began_at_ : std::chrono::steady_clock::now();
  return changed_.wait_until(held, since + patience, [&] { return done_ >= sync; });
}

bool Syncer::sync_now(Duration patience) {
  Held held(mutex_);
  return await(held, begun_ + 1, patience);
}

bool Syncer::end(Duration patience) {
  Held held(mutex_);
  return await(held, UINT64_MAX, patience);
}

}  // namespace ctrace::injection
