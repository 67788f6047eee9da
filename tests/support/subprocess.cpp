#include "tests/support/subprocess.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <csignal>
#include <fstream>
#include <sstream>
#include <thread>
#include <utility>

namespace ctrace::test {
namespace {

[[noreturn]] void become(Invocation invocation, const fs::path& streams) {
  setpgid(0, 0);
  const rlimit no_core{};
  setrlimit(RLIMIT_CORE, &no_core);
  for (const int signal : {SIGINT, SIGQUIT, SIGHUP, SIGPIPE}) (void)std::signal(signal, SIG_DFL);
  dup2(open((streams / "in").c_str(), O_RDONLY | O_CLOEXEC), STDIN_FILENO);
  dup2(open((streams / "out").c_str(), O_WRONLY | O_APPEND | O_CLOEXEC), STDOUT_FILENO);
  dup2(open((streams / "err").c_str(), O_WRONLY | O_APPEND | O_CLOEXEC), STDERR_FILENO);
  for (std::string& variable : invocation.variables) putenv(variable.data());
  std::vector<char*> argv;
  argv.reserve(invocation.words.size() + 1);
  for (std::string& word : invocation.words) argv.push_back(word.data());
  argv.push_back(nullptr);
  if (invocation.folder.empty() || chdir(invocation.folder.c_str()) == 0) execvp(argv[0], argv.data());
  perror(argv[0]);
  _exit(125);
}

}  // namespace

TemporaryFolder::TemporaryFolder() {
  std::string name = fs::temp_directory_path() / "cupti-trace-test-XXXXXX";
  if (mkdtemp(name.data()) == nullptr) throw std::runtime_error("cannot create " + name);
  path_ = name;
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

std::string read_file(const fs::path& path) {
  const std::ifstream file(path, std::ios::binary);
  if (!file) throw std::runtime_error("cannot open " + path.string());
  std::ostringstream text;
  text << file.rdbuf();
  return text.str();
}

void write_file(const fs::path& path, std::string_view bytes) {
  if (!(std::ofstream(path, std::ios::binary) << bytes << std::flush))
    throw std::runtime_error("cannot write " + path.string());
}

std::vector<std::string> lines_of(const std::string& text) {
  std::vector<std::string> lines;
  std::istringstream stream(text);
  for (std::string line; std::getline(stream, line);) lines.push_back(line);
  return lines;
}

Subprocess::Subprocess(const Invocation& invocation) {
  write_file(streams_ / "in", invocation.input);
  write_file(streams_ / "out", "");
  write_file(streams_ / "err", "");
  pid_ = fork();
  if (pid_ < 0) throw std::runtime_error("cannot fork");
  if (pid_ == 0) become(invocation, streams_.path());
  setpgid(pid_, pid_);
}

Subprocess::~Subprocess() {
  if (pid_ == 0) return;
  kill(-pid_, SIGKILL);
  waitpid(pid_, nullptr, 0);
}

void Subprocess::await_output(const std::string& text) const {
  using namespace std::chrono_literals;
  const auto deadline = std::chrono::steady_clock::now() + 120s;
  while (read_file(streams_ / "out").find(text) == std::string::npos) {
    if (std::chrono::steady_clock::now() > deadline)
      throw std::runtime_error("never printed " + text + ": " + read_file(streams_ / "err"));
    std::this_thread::sleep_for(2ms);
  }
}

Outcome Subprocess::wait() {
  int status = 0;
  rusage usage{};
  wait4(std::exchange(pid_, 0), &status, 0, &usage);
  return {.status = WIFEXITED(status) ? WEXITSTATUS(status) : -1,
          .signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0,
          .out = read_file(streams_ / "out"),
          .err = read_file(streams_ / "err"),
          .peak_bytes = static_cast<uint64_t>(usage.ru_maxrss) * 1024};
}

Outcome run(const Invocation& invocation) { return Subprocess(invocation).wait(); }

std::vector<std::string> with_small_disk(std::vector<std::string> words) {
  words.insert(
      words.begin(),
      {"unshare", "--map-root-user", "--mount", "sh", "-c",
       R"(mkdir disk && mount -t tmpfs -o size=512k none disk && { "$@"; status=$?; cp -r disk/. .; exit $status; })",
       "sh"});
  return words;
}

bool can_mount_small_disk() {
  const TemporaryFolder folder;
  return run({.words = with_small_disk({"true"}), .folder = folder.path()}).status == 0;
}

Outcome run_command(std::vector<std::string> arguments, const fs::path& folder,
                    std::vector<std::string> variables) {
  arguments.insert(arguments.begin(), kCommand);
  return run({.words = std::move(arguments), .folder = folder, .variables = std::move(variables)});
}

}  // namespace ctrace::test
