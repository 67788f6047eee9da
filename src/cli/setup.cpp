#include "cli/setup.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cstdio>
#include <sstream>
#include <stdexcept>
#include <system_error>

#include "cli/program.h"
#include "options/options.h"
#include "options/setup_probe.h"
#include "options/values.h"

namespace ctrace::cli {
namespace {

namespace fs = std::filesystem;

fs::path installed(const char* from_bin) {
  return (fs::read_symlink("/proc/self/exe").parent_path() / from_bin).lexically_normal();
}

[[noreturn]] void probe_in_child(const fs::path& library, bool with_gpus, int pipe) {
  constexpr unsigned kSecondsForAStuckDriver = 60;
  alarm(kSecondsForAStuckDriver);
  const SetupSink sink = [](void* descriptor, const char* topic, bool usable, const char* text) {
    dprintf(*static_cast<int*>(descriptor), "%s %d %s%c", topic, usable ? 1 : 0, text, '\0');
  };
  unsetenv(kInjectionVariable);
  void* handle = dlopen(library.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (const auto probe =
          handle == nullptr ? nullptr : reinterpret_cast<SetupProbe>(dlsym(handle, kSetupProbeSymbol))) {
    probe(with_gpus, sink, &pipe);
  } else {
    sink(&pipe, "library", false, dlerror());
  }
  _exit(0);
}

}  // namespace

fs::path injection_library() {
  fs::path library = installed(CTRACE_LIB_FROM_BIN "/libcupti_trace.so");
  if (fs::exists(library)) return library;
  throw std::runtime_error(
      "cannot find " + library.string() +
      "; install the command and the library together (with pip, use --prefix, not --target)");
}

std::string other_injected_tool(const fs::path& library) {
  std::error_code ignored;
  const std::string injected = variable(kInjectionVariable);
  return fs::equivalent(injected, library, ignored) ? "" : injected;
}

// Last among those preloaded, because it passes calls on to the driver itself.
std::vector<std::string> loading_variables(const fs::path& library, const RecordingOptions& options) {
  std::vector<std::string> variables;
  if (options.engine == EngineKind::kCupti)
    variables.push_back(std::string(kInjectionVariable) + "=" + library.string());
  if (options.engine == EngineKind::kCupti && options.locate == 0) return variables;
  const fs::path wrappers = library.parent_path() / kPreloadLibrary;
  if (!fs::exists(wrappers))
    throw std::runtime_error("cannot find " + wrappers.string() +
                             "; install the command and its libraries together");
  if (wrappers.string().find_first_of(": ") != std::string::npos)
    throw std::runtime_error("LD_PRELOAD cannot hold the path " + wrappers.string() +
                             "; install cupti-trace under a path without a space or a colon");
  const std::string others = variable("LD_PRELOAD");
  variables.push_back("LD_PRELOAD=" + others + (others.empty() ? "" : ":") + wrappers.string());
  return variables;
}

void enable_vulkan_layer() {
  const fs::path data = installed(CTRACE_DATA_FROM_BIN);
  const fs::path manifests = data / "vulkan/explicit_layer.d";
  if (!fs::exists(manifests / "VkLayer_cupti_trace.json"))
    throw std::runtime_error("there is no Vulkan layer in " + manifests.string() +
                             "; build cupti-trace where Vulkan's headers are installed");
  if (data.string().find(':') != std::string::npos)
    throw std::runtime_error("Vulkan's loader cannot search " + data.string() +
                             "; install cupti-trace under a path without a colon");
  // VK_LAYER_PATH replaces all other places. VK_ADD_LAYER_PATH is newer than some loaders in use.
  if (const std::string only = variable("VK_LAYER_PATH"); !only.empty()) {
    setenv("VK_LAYER_PATH", (manifests.string() + ":" + only).c_str(), 1);
  } else {
    setenv("XDG_DATA_DIRS",
           (variable("XDG_DATA_DIRS", "/usr/local/share:/usr/share") + ":" + data.string()).c_str(), 1);
  }
  const std::string others = variable("VK_INSTANCE_LAYERS");
  setenv("VK_INSTANCE_LAYERS", (std::string(kVulkanLayer) + (others.empty() ? "" : ":") + others).c_str(), 1);
}

std::vector<SetupFact> probe_setup(const fs::path& library, bool with_gpus) {
  std::array<int, 2> ends{};
  const pid_t child = pipe2(ends.data(), O_CLOEXEC) == 0 ? fork() : -1;
  if (child < 0) throw std::system_error(errno, std::generic_category(), "cannot start a process");
  if (child == 0) probe_in_child(library, with_gpus, ends[1]);
  close(ends[1]);
  std::istringstream answer(read_to_end(ends[0]));
  close(ends[0]);
  int status = 0;
  waitpid(child, &status, 0);

  std::vector<SetupFact> facts;
  for (SetupFact fact; std::getline(answer >> fact.topic >> fact.usable >> std::ws, fact.text, '\0');)
    facts.push_back(fact);
  if (status != 0)
    facts.push_back({.topic = "driver",
                     .text = "the driver or CUPTI crashed or hung when it was loaded; check nvidia-smi"});
  return facts;
}

}  // namespace ctrace::cli
