// The recording's periodic maintenance, which an engine's own thread does between collections.
#pragma once

#include <chrono>
#include <string>

#include "injection/output/output.h"

namespace ctrace::injection {

class Maintenance {
 public:
  static constexpr std::chrono::milliseconds kPeriod{100};

  explicit Maintenance(Output& output) : output_(output) {}

  // Sets up the windows, and takes over the control requests that were made before this process began.
  void start();
  // Call once a period.
  void run();
  // And once at exit.
  void end();

 private:
  void take_requests(bool are_old);
  void note_title();

  Output& output_;
  uint64_t requests_read_ = 0;
  uint64_t rounds_ = 0;
  std::string title_;
};

}  // namespace ctrace::injection
