#include "viewer-export/page_arguments.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <bit>
#include <cmath>
#include <cstring>
#include <nlohmann/json.hpp>

#include "analysis/naming.h"
#include "analysis/node_fields.h"
#include "analysis/units.h"
#include "model/short_name.h"

namespace ctrace {
namespace {

uint64_t first_word(const Bytes& bytes) {
  uint64_t word = 0;
  std::memcpy(&word, bytes.data.data(), std::min(sizeof word, bytes.data.size()));
  return word;
}

std::string with_point(const std::string& number) {
  return number.find_first_not_of("-0123456789") == std::string::npos ? number + ".0" : number;
}

float half_to_float(uint64_t bits) {
  const auto exponent = static_cast<int>(bits >> 10U & 31U);
  const auto fraction = static_cast<float>(bits & 1023U);
  float size = exponent == 0 ? std::ldexp(fraction, -24) : std::ldexp(1024 + fraction, exponent - 25);
  if (exponent == 31) size = fraction == 0 ? INFINITY : NAN;
  return (bits & 0x8000U) != 0 ? -size : size;
}

}  // namespace

std::optional<std::string> argument_text(std::string_view type, const Bytes& bytes) {
  const uint64_t word = first_word(bytes);
  if (type == "bool") return word != 0 ? "true" : "false";
  if (type == "__half" || type == "c10::Half") return with_point(fmt::to_string(half_to_float(word)));
  if (type == "__nv_bfloat16" || type == "c10::BFloat16")
    return with_point(fmt::to_string(std::bit_cast<float>(static_cast<uint32_t>(word << 16U))));
  std::optional<std::string> text = number_text(type, bytes);
  if (text && (type == "float" || type == "double")) return with_point(*text);
  const auto as_float = std::bit_cast<float>(static_cast<uint32_t>(word));
  if (text && type.empty() && bytes.data.size() == 4 && std::abs(as_float) > 1e-13 &&
      std::abs(as_float) < 1e13)
    return fmt::format("{} as a float, or {} as an integer", with_point(fmt::to_string(as_float)), *text);
  return text;
}

ArgumentReader::ArgumentReader(const Process& process, size_t& budget) : process_(process), budget_(budget) {
  for (const record::BlockHeld& held : process.evidence.all<record::BlockHeld>()) {
    if (!held.at_launch) blocks_.emplace(held.block.address, &held);
  }
}

// Not every release is recorded, so a block counts only for the graph whose building brought it to notice.
const record::Block* ArgumentReader::block_at(const Node& node, Address address) const {
  const auto graph = process_.built.graphs.find(graph_of(node.made_as));
  if (graph == process_.built.graphs.end()) return nullptr;
  const record::Block* latest = nullptr;
  for (auto [at, end] = blocks_.equal_range(address); at != end; ++at) {
    const record::BlockHeld& held = *at->second;
    if (held.stamp.sequence >= graph->second.created.sequence && held.block.after < node.params_set.sequence)
      latest = &held.block;
  }
  return latest;
}

std::string ArgumentReader::target_of(const Node& node, Address address) const {
  if (const record::Block* block = block_at(node, address)) {
    const std::string place = at_place(process_, {{.origin = block->origin}});
    return fmt::format("a tensor of {}{}", size_text(block->bytes),
                       place.empty() ? "" : ", allocated" + place);
  }
  const Allocation* allocation = process_.memory.allocations.find(address, node.params_set.sequence);
  if (allocation == nullptr) return "";
  const uint64_t offset = number(address) - number(allocation->address);
  const std::string place = at_place(process_, allocation->allocated);
  std::string text =
      fmt::format("{}{} allocation {} ({}){}", offset == 0 ? "" : count_text(offset, "byte") + " into ",
                  name_of(allocation->kind), allocation->id, size_text(allocation->bytes),
                  place.empty() ? "" : ", allocated" + place);
  if (allocation->freed && allocation->freed->sequence < node.params_set.sequence)
    text += ", and already freed" + at_place(process_, *allocation->freed);
  return text;
}

Json ArgumentReader::arguments_of(const Node& node, const KernelNode& kernel) {
  Json arguments = Json::array();
  if (!kernel.arguments) return arguments;
  const auto [types, added] = types_.try_emplace(kernel.function);
  if (added) types->second = parameter_types(process_.strings.readable(kernel.function));
  const bool is_typed = types->second.size() == kernel.arguments->size();
  for (const Bytes& bytes : *kernel.arguments) {
    const std::string type = is_typed ? types->second[arguments.size()] : "";
    Json& argument = arguments.emplace_back(Json{{"type", type}, {"size", bytes.data.size()}});
    if (const std::optional<std::string> text = argument_text(type, bytes)) {
      argument["value"] = *text;
    } else if (bytes.data.size() <= sizeof(uint64_t)) {
      argument["value"] = type.ends_with('*') && first_word(bytes) == 0 ? "nullptr" : hex(bytes);
    } else if (bytes.data.size() <= budget_) {
      budget_ -= bytes.data.size();
      argument["bytes"] = fmt::format("{:02x}", fmt::join(std::as_bytes(std::span(bytes.data)), ""));
    }
  }
  for (const NodePointer& pointer : node_pointers(process_, node)) {
    const std::string target = target_of(node, pointer.address);
    if (target.empty()) continue;
    arguments[pointer.position]["pointers"].push_back(
        {{"offset", pointer.offset == kNone ? Json() : Json(pointer.offset)},
         {"address", hex(pointer.address)},
         {"into", target}});
  }
  return arguments;
}

}  // namespace ctrace
