#include "options/process_tree.h"

#include <algorithm>
#include <cstdio>

#include "options/output_name.h"

namespace ctrace {
namespace {

std::string read_proc(pid_t pid, const char* name) {
  constexpr size_t kLongest = 256U << 10U;
  const std::string path = "/proc/" + std::to_string(pid) + "/" + name;
  std::string text(kLongest, '\0');
  std::FILE* file = std::fopen(path.c_str(), "re");
  if (file == nullptr) return "";
  text.resize(std::fread(text.data(), 1, text.size(), file));
  (void)std::fclose(file);
  return text;
}

std::vector<std::string> split(std::string_view text, char separator) {
  std::vector<std::string> parts;
  while (!text.empty()) {
    parts.emplace_back(text.substr(0, text.find(separator)));
    text.remove_prefix(std::min(text.size(), parts.back().size() + 1));
  }
  return parts;
}

}  // namespace

ProcessStatus status_of(pid_t pid) {
  const std::string line = read_proc(pid, "stat");
  const std::vector<std::string> fields = split(line.substr(line.rfind(')') + 1), ' ');
  constexpr size_t kStartTime = 20;
  if (fields.size() <= kStartTime || fields[1] == "Z") return {};
  return {.parent = std::stoi(fields[2]), .group = std::stoi(fields[3]), .started = fields[kStartTime]};
}

std::vector<std::string> command_line_of(pid_t pid) { return split(read_proc(pid, "cmdline"), '\0'); }

bool was_started_with(pid_t pid, std::string_view text) {
  return read_proc(pid, "environ").find(text) != std::string::npos;
}

std::string unique_name_of(pid_t pid) {
  const std::string started = status_of(pid).started;
  return started.empty() ? "" : host_name() + "-" + std::to_string(pid) + "-" + started;
}

}  // namespace ctrace
