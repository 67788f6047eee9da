// The subcommands, one file each. Each returns its exit status, and throws for bad input.
#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "loading/recordings.h"
#include "recording/file.h"

namespace ctrace::cli {

inline constexpr int kDetected = 1;
inline constexpr int kBadInput = 2;

struct RunRequest {
  std::map<std::string, std::string> variables;  // the recording options that were given as flags
  bool force = false;
  bool vulkan = false;
  std::vector<std::string> user_code;
  std::vector<std::string> command;
};
int run(const RunRequest& request);

struct ExportRequest {
  std::vector<std::filesystem::path> recordings;
  std::filesystem::path output;
  std::string graph;
  bool unfolded = false;
  std::string from;
  std::string to;
  std::optional<uint64_t> most_slices;
  std::string step;
  std::vector<std::string> user_code;
  uint64_t memory = kUsualMemory;
};
int export_recordings(const ExportRequest& request);

struct CheckRequest {
  std::vector<std::filesystem::path> recordings;
  std::string format = "text";
  std::string fail_on = "error";
  std::vector<std::string> ignore;
  std::vector<std::string> user_code;
  uint64_t memory = kUsualMemory;
};
int check(const CheckRequest& request);

struct ReportRequest {
  std::vector<std::filesystem::path> recordings;
  std::string report = "summary";
  std::string format = "text";
  std::string graph;
  std::string sort;
  std::optional<size_t> top;
  std::string by;
  bool setup = false;
  std::string step;
  std::vector<std::string> user_code;
  uint64_t memory = kUsualMemory;
};
int report(const ReportRequest& request);

struct AdviseRequest {
  std::vector<std::filesystem::path> recordings;
  std::string format = "text";
  std::string step;
  size_t top = 5;
  std::vector<std::string> user_code;
};
int advise(const AdviseRequest& request);

struct DiffRequest {
  std::vector<std::filesystem::path> recordings;
  std::vector<std::filesystem::path> before;  // with `after`, instead of those
  std::vector<std::filesystem::path> after;
  std::vector<std::string> graphs;
  std::string step;
  std::string format = "text";
  std::string fail_on = "any";
  std::string threshold = "5%";
  size_t top = 20;
  std::vector<std::string> user_code;
};
int diff(const DiffRequest& request);

struct FinishRequest {
  std::filesystem::path recording;
  std::string export_format = "none";
  std::vector<std::string> user_code{};
  uint32_t pid = 0;  // of the program, if a signal ended it
  int signal = 0;
  const File* wrappers = nullptr;  // in a job, our share in kWrappersFile: only the last rank exports
  uint64_t memory = kUsualMemory;
};
int finish(const FinishRequest& request);

// Run by the injected library at exit, when the parent process (a script) may start further programs.
struct FinishStepRequest {
  std::filesystem::path folder;
  std::string export_format;
  int script = 0;  // the id of that process
};
int finish_step(const FinishStepRequest& request);

struct OpenRequest {
  std::filesystem::path trace;
  std::optional<uint16_t> port;
};
int open_in_perfetto(const OpenRequest& request);

struct CtlRequest {
  std::filesystem::path recording;
  std::string action;
  std::string time;
};
int ctl(const CtlRequest& request);

int dump(const std::filesystem::path& recording);
int doctor();

}  // namespace ctrace::cli
