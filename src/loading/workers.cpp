#include "loading/workers.h"

#include <sched.h>

#include <algorithm>
#include <system_error>
#include <thread>

namespace ctrace {
namespace {

// A job's launcher often binds each rank to a few cores.
size_t usable_cores() {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof cores, &cores) == 0 ? static_cast<size_t>(CPU_COUNT(&cores)) : 1;
}

}  // namespace

Workers::Workers(std::vector<uint64_t> needs, uint64_t memory)
    : needs_(std::move(needs)), memory_(memory), done_(needs_.size()) {}

void Workers::work_through(const std::function<void(size_t)>& work) {
  std::unique_lock lock(mutex_);
  const auto is_over = [&] { return failure_ || next_ == needs_.size(); };
  while (true) {
    changed_.wait(lock, [&] { return is_over() || used_ == 0 || used_ + needs_[next_] <= memory_; });
    if (is_over()) return;
    const size_t item = next_++;
    used_ += needs_[item];
    lock.unlock();
    std::exception_ptr failure;
    try {
      work(item);
    } catch (...) {
      failure = std::current_exception();
    }
    lock.lock();
    if (failure && item < first_failed_) std::tie(first_failed_, failure_) = std::pair(item, failure);
    used_ -= needs_[item];
    done_[item] = true;
    while (first_undone_ < done_.size() && done_[first_undone_]) ++first_undone_;
    changed_.notify_all();
  }
}

void Workers::run(const std::function<void(size_t)>& work) {
  constexpr size_t kMostThreads = 16;
  {
    std::vector<std::jthread> threads;
    try {
      while (threads.size() + 1 < std::min({usable_cores(), kMostThreads, needs_.size()}))
        threads.emplace_back([&] { work_through(work); });
    } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch): fewer threads do the same work
    }
    work_through(work);
  }
  if (failure_) std::rethrow_exception(failure_);
}

void Workers::wait_for_earlier(size_t item) {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return first_undone_ >= item; });
}

}  // namespace ctrace
