#include "analysis/node_fields.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "analysis/kernel_pointers.h"
#include "analysis/units.h"
#include "model/short_name.h"
#include "recording/describe.h"

namespace ctrace {
namespace {

bool is_left_out(std::string_view name) {
  constexpr auto kNames = std::to_array<std::string_view>(
      {"function handle", "context", "handle", "source graph", "device node", "arguments", "arguments from"});
  return std::ranges::find(kNames, name) != kNames.end();
}

struct Flattener {
  const Process& process;
  Addresses addresses;
  std::vector<Field>& fields;

  template <class T>
  void add_members(const std::string& prefix, const T& value) {
    T::fields(value, [&](std::string_view name, const auto& member) {
      if (is_left_out(name)) return;
      this->add(name == "attributes" ? "" : prefix + (prefix.empty() ? "" : " ") + std::string(name), member);
    });
  }

  template <class T>
  void add(const std::string& name, const T& value) {
    if constexpr (std::is_same_v<T, StringId>) {
      fields.push_back({name, process.strings.readable(value)});
    } else if constexpr (std::is_same_v<T, Address> || std::is_same_v<T, Bytes>) {
      if (addresses == Addresses::kCompared) fields.push_back({name, hex(value)});
    } else if constexpr (std::is_same_v<T, Dim3>) {
      fields.push_back({name, size_text(value)});
    } else if constexpr (Named<T>) {
      fields.push_back({name, name_of(value)});
    } else if constexpr (std::is_enum_v<T>) {
      add(name, number(value));
    } else if constexpr (std::is_arithmetic_v<T>) {
      fields.push_back({name, fmt::to_string(value)});
    } else if constexpr (kIs<T, std::optional>) {
      if (value) add(name, *value);
    } else if constexpr (kIs<T, Rare>) {
      add(name, *value);
    } else if constexpr (kIs<T, std::vector>) {
      for (size_t i = 0; i < value.size(); ++i) add(name + " " + std::to_string(i), value[i]);
    } else {
      add_members(name, value);
    }
  }
};

template <class T>
T read_as(const Bytes& bytes) {
  T value{};
  std::memcpy(&value, bytes.data.data(), std::min(sizeof value, bytes.data.size()));
  return value;
}

const Field* find_field(const std::vector<Field>& fields, const std::string& name) {
  const auto found = std::ranges::find(fields, name, &Field::name);
  return found == fields.end() ? nullptr : &*found;
}

}  // namespace

std::optional<std::string> number_text(std::string_view type, const Bytes& bytes) {
  const size_t size = bytes.data.size();
  const auto word = read_as<uint64_t>(bytes);
  if (size == 0 || size > sizeof word) return std::nullopt;
  if (type.empty()) return word > UINT32_MAX ? std::nullopt : std::optional(fmt::to_string(word));
  if (type == "float") return fmt::to_string(read_as<float>(bytes));
  if (type == "double") return fmt::to_string(read_as<double>(bytes));
  if (type.ends_with('*')) return std::nullopt;
  if (type.starts_with("unsigned ") || type == "bool") return fmt::to_string(word);
  constexpr auto kSigned =
      std::to_array<std::string_view>({"char", "signed char", "short", "int", "long", "long long"});
  if (std::ranges::find(kSigned, type) == kSigned.end()) return std::nullopt;
  const size_t unused_bits = 8 * (sizeof word - size);
  return fmt::to_string(static_cast<int64_t>(word << unused_bits) >> unused_bits);
}

void FieldReader::add_arguments(const Node& node, const KernelNode& kernel, std::vector<Field>& fields) {
  if (!kernel.arguments) return;
  const auto [types, added] = parameter_types_.try_emplace(kernel.function);
  if (added) types->second = parameter_types(process_.strings.readable(kernel.function));
  const bool typed = types->second.size() == kernel.arguments->size();
  for (size_t i = 0; i < kernel.arguments->size(); ++i) {
    if (auto text = number_text(typed ? std::string_view(types->second[i]) : "", (*kernel.arguments)[i]))
      fields.push_back({"argument " + std::to_string(i), std::move(*text)});
  }
  if (addresses_ == Addresses::kIgnored) return;
  for (const PointerField& pointer : node_pointers(process_, node)) {
    if (process_.memory.allocations.find(pointer.address, node.params_set.sequence) != nullptr)
      fields.push_back({pointer.label(), hex(pointer.address)});
  }
}

std::vector<Field> FieldReader::fields_of(const Node& node) {
  std::vector<Field> fields = {{"type", std::string(type_name(*node.params))}};
  Flattener flattener{.process = process_, .addresses = addresses_, .fields = fields};
  std::visit([&](const auto& params) { flattener.add_members("", params); }, *node.params);
  if (const auto* kernel = node.as<KernelNode>()) add_arguments(node, *kernel, fields);
  return fields;
}

std::vector<FieldChange> changes_between(const std::vector<Field>& before, const std::vector<Field>& after) {
  std::vector<FieldChange> changes;
  if (before == after) return changes;
  for (const Field& field : before) {
    const Field* other = find_field(after, field.name);
    if (other != nullptr && other->value == field.value) continue;
    changes.push_back({field.name, field.value, other == nullptr ? "none" : other->value});
    if (field.name != "type" && field.name != "function") continue;
    FieldChange& change = changes.back();
    if (short_function_name(change.before) != short_function_name(change.after))
      change = {field.name, short_function_name(change.before), short_function_name(change.after)};
    return changes;
  }
  for (const Field& field : after) {
    if (find_field(before, field.name) == nullptr) changes.push_back({field.name, "none", field.value});
  }
  return changes;
}

}  // namespace ctrace
