// Distinguishes the user's frames from those of frameworks, the system and generated code.
#include <fnmatch.h>

#include <algorithm>
#include <array>

#include "model/origins.h"

namespace ctrace {
namespace {

constexpr auto kFrameworks = std::to_array<std::string_view>(
    {"torch/",  "functorch/", "triton/",        "jax/",        "jaxlib/",     "jax_plugins/", "flax/",
     "cupy/",   "cupyx/",     "cupy_backends/", "numba/",      "numba_cuda/", "numpy/",       "cuda/",
     "nvidia/", "nvtx/",      "warp/",          "tensorflow/", "mlx/",        "paddle/"});
// Generated code, and the system's and CUDA's own sources.
constexpr auto kNotTheUsers = std::to_array<std::string_view>(
    {"/torchinductor_", "/torch_compile_cache/", "/.triton/", "/tmpxft_", ".cudafe1.", "/usr/include/",
     "/include/c++/", "/usr/local/cuda", "/opt/cuda", "-linux/include/", "/sysdeps/", "/csu/", "/nptl/",
     "/libstdc++"});

// Inductor names its files by a hash, wherever its cache is.
bool is_inductors(std::string_view path) {
  constexpr size_t kLength = 55;
  const std::string_view name = path.substr(path.rfind('/') + 1);
  return name.size() == kLength && name.starts_with('c') && name.ends_with(".py") &&
         name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789") == kLength - 3;
}

bool is_framework(std::string_view path) {
  constexpr std::string_view kInstalled = "-packages/";
  const size_t at = path.rfind(kInstalled);
  if (at == std::string_view::npos)
    return contains(path, "/lib/python3") || contains(path, "/lib64/python3");  // the standard library
  return std::ranges::any_of(kFrameworks, [&](std::string_view name) {
    return path.substr(at + kInstalled.size()).starts_with(name);
  });
}

}  // namespace

bool is_users(const Frame& frame) {
  constexpr auto kLibraries = std::to_array<std::string_view>(
      {"-packages/optax/", "-packages/equinox/", "-packages/haiku/", "-packages/_pytest/",
       "-packages/pytest/", "-packages/pluggy/", "-packages/xdist/", "-packages/execnet/"});
  return was_users_in_first_release(frame) && !is_inductors(frame.file) &&
         !contains(frame.module, "/libc.so") && !contains(frame.module, "/libpthread") &&
         std::ranges::none_of(kLibraries, [&](std::string_view part) { return contains(frame.file, part); });
}

bool was_users_in_first_release(const Frame& frame) {
  if (frame.file.empty() || is_framework(frame.file) || is_framework(frame.module) ||
      frame.file.starts_with("cupy"))
    return false;
  if (frame.file.starts_with('<'))
    return frame.file.starts_with("<stdin") || contains(frame.file, "python-input");
  return std::ranges::none_of(kNotTheUsers,
                              [&](std::string_view part) { return contains(frame.file, part); });
}

bool contains_pattern(const std::string& text, const std::string& pattern) {
  return contains(text, pattern) || fnmatch(("*" + pattern + "*").c_str(), text.c_str(), 0) == 0;
}

}  // namespace ctrace
