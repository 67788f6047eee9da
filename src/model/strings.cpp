#include "model/strings.h"

#include <map>

#include "model/short_name.h"
#include "recording/demangle.h"

namespace ctrace {

const std::string& Strings::raw(StringId id) const {
  static const std::string missing = "?";
  const auto found = texts_.find(id);
  return found == texts_.end() ? missing : found->second;
}

const std::string& Strings::readable(StringId id) const {
  const auto [entry, added] = demangled_.try_emplace(id);
  if (added) entry->second = demangle(raw(id));
  return entry->second;
}

// Where the short forms of two kernels agree, the one whose full name sorts later gets a number.
const std::string& Strings::short_name(StringId id) const {
  if (short_names_.empty()) {
    std::map<std::string, std::map<std::string, StringId>> alike;
    for (const auto& [other, text] : texts_) {
      if (text.starts_with('_') && readable(other) != text)
        alike[short_function_name(readable(other))][readable(other) + text] = other;
    }
    for (const auto& [name, kernels] : alike) {
      for (int count = 0; const auto& [full, other] : kernels)
        short_names_[other] = ++count == 1 ? name : name + " #" + std::to_string(count);
    }
  }
  return short_names_.try_emplace(id, raw(id)).first->second;
}

}  // namespace ctrace
