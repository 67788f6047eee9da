// Prints a line for each signal that it gets, until SIGTERM.
#include <csignal>
#include <cstdio>
#include <initializer_list>

int main() {
  sigset_t awaited;
  sigemptyset(&awaited);
  for (const int signal : {SIGRTMIN, SIGRTMIN + 1, SIGTERM}) sigaddset(&awaited, signal);
  sigprocmask(SIG_BLOCK, &awaited, nullptr);
  (void)std::setvbuf(stdout, nullptr, _IOLBF, 0);
  std::puts("ready");
  for (int signal = 0; (signal = sigwaitinfo(&awaited, nullptr)) != SIGTERM;) {
    if (signal > 0) std::puts(signal == SIGRTMIN ? "first" : "second");
  }
  std::puts("terminated");
}
