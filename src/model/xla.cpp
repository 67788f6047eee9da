#include "model/xla.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <sstream>

namespace ctrace {
namespace {

constexpr size_t kNowhere = std::string_view::npos;

std::string unescaped(std::string text) {
  for (const auto& [entity, character] : {std::pair("&lt;", "<"), std::pair("&gt;", ">")}) {
    for (size_t at = text.find(entity); at != kNowhere; at = text.find(entity, at))
      text.replace(at, 4, character);
  }
  return text;
}

// "FILE:LINE:COLUMN[FUNCTION] OPERATION", in which all after the line may be absent.
std::optional<std::pair<Frame, std::string>> parse_location(const std::string& text) {
  for (size_t colon = text.find(':'); colon != kNowhere; colon = text.find(':', colon + 1)) {
    Frame frame{.function = {}, .file = text.substr(0, colon), .module = {}};
    size_t end = std::min(text.find_first_not_of("0123456789:", colon), text.size());
    if (std::from_chars(text.data() + colon + 1, text.data() + end, frame.line).ec != std::errc() ||
        (end < text.size() && text[end] != '[' && text[end] != ' '))
      continue;
    if (const size_t close = text.find(']', end); close != kNowhere && text[end] == '[') {
      frame.qualified = text.substr(end + 1, close - end - 1);
      frame.function = frame.qualified.substr(frame.qualified.rfind('.') + 1);
      end = close + 1;
    }
    return std::pair(std::move(frame), text.substr(std::min(end + 1, text.size())));
  }
  return std::nullopt;
}

// Of JAX's control flow and transformations, which are no part of the model.
bool is_structural(std::string_view scope) {
  static constexpr auto kNames = std::to_array<std::string_view>(
      {"", "while", "body", "cond", "scan", "checkpoint", "rematted_computation", "closed_call", "shard_map",
       "custom_jvp_call", "custom_vjp_call", "custom_vjp_call_jaxpr", "pjit", "jit"});
  return std::ranges::find(kNames, scope) != kNames.end() || scope.starts_with("branch_") ||
         scope.ends_with(".__call__");
}

// A transformation is written around the scope after it, and jit() around a function's name.
void read_name(std::string_view name, XlaOperation& operation) {
  std::vector<std::string> open;
  std::string word;
  for (const char c : name.substr(0, name.find_first_of("[;"))) {
    if (c != '(' && c != ')' && c != '/') {
      word += c;
      continue;
    }
    if (c == '(') {
      operation.is_backward |= word == "transpose";
      open.push_back(word);
    } else if (!is_structural(word) && (open.empty() || !open.back().ends_with("jit"))) {
      operation.scopes.push_back(word);
    }
    if (c == ')' && !open.empty()) open.pop_back();
    word.clear();
  }
  operation.primitive = word;
}

int weight_of(const XlaOperation& operation, bool others_have_scopes) {
  const std::string& name = operation.primitive;
  if (name == "dot_general" || name.starts_with("conv_") || name.find("attention") != kNowhere) return 3;
  // All reductions of one kind share a reducer, which has the name and line of any one of them.
  if (name.starts_with("reduce")) return operation.scopes.empty() && others_have_scopes ? 0 : 2;
  if (name.starts_with("scatter") || name == "gather" || name == "sort") return 2;
  const bool only_moves = name == "broadcast_in_dim" || name == "reshape" || name == "transpose" ||
                          name == "convert_element_type";
  return only_moves ? 0 : 1;
}

std::vector<XlaOperation> operations_in(const std::string& tree, std::vector<Frame> stack,
                                        const std::string& prefix) {
  constexpr size_t kMostOperations = 256;
  constexpr size_t kDeepestTree = 256;
  const size_t shared = stack.size();
  std::vector<XlaOperation> operations;
  std::istringstream lines(tree);
  const auto add = [&](const std::string& rest) {
    XlaOperation& operation = operations.emplace_back();
    operation.frames.assign(stack.rbegin(), stack.rend());
    read_name(prefix + (rest.empty() ? "" : "/" + rest), operation);
  };
  std::optional<std::string> leaf;  // the rest of the last line, which is a leaf unless a deeper one follows
  for (std::string line; operations.size() < kMostOperations && std::getline(lines, line);) {
    const size_t depth = std::min(line.find_first_not_of('-'), line.size());
    auto location = parse_location(unescaped(line.substr(std::min(depth + 1, line.size()))));
    if (!location || depth == 0 || depth > kDeepestTree || shared + depth > stack.size() + 1) continue;
    if (leaf && (!leaf->empty() || shared + depth <= stack.size())) add(*leaf);
    stack.resize(shared + depth - 1);
    stack.push_back(std::move(location->first));
    leaf = std::move(location->second);
  }
  if (leaf || !prefix.empty()) add(leaf.value_or(""));
  return operations;
}

// Of those that weigh the most, a backward one, and then the one whose scope has the most operations.
void put_main_first(std::vector<XlaOperation>& operations) {
  const bool has_scopes =
      std::ranges::any_of(operations, [](const auto& one) { return !one.scopes.empty(); });
  const auto main = std::ranges::max_element(operations, {}, [&](const XlaOperation& operation) {
    return std::tuple(weight_of(operation, has_scopes), operation.is_backward,
                      std::ranges::count(operations, operation.scopes, &XlaOperation::scopes));
  });
  if (main != operations.end()) std::rotate(operations.begin(), main, main + 1);
}

}  // namespace

// A value may hold commas, so it ends at a key that is known to follow.
std::string xla_value_in(std::string_view title, const std::string& key) {
  size_t start = title.find("#" + key + "=");
  if (start == kNowhere) start = title.find("," + key + "=");
  if (start == kNowhere) return "";
  title.remove_prefix(start + key.size() + 2);
  for (const std::string_view next : {",hlo_module=", ",hlo_op=", ",program_id=", ",unique_hlo_op_id="})
    title = title.substr(0, title.find(next));
  return std::string(title.ends_with('#') ? title.substr(0, title.size() - 1) : title);
}

XlaKernel xla_kernel(const Stacks& stacks, const Strings& strings, std::span<const uint32_t> ranges) {
  XlaKernel kernel;
  std::string prefix;
  std::vector<Frame> shared;
  const record::RangePath* thunk = nullptr;
  const auto locations_of = [&](const record::RangePath& range) {
    return range.locations == StringId{} ? std::string() : strings.raw(range.locations);
  };
  for (const uint32_t id : ranges) {
    const record::RangePath& range = stacks.range_paths.at(id);
    const std::string& title = strings.raw(range.name);
    if (title.starts_with("Thunk:#")) thunk = &range;
    if (!title.starts_with("XlaModule:#")) continue;
    kernel.function = xla_value_in(title, "hlo_module");
    if (kernel.function.starts_with("jit_")) kernel.function.erase(0, 4);
    prefix = xla_value_in(title, "prefix");
    shared.clear();
    std::istringstream lines(locations_of(range));
    for (std::string line; std::getline(lines, line);) {
      if (auto location = parse_location(unescaped(line))) shared.push_back(std::move(location->first));
    }
  }
  if (thunk == nullptr) return kernel;
  const std::string name = xla_value_in(strings.raw(thunk->name), "name");
  const bool is_whole = prefix.empty() || name.starts_with("jit(");
  kernel.operations = operations_in(locations_of(*thunk), std::move(shared),
                                    is_whole ? name : prefix + (name.empty() ? "" : "/" + name));
  put_main_first(kernel.operations);
  return kernel;
}

}  // namespace ctrace
