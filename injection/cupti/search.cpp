#include "injection/cupti/search.h"

#include <glob.h>
#include <link.h>
#include <sys/auxv.h>

#include <cstdlib>
#include <filesystem>
#include <span>

#include "injection/cupti/quirks.h"

namespace ctrace::injection {
namespace {

namespace fs = std::filesystem;

std::vector<fs::path> loaded_libraries(std::string_view name_start) {
  std::vector<fs::path> all;
  dl_iterate_phdr(
      [](dl_phdr_info* library, size_t, void* list) {
        static_cast<std::vector<fs::path>*>(list)->emplace_back(library->dlpi_name);
        return 0;
      },
      &all);
  std::erase_if(all, [&](const fs::path& path) { return !path.filename().string().starts_with(name_start); });
  return all;
}

// Adds the files that match `pattern` under `root`, last in the alphabet (so newest) first.
void add_matches(std::vector<std::string>& paths, const fs::path& root, const std::string& pattern) {
  std::string escaped;
  for (const char c : root.string()) escaped.append(c == '/' ? "" : "\\").push_back(c);
  glob_t found{};
  if (glob((escaped + "/" + pattern).c_str(), 0, nullptr, &found) == 0) {
    const std::span matches(found.gl_pathv, found.gl_pathc);
    paths.insert(paths.end(), matches.rbegin(), matches.rend());
  }
  globfree(&found);
}

std::vector<fs::path> folders_named_by(std::initializer_list<const char*> variables) {
  std::vector<fs::path> folders;
  for (const char* variable : variables) {
    if (const char* value = std::getenv(variable); value != nullptr && *value != '\0')
      folders.emplace_back(value);
  }
  return folders;
}

void add_from_program(std::vector<std::string>& paths, const std::string& file) {
  for (const fs::path& runtime : loaded_libraries("libcudart.so")) {
    add_matches(paths, runtime.parent_path(), file);
    add_matches(paths, runtime.parent_path(), "../../cuda_cupti/lib/" + file);
  }
  std::vector<fs::path> prefixes = folders_named_by({"VIRTUAL_ENV", "CONDA_PREFIX"});
  // Unlike /proc/self/exe, this still names a virtual environment's link to its interpreter.
  if (const auto* program =
          reinterpret_cast<const char*>(getauxval(AT_EXECFN))) {  // NOLINT(performance-no-int-to-ptr)
    prefixes.insert(prefixes.begin(), fs::path(program).parent_path() / "..");
  }
  for (const fs::path& prefix : prefixes) {
    add_matches(paths, prefix, "lib/python3*/*-packages/nvidia/cu*/lib/" + file);
    add_matches(paths, prefix, "lib/" + file);
  }
}

void add_from_system(std::vector<std::string>& paths, const std::string& file) {
  const auto add_toolkits = [&](const fs::path& root, const std::string& pattern) {
    for (const char* folder : {"lib64/", "extras/CUPTI/lib64/", "targets/*/lib/"}) {
      add_matches(paths, root, (pattern + folder).append(file));
    }
  };
  for (const fs::path& toolkit : folders_named_by({"CUDA_HOME", "CUDA_PATH"})) add_toolkits(toolkit, "");
  paths.push_back(file);  // the dynamic loader's own search
  add_toolkits("/usr/local", "cuda*/");
  add_toolkits("/opt", "cuda*/");
}

}  // namespace

std::string loaded_cupti() {
  const std::vector<fs::path> loaded = loaded_libraries("libcupti.so");
  return loaded.empty() ? "" : loaded.front().string();
}

std::vector<std::string> cupti_candidates(int newest_major) {
  std::vector<std::string> paths;
  for (const auto add : {add_from_program, add_from_system}) {
    for (int major = newest_major; major >= kOldestCuptiMajor; --major)
      add(paths, "libcupti.so." + std::to_string(major));
  }
  return paths;
}

}  // namespace ctrace::injection
