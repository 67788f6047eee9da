// A recording's interned strings.
#pragma once

#include <string>
#include <unordered_map>

#include "recording/values.h"

namespace ctrace {

class Strings {
 public:
  void add(StringId id, std::string text) { texts_[id] = std::move(text); }

  // "?" if the string was lost, or could not be had when recording.
  [[nodiscard]] const std::string& raw(StringId id) const;
  // The same, demangled if it is a C++ symbol.
  [[nodiscard]] const std::string& readable(StringId id) const;

 private:
  std::unordered_map<StringId, std::string> texts_;
  mutable std::unordered_map<StringId, std::string> demangled_;
};

// Returns anything but a mangled C++ name as it is.
std::string demangle(const std::string& symbol);

}  // namespace ctrace
