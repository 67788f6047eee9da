// Our work when the process exits, however many threads call exit() at once.
#pragma once

#include <functional>

namespace ctrace::injection {

// Has `body` run once at exit, before all handlers that were registered earlier. Other threads that call
// exit() meanwhile wait until a second after it has finished. It is not run in a forked child, or if the
// program exits from inside our code. Returns false if it cannot be registered.
[[nodiscard]] bool run_at_exit(std::function<void()> body);

}  // namespace ctrace::injection
