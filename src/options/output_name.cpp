#include "options/output_name.h"

#include <unistd.h>

#include <array>
#include <climits>
#include <cstdlib>
#include <filesystem>
#include <stdexcept>

namespace ctrace {
namespace {

// `rest` follows "%q", and is advanced past the closing brace.
std::string take_variable(std::string_view& rest) {
  const size_t close = rest.find('}');
  if (!rest.starts_with('{') || close == std::string_view::npos)
    throw std::invalid_argument("expected %q{VARIABLE}");
  const std::string variable(rest.substr(1, close - 1));
  rest.remove_prefix(close + 1);
  const char* value = std::getenv(variable.c_str());
  if (value == nullptr) throw std::invalid_argument("the variable " + variable + " is not set");
  return value;
}

}  // namespace

std::string expand_output_name(std::string_view pattern, pid_t pid) {
  std::string name;
  for (size_t percent = 0; (percent = pattern.find('%')) != std::string_view::npos;) {
    name += pattern.substr(0, percent);
    const std::string_view code = pattern.substr(percent, 2);
    pattern.remove_prefix(percent + code.size());
    if (code == "%p") {
      name += std::to_string(pid);
    } else if (code == "%h") {
      name += host_name();
    } else if (code == "%q") {
      name += take_variable(pattern);
    } else if (code == "%%") {
      name += '%';
    } else {
      throw std::invalid_argument("expected %p, %h or %q{VARIABLE}; write %% for a percent sign");
    }
  }
  name += pattern;
  for (const std::string_view ending : {".json", ".json.gz", ".ctrace", ".ctrace/"}) {
    if (name.ends_with(ending)) name.resize(name.size() - ending.size());
  }
  const std::filesystem::path last = std::filesystem::path(name).filename();
  if (last.empty() || last == "." || last == "..") {
    throw std::invalid_argument("expected a name, not a folder; for example out/trace");
  }
  return name;
}

std::string literal_pattern(std::string_view name) {
  std::string pattern;
  for (const char c : name) pattern.append(c == '%' ? 2 : 1, c);
  return pattern + ".ctrace";
}

std::string first_numbered_name(const std::string& stem,
                                const std::function<bool(const std::string&)>& claim) {
  for (unsigned number = 1;; ++number) {
    if (std::string name = stem + "-" + std::to_string(number); claim(name)) return name;
  }
}

std::string program_name(std::span<const std::string> command) {
  namespace fs = std::filesystem;
  const std::string program = command.empty() ? "" : fs::path(command.front()).filename().string();
  if (program.starts_with("python")) {
    for (size_t i = 1; i < command.size() && command[i] != "-c"; ++i) {
      if (command[i - 1] == "-m") return command[i];
      if (command[i].ends_with(".py")) return fs::path(command[i]).stem();
    }
  }
  if (program.ends_with(".py")) return fs::path(program).stem();
  return program.empty() ? "trace" : program;
}

std::string host_name() {
  std::array<char, HOST_NAME_MAX + 1> name{};
  return gethostname(name.data(), name.size() - 1) == 0 ? name.data() : "localhost";
}

std::string shell_word(const std::string& text) {
  if (text.find_first_of(" !\"#$&'()*;<>?[\\]`{|}~") == std::string::npos) return text;
  std::string quoted = "'";
  for (const char c : text) quoted += c == '\'' ? R"('\'')" : std::string(1, c);
  return quoted + "'";
}

}  // namespace ctrace
