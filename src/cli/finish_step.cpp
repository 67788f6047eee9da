// A script may run hundreds of programs, one after another. If each exported the whole folder, the time would
// grow with the square of their number. So the later ones finish only their own files, and one process waits
// in the background to export when the script has ended.
#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <thread>

#include "cli/commands.h"
#include "cli/console.h"
#include "cli/run_files.h"
#include "model/trace.h"
#include "options/output_name.h"
#include "options/process_tree.h"
#include "recording/folder.h"
#include "recording/reader.h"

namespace ctrace::cli {
namespace {

namespace fs = std::filesystem;

// Returns true in the new process, once the script has ended; false in this one.
bool await_in_background(const FinishStepRequest& request) {
  // A waiter unlocks before it exports, so one that holds the lock will see our files.
  const File lock(request.folder / kWaiterFile, O_RDWR | O_CREAT);
  if (flock(lock.descriptor(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) return false;
  const std::string script = unique_name_of(request.script);
  if (fork() != 0) return false;
  // The script may be reading our standard error, and waiting for its end.
  dup2(File("/dev/null", O_WRONLY).descriptor(), STDERR_FILENO);
  while (!script.empty() && unique_name_of(request.script) == script && fs::exists(lock.path()))
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
  return true;
}

}  // namespace

int finish_step(const FinishStepRequest& request) {
  constexpr size_t kFewFiles = 8;
  const FinishRequest whole{.recording = request.folder, .export_format = request.export_format};
  std::vector<fs::path> fresh = recording_files({&request.folder, 1});
  const size_t finished =
      std::erase_if(fresh, [](const fs::path& file) { return Reader(file).header().is_finished(); });
  if (finished < kFewFiles || finished <= fresh.size()) return finish(whole);

  for (const fs::path& file : fresh) finish({.recording = file});
  if (request.export_format == "none") return 0;
  // The existing export lacks the later programs.
  if (request.export_format != "parquet")
    fs::remove(trace_beside(request.folder, "." + request.export_format));
  if (await_in_background(request)) return finish(whole);
  say("the trace will be written when process " + std::to_string(request.script) +
      " exits; to write it sooner, or if background processes are killed at that point, run `cupti-trace "
      "finish --export=" +
      request.export_format + " " + shell_word(request.folder) + "`");
  return 0;
}

}  // namespace ctrace::cli
