#include "cli/parquet.h"

#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/commands.h"

namespace ctrace::cli {

namespace fs = std::filesystem;

void export_parquet(const Recordings& recordings, const fs::path& folder,
                    const std::vector<std::string>& options) {
  // The wheel puts this program beside its environment's Python.
  const fs::path self = fs::read_symlink("/proc/self/exe");
  const fs::path beside = self.parent_path() / "python3";
  std::vector<std::string> words = {fs::exists(beside) ? beside.string() : "python3", "-m",
                                    "cupti_trace.parquet", "--command=" + self.string(),
                                    "--output=" + folder.string()};
  words.insert(words.end(), options.begin(), options.end());
  words.emplace_back("--");
  for (const Survey& survey : recordings.surveys()) words.push_back(survey.identity.file);
  std::vector<char*> arguments(words.size() + 1);
  std::ranges::transform(words, arguments.begin(), [](std::string& word) { return word.data(); });

  pid_t python = 0;
  int status = -1;
  if (posix_spawnp(&python, arguments[0], nullptr, nullptr, arguments.data(), environ) == 0)
    waitpid(python, &status, 0);
  if (status == 0) return;
  const bool has_said_why = WIFEXITED(status) && WEXITSTATUS(status) == kBadInput;
  throw std::runtime_error("cannot write " + folder.string() +
                           (has_said_why
                                ? ""
                                : ": Parquet export needs the Python package, which " + words.front() +
                                      " could not run; pip install 'cupti-trace[parquet]'"));
}

}  // namespace ctrace::cli
