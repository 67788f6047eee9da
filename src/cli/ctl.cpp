#include <fmt/format.h>

#include <algorithm>
#include <thread>

#include "analysis/units.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "model/trace.h"
#include "options/values.h"
#include "recording/control.h"
#include "recording/folder.h"
#include "recording/reader.h"

namespace ctrace::cli {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

ControlRequest parse_control_request(const CtlRequest& request) {
  if (request.action != "nodes") {
    if (!request.time.empty())
      throw std::runtime_error(request.action + " does not accept a duration; only `nodes` does");
    return {.kind = request.action == "start" ? ControlRequest::Kind::kStart : ControlRequest::Kind::kStop};
  }
  if (request.time.empty()) throw std::runtime_error("`nodes` needs a duration, such as 2s");
  try {
    const Nanoseconds duration = parse_time(request.time).count();
    if (duration == 0) throw std::invalid_argument("expected a time above 0");
    return {.kind = ControlRequest::Kind::kTimeNodes, .duration = duration};
  } catch (const std::invalid_argument& error) {
    throw std::runtime_error(fmt::format("nodes {}: {}", request.time, error.what()));
  }
}

bool is_finished(const fs::path& file) {
  return fs::file_size(file) != 0 && Reader(file).header().is_finished();
}

// Returns the files whose processes have not answered, and have not ended either.
std::vector<fs::path> await_answers(std::vector<fs::path> files, uint64_t position) {
  for (const auto deadline = std::chrono::steady_clock::now() + 5s;
       !files.empty() && std::chrono::steady_clock::now() < deadline; std::this_thread::sleep_for(20ms)) {
    std::erase_if(files, [&](const fs::path& file) {
      return !is_being_written(file) ||
             (fs::file_size(file) != 0 &&
              Reader(file).live_state().value_or(LiveState()).requests_read >= position);
    });
  }
  return files;
}

}  // namespace

int ctl(const CtlRequest& request) {
  const ControlRequest control = parse_control_request(request);
  const fs::path folder = resolve_recording(request.recording);
  if (!fs::exists(folder / kRunFile))
    throw std::runtime_error(folder.string() + " is not the folder of a recording; pass a .ctrace folder");
  const std::vector<fs::path> files = files_in(folder);
  std::vector<fs::path> running;
  std::ranges::copy_if(files, std::back_inserter(running), is_being_written);
  const bool is_over = !files.empty() && std::ranges::all_of(files, is_finished);
  if (running.empty() && (is_over || control.kind == ControlRequest::Kind::kTimeNodes))
    throw std::runtime_error("no running process is recording to " + folder.string());

  const std::vector<fs::path> silent = await_answers(running, append_request(folder, control));
  if (!silent.empty()) {
    throw std::runtime_error(fmt::format(
        "{} of {} did not answer, including the one that writes {}; it may be suspended, or no longer "
        "traced. The request remains in effect",
        silent.size(), count_text(running.size(), "process", "processes"), silent.front().string()));
  }
  say(running.empty() ? "no process is recording now; the request will apply to processes that start later"
                      : fmt::format("{}: done in {}", request.action,
                                    count_text(running.size(), "process", "processes")));
  return 0;
}

}  // namespace ctrace::cli
