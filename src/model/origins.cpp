#include "model/origins.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <ranges>

#include "model/short_name.h"
#include "model/xla.h"

namespace ctrace {
namespace {

constexpr size_t kDeepestRanges = 64;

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

auto first_match(const std::vector<Frame>& frames, const std::vector<std::string>& patterns) {
  return std::ranges::find_if(frames, [&](const Frame& frame) {
    return std::ranges::any_of(patterns, [&](const std::string& pattern) { return frame.matches(pattern); });
  });
}

std::optional<Frame> users_frame(const std::vector<Frame>& frames,
                                 const std::vector<std::string>& user_code) {
  auto chosen = first_match(frames, user_code);
  if (chosen == frames.end()) chosen = std::ranges::find_if(frames, is_users);
  // Mostly generated code, but also the program of `python -c`.
  if (chosen == frames.end()) {
    chosen = std::ranges::find_if(
        frames, [](const Frame& frame) { return frame.file == "<string>" && frame.function != "launcher"; });
  }
  return chosen == frames.end() ? std::nullopt : std::optional(*chosen);
}

// Labels and --ignore were written against it.
std::optional<Frame> frame_of_first_release(const std::vector<Frame>& frames,
                                            const std::vector<std::string>& user_code) {
  auto chosen = first_match(frames, user_code);
  if (chosen == frames.end()) chosen = std::ranges::find_if(frames, was_users_in_first_release);
  if (chosen == frames.end()) chosen = std::ranges::find(frames, "<string>", &Frame::file);
  return chosen == frames.end() ? std::nullopt : std::optional(*chosen);
}

// Without debug information, it is the best there is.
std::optional<Frame> caller_of_cuda(const std::vector<Frame>& frames) {
  const auto chosen = std::ranges::find_if(frames, [](const Frame& frame) {
    const std::string name = plain_function_name(frame.function);
    return !name.empty() && !name.starts_with("cuda") && !contains(name, "cudart") && !name.starts_with("__");
  });
  return chosen == frames.end() ? std::nullopt : std::optional(*chosen);
}

bool any_is_in(const std::vector<Frame>& frames, std::initializer_list<std::string_view> parts) {
  return std::ranges::any_of(frames, [&](const Frame& frame) {
    return std::ranges::any_of(parts, [&](std::string_view part) { return contains(frame.file, part); });
  });
}

bool sets_up(const Frame& frame) {
  if (frame.file.ends_with("/torch/nn/modules/module.py"))
    return frame.function == "_apply" || frame.function == "load_state_dict";
  if (frame.file.ends_with("/triton/runtime/autotuner.py")) return frame.function == "_bench";
  constexpr auto kFiles = std::to_array<std::string_view>(
      {"/torch/nn/init.py", "/torch/serialization.py", "/core_model_loading.py",
       "/_inductor/runtime/benchmarking.py", "/jax/_src/compiler.py"});
  return frame.function == "from_pretrained" || frame.function == "_compile_fx_inner" ||
         std::ranges::any_of(kFiles, [&](std::string_view file) { return frame.file.ends_with(file); });
}

// An optimizer may be given a closure, which runs the model.
bool is_optimizers(const std::vector<Frame>& frames) {
  for (const Frame& frame : frames) {
    if (contains(frame.file, "/torch/optim/") || contains(frame.file, "/optax/")) return true;
    if (contains(frame.function, "closure") || frame.function == "_call_impl" ||
        frame.file.ends_with("/torch/autograd/__init__.py"))
      return false;
  }
  return false;
}

// All that the recording has of one origin.
class OriginParts {
 public:
  OriginParts(const Stacks& stacks, const Strings& strings, const record::Origin& raw)
      : stacks_(stacks), strings_(strings), raw_(raw), own_(thread_stack(stacks, strings, raw)) {
    for (auto path = stacks.range_paths.find(raw.range_path);
         path != stacks.range_paths.end() && ranges_.size() < kDeepestRanges;
         path = stacks.range_paths.find(path->second.parent))
      ranges_.insert(ranges_.begin(), path->first);
    xla_ = xla_kernel(stacks, strings, ranges_);
    for (const XlaOperation& operation : xla_.operations) sources_.push_back(operation.frames);
    if (const auto found = stacks.model_stacks.find(raw.model_stack); found != stacks.model_stacks.end())
      model_ = &found->second;
    if (model_ == nullptr) return;
    for (const record::CompiledOperation& operation : model_->operations) {
      std::vector<Frame>& frames = sources_.emplace_back();
      for (const record::PythonFrame& frame : operation.frames)
        frames.push_back(python_frame(strings, frame));
    }
  }

  [[nodiscard]] std::vector<Frame> all_frames() const {
    std::vector<Frame> frames = frames_with_source();
    if (const auto forward = stacks_.origins.find(raw_.forward); forward != stacks_.origins.end())
      std::ranges::move(OriginParts(stacks_, strings_, forward->second).frames_with_source(),
                        std::back_inserter(frames));
    return frames;
  }

  Origin choose(const std::vector<std::string>& user_code, const Origin* forward, ModuleTree& modules) const {
    const std::vector<Frame> frames = frames_with_source();
    Origin origin{
        .frame = users_frame(frames, user_code),
        .operation = xla_.operations.empty() ? operation_in(own_) : xla_.operations.front().primitive,
        .ranges = ranges_,
        .text = {},
        .module = module_in(modules),
        .phase = phase_of(frames),
        .compiled_function = xla_.function,
        .backward_call = raw_.backward_call,
        .collecting = raw_.collecting,
        .is_in_cudagraph_trees = is_in_cudagraph_trees()};
    if (forward != nullptr && !origin.frame) origin.frame = forward->frame;
    if (forward != nullptr && origin.module == ModuleId{}) origin.module = forward->module;
    if (!origin.frame && origin.operation.empty()) origin.frame = caller_of_cuda(own_);
    if (model_ != nullptr) {
      origin.needs_recompiling = model_->needs_recompiling;
      if (model_->function != StringId{}) origin.compiled_function = strings_.raw(model_->function);
    }
    origin.text = origin.operation;
    origin.caller = frame_of_first_release(own_, user_code);
    if (!origin.caller && operation_in(own_).empty()) origin.caller = caller_of_cuda(own_);
    if (!origin.frame) return origin;
    origin.text = origin.frame->text() + (origin.operation.empty() ? "" : " (" + origin.operation + ")");
    add_other_lines(origin, user_code, forward);
    return origin;
  }

 private:
  [[nodiscard]] bool is_in_cudagraph_trees() const {
    const auto stack = stacks_.python.find(raw_.python_stack);
    return stack != stacks_.python.end() &&
           std::ranges::any_of(stack->second, [&](const record::PythonFrame& frame) {
             return strings_.raw(frame.file).ends_with("/_inductor/cudagraph_trees.py");
           });
  }

  // Compiled code is replaced by the frames of its main operation.
  [[nodiscard]] std::vector<Frame> frames_with_source() const {
    std::vector<Frame> frames = own_;
    if (sources_.empty()) return frames;
    const auto first_python = std::ranges::find(frames, "", &Frame::module);
    const auto depth =
        std::min<ptrdiff_t>(model_ == nullptr ? 0 : model_->depth, frames.end() - first_python);
    frames.insert(first_python + depth, sources_.front().begin(), sources_.front().end());
    return frames;
  }

  void add_other_lines(Origin& origin, const std::vector<std::string>& user_code,
                       const Origin* forward) const {
    const Frame main = origin.frame.value_or(Frame());
    const auto is_same = [](const Frame& a, const Frame& b) { return a.line == b.line && a.file == b.file; };
    const auto add = [&](const std::optional<Frame>& line) {
      if (line && std::ranges::none_of(origin.lines, [&](const Frame& seen) { return is_same(seen, *line); }))
        origin.lines.push_back(*line);
    };
    add(main);
    for (const std::vector<Frame>& source : sources_) add(users_frame(source, user_code));
    if (forward != nullptr && sources_.empty()) add(forward->frame);
    if (origin.lines.size() == 1) origin.lines.clear();
  }

  [[nodiscard]] Phase phase_of(const std::vector<Frame>& frames) const {
    const bool is_in_constructor = model_ != nullptr && model_->layer == 0 && model_->operations.empty() &&
                                   std::ranges::find(own_, "__init__", &Frame::function) != own_.end();
    if (is_in_constructor || std::ranges::any_of(own_, sets_up)) return Phase::kSetup;
    if (is_optimizers(frames)) return Phase::kOptimizer;
    const auto is_backward = [](const Frame& frame) {
      return frame.file.ends_with("/torch/autograd/__init__.py") ||
             frame.function.starts_with("torch::autograd::Engine::evaluate_function");
    };
    if (raw_.backward || (model_ != nullptr && model_->backward) ||
        std::ranges::any_of(frames, is_backward) ||
        (!xla_.operations.empty() && xla_.operations.front().is_backward))
      return Phase::kBackward;
    const bool is_of_a_framework =
        raw_.model_stack != 0 || !xla_.function.empty() || any_is_in(frames, {"-packages/torch/"}) ||
        (!frames.empty() && (raw_.native_stack == 0 ? !stacks_.layers.empty() : !operation_in(own_).empty()));
    return is_of_a_framework ? Phase::kForward : Phase::kUnknown;
  }

  ModuleId module_in(ModuleTree& modules) const {
    constexpr size_t kDeepestModules = 64;
    ModuleId id{};
    if (!xla_.operations.empty()) {
      // Flax calls a module by its class and a number, unless it has a name.
      for (const std::string& scope : xla_.operations.front().scopes | std::views::take(kDeepestModules)) {
        const size_t last = scope.find_last_not_of("0123456789_ ");
        id = modules.add({.parent = id,
                          .name = scope,
                          .class_name = last == std::string::npos ? scope : scope.substr(0, last + 1)});
      }
    }
    if (model_ == nullptr) return id;
    const bool has_own = !model_->operations.empty() && model_->operations.front().layer != 0;
    std::vector<const record::Layer*> layers;
    for (auto layer = stacks_.layers.find(has_own ? model_->operations.front().layer : model_->layer);
         layer != stacks_.layers.end() && layers.size() < kDeepestModules;
         layer = stacks_.layers.find(layer->second.parent))
      layers.push_back(&layer->second);
    for (const record::Layer* layer : std::views::reverse(layers)) {
      id = modules.add({.parent = id,
                        .name = strings_.raw(layer->name),
                        .class_name = strings_.raw(layer->class_name),
                        .is_model = id == ModuleId{}});
    }
    return id;
  }

  const Stacks& stacks_;
  const Strings& strings_;
  const record::Origin& raw_;
  std::vector<Frame> own_;
  std::vector<uint32_t> ranges_;
  XlaKernel xla_;
  const record::ModelStack* model_ = nullptr;
  std::vector<std::vector<Frame>> sources_;  // the frames of each compiled operation
};

}  // namespace

std::string_view name_of(Phase phase) {
  return std::to_array<std::string_view>({"", "forward", "backward", "optimizer", "setup"}).at(number(phase));
}

std::vector<Frame> mixed_stack(const Stacks& stacks, const Strings& strings, OriginId id) {
  const auto raw = stacks.origins.find(id);
  return raw == stacks.origins.end() ? std::vector<Frame>()
                                     : OriginParts(stacks, strings, raw->second).all_frames();
}

std::unordered_map<OriginId, Origin> choose_origins(const Stacks& stacks, const Strings& strings,
                                                    const std::vector<std::string>& user_code,
                                                    ModuleTree& modules) {
  std::unordered_map<OriginId, Origin> origins;
  // A forward origin has a lower id than those that refer to it.
  for (const auto& [id, raw] : stacks.origins) {
    const auto forward = origins.find(raw.forward);
    Origin origin = OriginParts(stacks, strings, raw)
                        .choose(user_code, forward == origins.end() ? nullptr : &forward->second, modules);
    origins[id] = std::move(origin);
  }
  modules.make_paths();
  return origins;
}

}  // namespace ctrace
