// frozen-argument: a number is baked into a graph while the program goes on changing it.
#include <fmt/ranges.h>

#include <cmath>
#include <cstring>

#include "analysis/findings/inquiry.h"
#include "model/short_name.h"
#include "recording/node_words.h"

namespace ctrace {
namespace {

using ArgumentLists = std::vector<const std::vector<Bytes>*>;  // each warm-up launch's, then the node's

struct MovedNumber {
  size_t argument;
  std::vector<double> values;

  [[nodiscard]] std::string text() const {
    return fmt::format("changed during warm-up ({:g}), but is fixed at {:g} in every replay",
                       fmt::join(values.begin(), values.end() - 1, ", "), values.back());
  }
};

template <class Number>
std::vector<double> numbers_at(const ArgumentLists& lists, size_t argument, size_t offset) {
  std::vector<double> values;
  for (const std::vector<Bytes>* list : lists) {
    const std::string& bytes = (*list)[argument].data;
    Number value{};
    if (offset + sizeof value > bytes.size()) return {};
    std::memcpy(&value, &bytes[offset], sizeof value);
    values.push_back(static_cast<double>(value));
  }
  return values;
}

// Whether a value changes as a schedule or a counter would. Sizes, offsets and seeds read as floats rarely
// do.
bool is_steady_step(double from, double to) {
  const double size = std::abs(to);
  return size > 1e-12 && size < 1e9 && std::abs(to - from) > 1e-6 * size &&
         (from == 0 || (std::abs(from) < 100 * size && size < 100 * std::abs(from)));
}

// The trailing values that move in one direction, or none if too few do. The captured value may be a repeat.
std::vector<double> steady_end(std::vector<double> values) {
  constexpr size_t kFewestValues = 3;
  if (values.size() < kFewestValues) return {};
  const size_t last = values.size() - (values.back() == values[values.size() - 2] ? 2 : 1);
  size_t first = last;
  while (first != 0 && is_steady_step(values[first - 1], values[first]) &&
         (values[first] > values[first - 1]) == (values[last] > values[last - 1]))
    --first;
  if (last - first + 1 < kFewestValues) return {};
  values.erase(values.begin(), values.begin() + static_cast<ptrdiff_t>(first));
  return values;
}

// Padding can hold anything, so of structs only PyTorch's functors count, which end in their scalar.
std::optional<MovedNumber> moved_in(const ArgumentLists& lists, size_t argument, std::string_view type) {
  constexpr auto kFunctors =
      std::to_array<std::string_view>({"UnaryFunctor<", "CUDAFunctor", "FillFunctor<"});
  const size_t size = (*lists.front())[argument].data.size();
  const bool has_doubles = contains(type, "double");
  const bool is_functor =
      std::ranges::any_of(kFunctors, [&](std::string_view name) { return contains(type, name); }) &&
      (has_doubles || contains(type, "float") || contains(type, "Half") || contains(type, "Float16"));
  if (!is_functor && ((!type.empty() && type != "float" && type != "double") || (size != 4 && size != 8)))
    return std::nullopt;
  const size_t width = (is_functor ? has_doubles : size == sizeof(double)) ? sizeof(double) : sizeof(float);
  if (size < width) return std::nullopt;
  std::vector<double> values =
      steady_end(width == sizeof(double) ? numbers_at<double>(lists, argument, size - width)
                                         : numbers_at<float>(lists, argument, size - width));
  return values.empty() ? std::nullopt
                        : std::optional(MovedNumber{.argument = argument, .values = std::move(values)});
}

bool is_steady_or_an_address(const ArgumentLists& lists, size_t argument) {
  const std::string& first = (*lists.front())[argument].data;
  uint64_t word = 0;
  first.copy(reinterpret_cast<char*>(&word), sizeof word);
  return may_be_address(word) ||
         std::ranges::all_of(lists, [&](const auto* list) { return (*list)[argument].data == first; });
}

// Nothing unless the launches were otherwise alike. Structs have padding, and so are not compared.
std::optional<MovedNumber> moved_number(const Process& process, const record::WarmUps& warm_ups,
                                        const KernelNode& kernel) {
  if (!kernel.arguments) return std::nullopt;
  ArgumentLists lists;
  for (const record::LaunchArguments& launch : warm_ups.launches) lists.push_back(&launch.arguments);
  lists.push_back(&*kernel.arguments);
  const size_t count = kernel.arguments->size();
  if (std::ranges::any_of(lists, [&](const auto* list) { return list->size() != count; }))
    return std::nullopt;
  const std::string name = process.strings.readable(kernel.function);
  std::vector<std::string> types = parameter_types(name);
  if (types.size() != count) types.assign(count, "");
  std::optional<MovedNumber> found;
  for (size_t argument = 0; argument < count; ++argument) {
    const std::string& type = types[argument];
    const size_t size = (*lists.front())[argument].data.size();
    if (auto moved = moved_in(lists, argument, type)) {
      if (!found) found = std::move(moved);
    } else if ((size == 4 || size == 8) && type.find_first_of("<:") == std::string::npos &&
               !is_steady_or_an_address(lists, argument)) {
      return std::nullopt;
    }
  }
  return found;
}

// A warm-up is often a copy of the captured line, with another name for its result.
std::string statement_of(const Process& process, OriginId id) {
  const Origin& origin = process.origin(id);
  if (!origin.frame) return "";
  std::string_view text = process.source_line(*origin.frame);
  text = text.substr(0, text.find(origin.frame->module.empty() ? "#" : "//"));
  text = text.substr(0, text.find_last_not_of(' ') + 1);
  if (const size_t equals = text.find(" = "); equals != std::string_view::npos)
    text.remove_prefix(equals + 3);
  return (text.empty() ? origin.frame->text() : std::string(text)) + " " + process.module_path(origin);
}

struct Frozen {
  LaunchedNode launched;
  MovedNumber number;
};

// A loop, or a graph for each value, gives nodes that differ among themselves.
std::vector<Frozen> frozen_nodes(const Process& process) {
  using Key = std::tuple<StringId, uint64_t, std::string>;
  std::map<Key, std::vector<const Noted<record::WarmUps>*>> series;
  std::unordered_set<StringId> functions;
  for (const auto& warm_ups : process.evidence.all<record::WarmUps>()) {
    if (warm_ups.launches.empty() || !process.origin(warm_ups.stamp.origin).frame) continue;
    series[{warm_ups.function, warm_ups.grid.volume(), statement_of(process, warm_ups.stamp.origin)}]
        .push_back(&warm_ups);
    functions.insert(warm_ups.function);
  }
  if (series.empty()) return {};
  std::map<Key, std::vector<LaunchedNode>> nodes;
  for_each_launched_node(process, [&](const LaunchedNode& launched) {
    const auto* kernel = launched.node().as<KernelNode>();
    if (kernel == nullptr || !functions.contains(kernel->function)) return;
    Key key(kernel->function, kernel->grid.volume(), statement_of(process, launched.node().created.origin));
    if (series.contains(key)) nodes[std::move(key)].push_back(launched);
  });
  std::vector<Frozen> frozen;
  for (const auto& [key, alike] : nodes) {
    const LaunchedNode& first = alike.front();
    const Launch* launch = first.launch_after(0);
    if (launch == nullptr || first.launch_after(launch->moment.sequence) == nullptr) continue;
    for (const auto* warm_ups : series[key]) {
      const auto number_of = [&](const LaunchedNode& one) {
        return moved_number(process, *warm_ups, *one.node().as<KernelNode>());
      };
      const std::optional<MovedNumber> moved = number_of(first);
      if (!moved || warm_ups->stamp.sequence > first.node().created.sequence ||
          !std::ranges::all_of(alike, [&](const LaunchedNode& other) {
            const std::optional<MovedNumber> own = number_of(other);
            return own && own->values == moved->values;
          }))
        continue;
      frozen.push_back({.launched = first, .number = *moved});
      break;
    }
  }
  return frozen;
}

void report_setting(Inquiry& inquiry, const Noted<record::SettingChanged>& changed,
                    const std::vector<Frozen>& frozen) {
  const Process& process = inquiry.process;
  const Executable* executable = process.executable(changed.executable);
  const Call* call = process.call(changed.captured.correlation);
  if (executable == nullptr) return;
  Finding* finding =
      inquiry.report(Severity::kError,
                     Moment{changed.captured, call == nullptr ? changed.thread : call->thread}, changed.name);
  if (finding == nullptr) return;
  const std::string now = changed.value ? fmt::format("{:g}", *changed.value) : "another tensor";
  const std::string then = changed.captured_value ? fmt::format("{:g}", *changed.captured_value) : "tensor";
  finding->message =
      fmt::format("the optimizer's {} changed to {}, but replays of {} keep the {} that was captured",
                  changed.name, now, graph_phrase(process, executable->graph), then);
  finding->note("the change was first seen at the launch" + at_place(process, changed.moment()));
  for (const Frozen& one : frozen) {
    if (statement_of(process, one.launched.node().created.origin) ==
        statement_of(process, changed.captured.origin))
      finding->note(fmt::format("in {}, argument {} {}", node_phrase(process, one.launched.node()),
                                one.number.argument, one.number.text()));
  }
  finding->help = changed.name == "lr"
                      ? "pass the learning rate as a tensor, lr=torch.tensor(..., device=\"cuda\"), with "
                        "capturable=True or fused=True, and update it in place with fill_(). PyTorch's "
                        "schedulers update a tensor lr in place"
                      : "keep this setting constant, or capture again after each change. If the optimizer "
                        "accepts a tensor for it, pass a tensor and update that in place";
  if (!changed.captured_value)
    finding->help =
        R"(update the captured tensor in place with group["lr"].fill_(), instead of assigning to group["lr"])";
}

}  // namespace

void find_frozen_arguments(Inquiry& inquiry) {
  const Process& process = inquiry.process;
  const std::vector<Frozen> frozen = frozen_nodes(process);
  std::set<std::string> reported;
  for (const auto& changed : process.evidence.all<record::SettingChanged>()) {
    report_setting(inquiry, changed, frozen);
    reported.insert(statement_of(process, changed.captured.origin));
  }
  for (const auto& [launched, moved] : frozen) {
    if (reported.contains(statement_of(process, launched.node().created.origin))) continue;
    Finding* finding = inquiry.report(Severity::kWarning, launched.node().created);
    if (finding == nullptr) continue;
    finding->message = "a kernel argument " + moved.text();
    finding->note(
        fmt::format("the value is argument {} of {}", moved.argument, node_phrase(process, launched.node())));
    finding->note(graph_phrase(process, launched.executable.graph) +
                  " keeps the values that it was captured with. That is a mistake only if this argument is "
                  "meant to keep changing");
    finding->help =
        process.source.stacks.python.empty()
            ? "keep the value in device memory and pass its address, or set it before each launch with "
              "cudaGraphExecKernelNodeSetParams"
            : "keep the value in a tensor on the GPU, and update that tensor in place before each replay";
  }
}

}  // namespace ctrace
