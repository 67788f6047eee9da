#include "injection/output/maintenance.h"

#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <utility>

#include "recording/control.h"
#include "recording/folder.h"
#include "recording/process_records.h"

namespace ctrace::injection {
namespace {

// In a large job, every process asks a shared file system.
constexpr int kRoundsBetweenRequests = 5;
constexpr int kRoundsBetweenAnchors = 10;  // the last one tells how long a killed process had hung

// The same for all processes of a run, however late they start CUDA.
Nanoseconds when_the_run_began(const std::filesystem::path& folder, const Clock& clock) {
  struct stat status{};
  if (stat((folder / kRunFile).c_str(), &status) != 0) return clock.now();
  const auto made = (status.st_mtim.tv_sec * 1'000'000'000) + status.st_mtim.tv_nsec;
  return std::min(clock.now(), made - clock.epoch());
}

// setproctitle writes over the first argument, where it stands.
std::string current_title() {
  constexpr size_t kLongest = 128;
  const char* title = program_invocation_name;
  return title == nullptr ? "" : std::string(title, strnlen(title, kLongest));
}

}  // namespace

void Maintenance::take_requests(bool are_old) {
  const uint64_t before = requests_read_;
  try {
    for (const ControlRequest& request : read_requests(output_.folder(), requests_read_)) {
      if (!are_old || request.kind != ControlRequest::Kind::kTimeNodes) output_.windows.apply(request);
    }
  } catch (const std::system_error&) {
    return;  // `ctl` reports the missing answer
  }
  if (requests_read_ != before) output_.recorder.acknowledge_requests(requests_read_);
}

// A title may hold what the command line did.
void Maintenance::note_title() {
  if (!output_.options.arguments) return;
  const std::string title = current_title();
  if (title != std::exchange(title_, title))
    output_.recorder.write(record::Titled{.time = output_.recorder.now(), .title = title});
}

void Maintenance::start() {
  output_.recorder.write_clock_anchor();
  title_ = current_title();
  output_.windows.start(when_the_run_began(output_.folder(), output_.recorder.clock));
  take_requests(/*are_old=*/true);
}

void Maintenance::run() {
  ++rounds_;
  output_.windows.follow_the_clock();
  output_.histograms.renew_if_due();
  if (rounds_ % kRoundsBetweenRequests == 0) take_requests(/*are_old=*/false);
  if (rounds_ % kRoundsBetweenAnchors == 0) {
    output_.recorder.write_clock_anchor();
    output_.histograms.retire();
    note_title();
    output_.metrics.write(/*is_running=*/true);
  }
}

void Maintenance::end() {
  note_title();
  output_.windows.end();
}

}  // namespace ctrace::injection
