#include "injection/exit_gate.h"

#include <atomic>
#include <chrono>
#include <cstdlib>
#include <thread>

#include "injection/recorder.h"

namespace ctrace::injection {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

std::atomic<std::thread::id> exiting;
std::atomic<Clock::time_point> opens = Clock::time_point::max();

}  // namespace

// This runs between our handler and CUPTI's.
void prepare_exit_gate() {
  if (std::atexit([] { opens = Clock::now() + 1s; }) != 0) opens = Clock::now();
}

void close_exit_gate() {
  exiting = std::this_thread::get_id();
  leave_call();
  for (const auto deadline = Clock::now() + 200ms; any_call_is_under_way() && Clock::now() < deadline;)
    std::this_thread::sleep_for(200us);
}

bool is_exit_gate_closed() {
  const std::thread::id closer = exiting.load(std::memory_order_relaxed);
  return closer != std::thread::id() && closer != std::this_thread::get_id();
}

void pass_exit_gate() {
  if (!is_exit_gate_closed()) [[likely]]
    return;
  while (Clock::now() < opens.load()) std::this_thread::sleep_for(10ms);
}

}  // namespace ctrace::injection
