#include "injection/host/locks.h"

#include <bit>
#include <cstdio>
#include <cstdlib>

namespace ctrace::injection {
namespace {

thread_local uint32_t held = 0;  // a bit for each position

}  // namespace

void note_acquisition(Lock lock) {
  const auto position = static_cast<unsigned>(lock);
  if (held >> position != 0) {
    (void)std::fprintf(stderr, "cupti-trace: lock %u is taken under lock %d, against the order in locks.h\n",
                       position, 31 - std::countl_zero(held));
    std::abort();
  }
  held |= 1U << position;
}

void note_release(Lock lock) { held &= ~(1U << static_cast<unsigned>(lock)); }

}  // namespace ctrace::injection
