#include "injection/frameworks/pytorch.h"

#include <algorithm>
#include <charconv>

#include "injection/host/guarded_read.h"
#include "injection/host/imports.h"
#include "injection/host/libraries.h"
#include "recording/evidence_records.h"
#include "recording/model_records.h"

namespace ctrace::injection {

// Questions and answers are texts, each ended by a zero byte. pytorch/answers.py lists them.
class PyTorch::Fields {
 public:
  explicit Fields(std::string_view all) : rest_(all) {}

  std::string_view text() {
    const std::string_view first = rest_.substr(0, rest_.find('\0'));
    rest_.remove_prefix(std::min(first.size() + 1, rest_.size()));
    return first;
  }
  uint32_t number() {
    const std::string_view digits = text();
    uint32_t value = 0;
    std::from_chars(digits.data(), digits.data() + digits.size(), value);
    return value;
  }

 private:
  std::string_view rest_;
};

PyTorch::PyTorch(Output& output, Origins& origins, std::function<ForwardPlace()> where)
    : output_(output),
      origins_(origins),
      where_(std::move(where)),
      thread_(python_, output.recorder,
              {.script = [this] { return attach(); },
               .take = [this](std::string_view answer) { take_answer(answer); },
               .want_graphs = [this](std::string_view skip) { want_graphs(skip); }}) {}

std::string PyTorch::attach() {
  if (sizes_of_ != nullptr) return "";
  void* libtorch = find_loaded_library("libtorch_python.so");
  if (libtorch == nullptr) return "";
  if (!autograd_.attach(libtorch, where_)) lose_backward();
  // These belong to PyTorch's stable C interface.
  decltype(sizes_of_)::value_type sizes_of = [](const void*, const int64_t**) { return 1; };
  if (decltype(sizes_of) found = nullptr; find_function(libtorch, "aoti_torch_get_dim", dimensions_of_) &&
                                          find_function(libtorch, "aoti_torch_get_sizes", found))
    sizes_of = found;
  if (const void* table = dlsym(libtorch, "_ZTVN3c1010TensorImplE"))
    plain_tensor_ = static_cast<const char*>(table) + (2 * sizeof(void*));
  sizes_of_ = sizes_of;
  if (python_.is_free_threaded()) {
    output_.recorder.warn(
        "module names and the source lines of torch.compile kernels are not recorded: free-threaded Python "
        "is not supported for them");
    return "";
  }
  return std::string(pytorch_script()) + (output_.options.recompile ? "use_private_cache()\n" : "");
}

// The line that the reason names is put on top of the thread's own stack.
void PyTorch::want_graphs(std::string_view skip) {
  Fields fields(skip);
  const std::string_view reason = fields.text();
  const auto text = [&] {
    const std::string_view bytes = fields.text();
    return PythonText{.bytes = bytes, .hash = std::hash<std::string_view>()(bytes)};
  };
  LivePythonFrame named{.file = text(), .function = text(), .qualified = {}, .line = fields.number()};
  named.qualified = named.function;
  const std::span<const LivePythonFrame> own = origins_.current_python_frames();
  std::vector<LivePythonFrame> frames(own.begin(), own.end());
  if (named.line != 0) frames.insert(frames.begin(), named);
  Recorder& recorder = output_.recorder;
  recorder.write(record::GraphsWanted{
      .stamp = recorder.stamp(origins_.id_of({.python_stack = origins_.python_stack_of(frames)})),
      .skipped = std::string(reason)});
}

void PyTorch::lose_backward() {
  if (!has_lost_backward_.exchange(true))
    output_.recorder.warn(
        "backward kernels are not linked to their forward source line or module: cupti-trace does not "
        "recognise this PyTorch version's autograd internals");
}

std::optional<ForwardPlace> PyTorch::running_node() {
  const std::optional<ForwardPlace> node = autograd_.running_node();
  if (node && autograd_.fails_self_check()) lose_backward();
  return node;
}

// The tensor follows the object's header: at once from 2.10, and before that after a bool.
std::span<const int64_t> PyTorch::shape_of(const char* object) const {
  const auto sizes_of = sizes_of_.load();
  const char* type = python_.type_of(object);
  if (sizes_of == nullptr || python_.name_of_type(type) != "Tensor") return {};
  const char* bases = python_.bases_of(type);
  if (python_.length_of(bases) < 2 ||
      python_.name_of_type(python_.item_of(bases, 1)) != "torch._C.TensorBase")
    return {};
  const char* tensor = object + python_.offsets().header;
  if (field_at<uint64_t>(tensor, 0) <= 1) tensor += sizeof(uint64_t);
  // A subclass of TensorImpl, such as a nested tensor's, may log an error when it is asked for its sizes.
  if (plain_tensor_ == nullptr || read_guarded(field_at<const char* const*>(tensor, 0)) != plain_tensor_)
    return {};
  const int64_t* sizes = nullptr;
  int64_t count = 0;
  if (sizes_of(tensor, &sizes) != 0 || dimensions_of_(tensor, &count) != 0) return {};
  return {sizes, static_cast<size_t>(count)};
}

uint32_t PyTorch::model_stack_of(uint32_t python_stack, std::span<const LivePythonFrame> frames,
                                 const ForwardPlace& forward) {
  constexpr size_t kMostStacks = 1U << 18U;  // a program can make new modules at every step
  uint64_t hash = mix(mix(0, python_stack), forward.model_stack);
  bool tells = false;
  for (const LivePythonFrame& frame : frames) {
    if (frame.module == nullptr) continue;
    hash = mix(mix(hash, reinterpret_cast<uintptr_t>(frame.module)),
               reinterpret_cast<uintptr_t>(python_.type_of(frame.module)));
    tells = true;
  }
  if (!tells || !model_stacks_.has_room_for(hash, kMostStacks)) return 0;
  return model_stacks_.number_of(hash, [&](uint32_t id) {
    std::string question;
    const auto add = [&](const std::string& text) { question.append(text.c_str()).push_back('\0'); };
    add(std::to_string(id));
    add(std::to_string(forward.model_stack));
    for (const LivePythonFrame& frame : frames) {
      add(frame.file.utf8());
      add(frame.function.utf8());
      add(std::to_string(frame.line));
      add(std::to_string(reinterpret_cast<uintptr_t>(frame.module)));
    }
    thread_.ask(std::move(question));
  });
}

uint32_t PyTorch::take_layer(Fields& fields) {
  Recorder& recorder = output_.recorder;
  uint32_t id = 0;
  for (uint32_t levels = fields.number(); levels != 0; --levels) {
    record::Layer layer{
        .parent = id, .name = recorder.intern(fields.text()), .class_name = recorder.intern(fields.text())};
    id = layers_.number_of(mix(mix(mix(0, id), number(layer.name)), number(layer.class_name)),
                           [&](uint32_t given) {
                             layer.id = given;
                             recorder.write(layer);
                           });
  }
  return id;
}

void PyTorch::take_answer(std::string_view answer) {
  Recorder& recorder = output_.recorder;
  Fields fields(answer);
  const auto text_if_any = [&] {
    const std::string_view text = fields.text();
    return text.empty() ? StringId{} : recorder.intern(text);
  };
  record::ModelStack stack{.id = fields.number(),
                           .layer = take_layer(fields),
                           .depth = fields.number(),
                           .function = text_if_any(),
                           .backward = fields.number() != 0,
                           .needs_recompiling = fields.number() != 0};
  stack.operations.resize(fields.number());
  for (record::CompiledOperation& operation : stack.operations) {
    operation.layer = take_layer(fields);
    operation.frames.resize(fields.number());
    for (record::PythonFrame& frame : operation.frames)
      frame = {.file = text_if_any(),
               .function = text_if_any(),
               .line = fields.number(),
               .qualified = text_if_any()};
  }
  recorder.write(stack);
}

}  // namespace ctrace::injection
