// A node's parameters as a flat list of named strings, for comparing nodes.
#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "model/process.h"

namespace ctrace {

// Addresses mean something only within one process.
enum class Addresses : uint8_t { kIgnored, kCompared };

struct Field {
  std::string name;  // "grid", "source memory", "argument 2"
  std::string value;
  bool operator==(const Field&) const = default;
};

// Formats a numeric kernel argument; empty for a pointer or a struct. `type` is empty if the kernel's mangled
// name does not include it.
std::optional<std::string> number_text(std::string_view type, const Bytes& bytes);

// Handles are left out. So are the bytes of struct arguments, whose padding holds garbage, except for words
// that point into an allocation.
class FieldReader {
 public:
  FieldReader(const Process& process, Addresses addresses) : process_(process), addresses_(addresses) {}
  std::vector<Field> fields_of(const Node& node);

 private:
  void add_arguments(const Node& node, const KernelNode& kernel, std::vector<Field>& fields);

  const Process& process_;
  Addresses addresses_;
  std::unordered_map<StringId, std::vector<std::string>> parameter_types_;
};

struct FieldChange {
  std::string name;
  std::string before;  // "none" if the node lacked the field
  std::string after;

  // "grid: 8 -> 16"
  [[nodiscard]] std::string text() const { return name + ": " + before + " -> " + after; }
};

// Where the type or the function differs, that is the only change.
std::vector<FieldChange> changes_between(const std::vector<Field>& before, const std::vector<Field>& after);

}  // namespace ctrace
