#include "model/origins.h"

#include <fnmatch.h>

#include <algorithm>
#include <array>
#include <cctype>

#include "model/short_name.h"

namespace ctrace {
namespace {

constexpr size_t kDeepestRanges = 64;

constexpr auto kFrameworks = std::to_array<std::string_view>(
    {"torch/",  "functorch/", "triton/",        "jax/",        "jaxlib/",     "jax_plugins/", "flax/",
     "cupy/",   "cupyx/",     "cupy_backends/", "numba/",      "numba_cuda/", "numpy/",       "cuda/",
     "nvidia/", "nvtx/",      "warp/",          "tensorflow/", "mlx/",        "paddle/"});
// Generated code, and the system's and CUDA's own sources.
constexpr auto kNotTheUsers = std::to_array<std::string_view>(
    {"/torchinductor_", "/torch_compile_cache/", "/.triton/", "/tmpxft_", ".cudafe1.", "/usr/include/",
     "/include/c++/", "/usr/local/cuda", "/opt/cuda", "-linux/include/", "/sysdeps/", "/csu/", "/nptl/",
     "/libstdc++"});

bool contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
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

// PyTorch's C++ name for an operator joins its overload to it: mul_Tensor, add__Tensor, mean_dim.
std::string without_overload(std::string name) {
  for (size_t at = 1; at + 1 < name.size(); ++at) {
    if (name[at] == '_' && std::isupper(static_cast<unsigned char>(name[at + 1])) != 0) name.resize(at);
  }
  for (const std::string_view overload :
       {"_out", "_dim", "_dtype_layout", "_dtype", "_device", "_int", "_other", "_self", "_vec"}) {
    if (name.ends_with(overload)) name.resize(name.size() - overload.size());
  }
  return name;
}

// The outermost operator below the Python frames, which is the one that the program called.
std::string operation_in(const std::vector<Frame>& frames) {
  constexpr std::string_view kOperator = "at::_ops::";
  constexpr std::string_view kApply = "::apply";
  std::string aten;
  for (const Frame& frame : frames) {
    if (frame.module.empty()) break;
    if (frame.function.starts_with(kOperator)) {
      aten = "aten::" + without_overload(frame.function.substr(
                            kOperator.size(), frame.function.find(':', kOperator.size()) - kOperator.size()));
    } else if (frame.function.starts_with("torch::autograd::") && contains(frame.function, "::apply(")) {
      std::string node = plain_function_name(frame.function);
      if (!node.ends_with(kApply)) continue;
      node.resize(node.size() - kApply.size());
      return node.substr(node.rfind(':') + 1) + (aten.empty() ? "" : ": " + aten);
    } else if (frame.function.starts_with("torch::autograd::Engine::evaluate_function") && !aten.empty()) {
      return "autograd accumulation: " + aten;  // it sums the gradients that flow into one node
    }
  }
  return aten;
}

}  // namespace

bool is_users(const Frame& frame) {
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

Origin choose_origin(const Stacks& stacks, const Strings& strings, OriginId id,
                     const std::vector<std::string>& user_code) {
  const auto raw = stacks.origins.find(id);
  if (raw == stacks.origins.end()) return {};
  const std::vector<Frame> frames = mixed_stack(stacks, strings, id);
  auto chosen = std::ranges::find_if(frames, [&](const Frame& frame) {
    return std::ranges::any_of(user_code, [&](const std::string& pattern) { return frame.matches(pattern); });
  });
  if (chosen == frames.end()) chosen = std::ranges::find_if(frames, is_users);
  // Mostly generated code, but also the program of `python -c`.
  if (chosen == frames.end()) chosen = std::ranges::find(frames, "<string>", &Frame::file);

  Origin origin{.frame = {}, .operation = operation_in(frames), .ranges = {}, .text = {}};
  // Without debug information, the function that called CUDA is the best there is.
  if (chosen == frames.end() && origin.operation.empty()) {
    chosen = std::ranges::find_if(frames, [](const Frame& frame) {
      const std::string name = plain_function_name(frame.function);
      return !name.empty() && !name.starts_with("cuda") && !contains(name, "cudart") &&
             !name.starts_with("__");
    });
  }
  origin.text = origin.operation;
  if (chosen != frames.end()) {
    origin.frame = *chosen;
    origin.text = chosen->text() + (origin.operation.empty() ? "" : " (" + origin.operation + ")");
  }
  for (auto path = stacks.range_paths.find(raw->second.range_path);
       path != stacks.range_paths.end() && origin.ranges.size() < kDeepestRanges;
       path = stacks.range_paths.find(path->second.parent)) {
    origin.ranges.insert(origin.ranges.begin(), path->first);
  }
  return origin;
}

}  // namespace ctrace
