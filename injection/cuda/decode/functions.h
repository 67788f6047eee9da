// A kernel's name and the layout of its parameters, which only the driver knows.
#pragma once

#include <memory>
#include <unordered_map>

#include "injection/cuda/decode/arguments.h"
#include "injection/cuda/driver.h"
#include "injection/output/recorder.h"

namespace ctrace::injection {

class Functions {
 public:
  Functions(const Driver& driver, Recorder& recorder) : driver_(driver), recorder_(recorder) {}

  // `handle` is a CUfunction or a CUkernel that the driver has just accepted. Null if it cannot be asked.
  std::shared_ptr<const Function> find(CUfunction handle);

  // Handles are reused after code is unloaded, and a stale layout would make us read past an argument.
  void forget_all();
  [[nodiscard]] uint64_t times_forgotten() const { return forgotten_; }

 private:
  const Driver& driver_;
  Recorder& recorder_;
  std::atomic<uint64_t> forgotten_ = 0;
  Mutex<Lock::kLeaf> mutex_;  // not held while the driver is asked
  std::unordered_map<CUfunction, std::shared_ptr<const Function>> known_;
};

}  // namespace ctrace::injection
