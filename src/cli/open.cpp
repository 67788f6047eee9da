#include <fmt/format.h>
#include <spawn.h>
#include <unistd.h>

#include <array>
#include <cstdlib>

#include "cli/commands.h"
#include "cli/console.h"
#include "cli/one_time_server.h"
#include "cli/run_files.h"
#include "model/trace.h"
#include "options/output_name.h"
#include "recording/folder.h"

namespace ctrace::cli {
namespace {

namespace fs = std::filesystem;

constexpr uint16_t kPerfettoPort = 9001;  // the only local port that the Perfetto UI may fetch from
constexpr std::array<std::string_view, 3> kEndings = {".json", ".json.gz", ".pftrace"};

// The file itself, or the trace beside a recording.
fs::path trace_for(const fs::path& argument) {
  for (const std::string_view ending : kEndings) {
    if (has_ending(argument.native(), ending) && !fs::is_directory(argument)) return argument;
  }
  const fs::path recording = resolve_recording(argument);
  for (const std::string_view ending : kEndings) {
    if (fs::path trace = trace_beside(recording, ending); fs::exists(trace)) return trace;
  }
  throw std::runtime_error(
      fmt::format("{0} is not a timeline, and there is no timeline next to it; create one with `cupti-trace "
                  "export {1} -o {2}`",
                  argument.string(), shell_word(argument), shell_word(trace_beside(recording, ".json"))));
}

bool start_browser(std::string address) {
  const char* chosen = std::getenv("BROWSER");
  if (chosen == nullptr && std::getenv("DISPLAY") == nullptr && std::getenv("WAYLAND_DISPLAY") == nullptr)
    return false;
  std::string program = chosen == nullptr ? "xdg-open" : chosen;
  const std::array<char*, 3> argv = {program.data(), address.data(), nullptr};
  pid_t ignored = 0;
  return posix_spawnp(&ignored, argv[0], nullptr, nullptr, argv.data(), environ) == 0;
}

}  // namespace

int open_in_perfetto(const OpenRequest& request) {
  const fs::path trace = trace_for(request.trace);
  const OneTimeServer server(trace, request.port.value_or(kPerfettoPort));
  const std::string address =
      fmt::format("{}/#!/?url=http://127.0.0.1:{}{}", kPerfettoOrigin, kPerfettoPort, server.path());
  if (std::getenv("SSH_CONNECTION") != nullptr || server.port() != kPerfettoPort) {
    say(fmt::format("on the machine with your browser, run `ssh -N -L {}:127.0.0.1:{} {}`, and open this:",
                    kPerfettoPort, server.port(), host_name()));
  } else {
    say(start_browser(address) ? "opening this in your browser:" : "open this in a browser on this machine:");
  }
  print(address + "\n");
  flush_output();
  say("waiting for the browser to fetch " + trace.string() + "; you can also copy that file and drop it on " +
      std::string(kPerfettoOrigin));
  server.serve();
  return 0;
}

}  // namespace ctrace::cli
