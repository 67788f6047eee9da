// A recording's interned strings.
#pragma once

#include <string>
#include <unordered_map>

#include "recording/values.h"

namespace ctrace {

class Strings {
 public:
  void add(StringId id, std::string text) { texts_[id] = std::move(text); }

  // "?" if the string was lost, or was not available when recording.
  [[nodiscard]] const std::string& raw(StringId id) const;
  // The same, demangled if it is a C++ symbol.
  [[nodiscard]] const std::string& readable(StringId id) const;
  // A kernel's name for a slice: short, and unlike that of any other kernel in the recording.
  [[nodiscard]] const std::string& short_name(StringId id) const;

 private:
  std::unordered_map<StringId, std::string> texts_;
  mutable std::unordered_map<StringId, std::string> demangled_;
  mutable std::unordered_map<StringId, std::string> short_names_;
};

}  // namespace ctrace
