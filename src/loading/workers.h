// Threads that work through a list in order, within a limit on the memory that they use together.
#pragma once

#include <condition_variable>
#include <exception>
#include <functional>
#include <mutex>
#include <vector>

namespace ctrace {

class Workers {
 public:
  // Item `i` takes `needs[i]` bytes. One that takes more than `memory` is worked on alone.
  Workers(std::vector<uint64_t> needs, uint64_t memory);

  // Starts no more items once one has thrown, and then rethrows the earliest item's exception.
  void run(const std::function<void(size_t item)>& work);
  // For `work`: returns once all earlier items are done.
  void wait_for_earlier(size_t item);

 private:
  void work_through(const std::function<void(size_t item)>& work);

  const std::vector<uint64_t> needs_;
  const uint64_t memory_;
  std::mutex mutex_;
  std::condition_variable changed_;
  size_t next_ = 0;
  uint64_t used_ = 0;
  std::vector<bool> done_;
  size_t first_undone_ = 0;
  size_t first_failed_ = SIZE_MAX;
  std::exception_ptr failure_;
};

}  // namespace ctrace
