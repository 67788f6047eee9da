#include "injection/host/log.h"

#include <spdlog/logger.h>
#include <spdlog/sinks/base_sink.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>

#include "injection/host/locks.h"

namespace ctrace::injection {
namespace {

// Bypasses stdio, whose lock and buffer are the program's.
class StandardErrorSink final : public spdlog::sinks::base_sink<Mutex<Lock::kLeaf>> {
 protected:
  void sink_it_(const spdlog::details::log_msg& message) override {
    spdlog::memory_buf_t line;
    formatter_->format(message, line);
    sigset_t raised_by_writing;
    sigset_t previous;
    sigemptyset(&raised_by_writing);
    sigaddset(&raised_by_writing, SIGPIPE);
    sigaddset(&raised_by_writing, SIGXFSZ);
    pthread_sigmask(SIG_BLOCK, &raised_by_writing, &previous);
    if (write(STDERR_FILENO, line.data(), line.size()) < 0 && (errno == EPIPE || errno == EFBIG)) {
      const timespec no_wait{};
      sigtimedwait(&raised_by_writing, nullptr, &no_wait);
    }
    pthread_sigmask(SIG_SETMASK, &previous, nullptr);
  }

  void flush_() override {}
};

// Never registered: the registry may be the program's.
spdlog::logger* make_logger() {
  auto* logger = new spdlog::logger("cupti-trace", std::make_shared<StandardErrorSink>());
  logger->set_pattern("%n[%P]: %v");
  return logger;
}

}  // namespace

void log_line(std::string_view text) noexcept {
  try {
    static spdlog::logger* const logger = make_logger();
    logger->log(spdlog::level::warn, spdlog::string_view_t(text.data(), text.size()));
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): there is nowhere left to say so
  }
}

}  // namespace ctrace::injection
