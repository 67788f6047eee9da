#include "tests/gpu/traced.h"

#include <cstdlib>
#include <map>
#include <ranges>

namespace ctrace::test {
namespace {

// torch.compile's workers initialise CUDA too, later.
Process main_process(const fs::path& recording) { return std::move(load(recording).processes.front()); }

Traced trace_into(const fs::path& name, std::vector<std::string> arguments) {
  fs::create_directories(name.parent_path());
  arguments.insert(arguments.begin(), {"run", "-f", "-o", name});
  const Outcome outcome = run_command(arguments, name.parent_path());
  if (outcome.status > 0 || !fs::exists(name.string() + ".json"))
    throw std::runtime_error(
        "tracing failed:\n" +
        outcome.out.substr(outcome.out.size() - std::min<size_t>(outcome.out.size(), 300)) + outcome.err);
  write_file(name.string() + ".out", outcome.out);
  return {.process = main_process(name), .out = outcome.out};
}

}  // namespace

bool wants_gpu() { return std::getenv("CTRACE_TEST_GPU") != nullptr; }

void Recorded::SetUp() {
  if (!wants_gpu()) return;
  static const Outcome doctor = run_command({"doctor"});
  if (doctor.status != 0 || !fs::exists(kExample))
    GTEST_SKIP() << "needs a GPU, and a build with nvcc\n" << doctor.out;
}

void OnGpu::SetUp() {
  if (!wants_gpu()) GTEST_SKIP() << "needs CTRACE_TEST_GPU=1";
  Recorded::SetUp();
}

uint64_t Traced::fact(const std::string& name) const {
  const std::vector<std::string> lines = lines_of(out);
  for (const std::string& line : std::views::reverse(lines)) {
    if (line.starts_with(name + " ")) return std::stoull(line.substr(name.size() + 1), nullptr, 0);
  }
  throw std::runtime_error("the program did not print " + name + ":\n" + out);
}

Traced trace_now(const std::vector<std::string>& arguments) {
  const TemporaryFolder folder;
  return trace_into(folder / "run", arguments);
}

const Traced& recorded(const std::string& name, const std::vector<std::string>& arguments) {
  static std::map<std::string, Traced> runs;
  if (const auto known = runs.find(name); known != runs.end()) return known->second;
  if (!wants_gpu())
    return runs[name] = {.process = main_process(fixture(name)),
                         .out = read_file(fixture(name).replace_extension(".out"))};
  const char* keep = std::getenv("CTRACE_TEST_KEEP");
  return runs[name] = keep != nullptr ? trace_into(fs::path(keep) / name, arguments) : trace_now(arguments);
}

std::vector<std::string> scene(const std::string& name, std::vector<std::string> options) {
  options.insert(options.end(), {kBuildFolder / "tests/gpu/scenes", name});
  return options;
}

std::vector<std::string> python(const std::string& script, const std::vector<std::string>& arguments) {
  std::vector<std::string> command = {"python3", kSourceFolder / script};
  command.insert(command.end(), arguments.begin(), arguments.end());
  return command;
}

}  // namespace ctrace::test
