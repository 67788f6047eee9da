#include "cli/console.h"

#include <unistd.h>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <system_error>

#include "recording/file.h"
#include "report/text.h"

namespace ctrace::cli {

void say(std::string_view line) { say_verbatim("cupti-trace: " + printable(line) + "\n"); }

void say_error(const std::exception& error) {
  const auto* system = dynamic_cast<const std::system_error*>(&error);
  const bool too_large = system != nullptr && system->code() == std::errc::file_too_large;
  say(std::string(error.what()) + (too_large ? "; raise the limit that `ulimit -f` shows" : ""));
}

void say_verbatim(std::string_view text) { (void)std::fwrite(text.data(), 1, text.size(), stderr); }

void print(std::string_view text) {
  if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size())
    throw_file_error("write", "standard output", errno);
}

void flush_output() {
  if (std::fflush(stdout) != 0) throw_file_error("write", "standard output", errno);
}

bool is_terminal(int descriptor) {
  const char* terminal = std::getenv("TERM");
  return isatty(descriptor) != 0 && (terminal == nullptr || std::string_view(terminal) != "dumb");
}

bool wants_colour(int descriptor) {
  const char* refusal = std::getenv("NO_COLOR");
  return is_terminal(descriptor) && (refusal == nullptr || *refusal == '\0');
}

}  // namespace ctrace::cli
