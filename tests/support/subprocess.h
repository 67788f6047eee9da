// Runs programs for tests, in folders that clean up after themselves.
#pragma once

#include <sys/types.h>

#include <filesystem>
#include <string>
#include <vector>

namespace ctrace::test {

namespace fs = std::filesystem;

inline const fs::path kSourceFolder = CTRACE_SOURCE_FOLDER;
inline const fs::path kBuildFolder = CTRACE_BUILD_FOLDER;
inline const fs::path kCommand = kBuildFolder / "bin/cupti-trace";
inline const fs::path kLibrary = kBuildFolder / "lib/libcupti_trace.so";

class TemporaryFolder {
 public:
  TemporaryFolder();
  ~TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;

  [[nodiscard]] const fs::path& path() const { return path_; }
  fs::path operator/(const fs::path& name) const { return path_ / name; }

 private:
  fs::path path_;
};

std::string read_file(const fs::path& path);
void write_file(const fs::path& path, std::string_view bytes);
std::vector<std::string> lines_of(const std::string& text);

struct Invocation {
  std::vector<std::string> words;
  fs::path folder{};
  std::vector<std::string> variables{};  // NAME=VALUE, added to ours
  std::string input{};
};

struct Outcome {
  int status = -1;  // the exit status, or -1
  int signal = 0;   // that killed it
  std::string out;
  std::string err;
  uint64_t peak_bytes = 0;  // resident
};

// In a process group of its own, which is killed if the test gives up on it.
class Subprocess {
 public:
  explicit Subprocess(const Invocation& invocation);
  ~Subprocess();
  Subprocess(const Subprocess&) = delete;
  Subprocess& operator=(const Subprocess&) = delete;

  [[nodiscard]] pid_t pid() const { return pid_; }
  // Returns once standard output holds the text; throws if it never does.
  void await_output(const std::string& text) const;
  Outcome wait();

 private:
  TemporaryFolder streams_;
  pid_t pid_ = 0;
};

Outcome run(const Invocation& invocation);
// The command, with 512 KiB mounted on ./disk for it alone. What it leaves there is then copied to `.`.
std::vector<std::string> with_small_disk(std::vector<std::string> words);
bool can_mount_small_disk();

// Runs the cupti-trace that was just built.
Outcome run_command(std::vector<std::string> arguments, const fs::path& folder = {},
                    std::vector<std::string> variables = {});

}  // namespace ctrace::test
