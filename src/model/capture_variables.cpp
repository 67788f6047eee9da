#include "model/capture_variables.h"

#include <algorithm>
#include <array>
#include <map>
#include <set>

namespace ctrace {
namespace {

enum class Kind : uint8_t { kArgument, kOtherInteger, kShape };

struct SharedVariable {
  std::string function;
  std::string name;
  Kind kind;
  std::vector<std::string> values{};  // by sibling

  // Probably an index from enumerate(), next to the size that the user cares about.
  [[nodiscard]] bool is_counter() const {
    for (size_t i = 0; i < values.size(); ++i) {
      if (values[i] != std::to_string(i)) return false;
    }
    return true;
  }
};

std::string value_text(const record::Variable& variable) {
  std::string text;
  for (const int64_t value : variable.values) text += (text.empty() ? "" : "x") + std::to_string(value);
  return text;
}

// Those that every sibling has, the innermost first.
std::vector<SharedVariable> candidates_of(const Process& process, std::span<const Graph* const> siblings) {
  const Stacks& stacks = process.source.stacks;
  std::vector<SharedVariable> candidates;
  std::map<std::tuple<StringId, StringId, bool>, size_t> positions;
  for (size_t sibling = 0; sibling < siblings.size(); ++sibling) {
    const Moment& created = siblings[sibling]->created;
    const Change* change = process.change(created.sequence);
    const auto* began = change == nullptr ? nullptr : std::get_if<record::CaptureBegan>(&change->record);
    const auto origin = stacks.origins.find(created.origin);
    if (began == nullptr || origin == stacks.origins.end()) return {};
    const auto stack = stacks.python.find(origin->second.python_stack);
    if (stack == stacks.python.end()) return {};
    for (const record::Variable& variable : began->variables) {
      if (variable.depth >= stack->second.size()) continue;
      const record::PythonFrame& frame = stack->second[variable.depth];
      const std::tuple key(frame.function, variable.name, variable.is_shape);
      if (sibling == 0 && !positions.contains(key) &&
          (is_users(python_frame(process.strings, frame)) || process.strings.raw(frame.file) == "<string>")) {
        const Kind integer = variable.is_argument ? Kind::kArgument : Kind::kOtherInteger;
        positions[key] = candidates.size();
        candidates.push_back({.function = process.strings.raw(frame.function),
                              .name = process.strings.raw(variable.name),
                              .kind = variable.is_shape ? Kind::kShape : integer});
      }
      if (const auto at = positions.find(key);
          at != positions.end() && candidates[at->second].values.size() == sibling)
        candidates[at->second].values.push_back(value_text(variable));
    }
  }
  std::erase_if(candidates, [&](const SharedVariable& one) { return one.values.size() != siblings.size(); });
  return candidates;
}

std::vector<std::string> with(std::vector<std::string> texts, const SharedVariable& candidate) {
  for (size_t i = 0; i < texts.size(); ++i)
    texts[i] += (texts[i].empty() ? "" : ", ") + candidate.name + "=" + candidate.values[i];
  return texts;
}

size_t distinct_in(const std::vector<std::string>& texts) {
  return std::set(texts.begin(), texts.end()).size();
}

}  // namespace

TellingVariables telling_variables(const Process& process, std::span<const Graph* const> siblings) {
  constexpr size_t kMostVariables = 3;
  TellingVariables told{.function = {}, .values = std::vector<std::string>(siblings.size())};
  if (siblings.size() < 2) return told;
  const std::vector<SharedVariable> candidates = candidates_of(process, siblings);
  size_t used = 0;
  bool has_shapes = false;  // integers and shapes are never mixed
  const auto order = siblings.front()->is_torch_compiles
                         ? std::array{Kind::kShape, Kind::kArgument, Kind::kOtherInteger}
                         : std::array{Kind::kArgument, Kind::kOtherInteger, Kind::kShape};
  for (const Kind kind : order) {
    if (used != 0 && has_shapes != (kind == Kind::kShape)) break;
    has_shapes = kind == Kind::kShape;
    for (; used < kMostVariables; ++used) {
      const SharedVariable* best = nullptr;
      std::pair most(distinct_in(told.values), true);
      for (const SharedVariable& candidate : candidates) {
        if (candidate.kind != kind) continue;
        const std::pair merit(distinct_in(with(told.values, candidate)), !candidate.is_counter());
        if (merit > most) std::tie(most, best) = std::pair(merit, &candidate);
      }
      if (best == nullptr) break;
      if (used == 0 && !best->function.starts_with('<') && !best->function.starts_with("__"))
        told.function = best->function;
      told.values = with(told.values, *best);
    }
  }
  return told;
}

}  // namespace ctrace
