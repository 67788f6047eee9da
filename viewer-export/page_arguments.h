// A kernel's arguments as the page shows them: typed, and with the memory that pointers lead to.
#pragma once

#include <map>
#include <unordered_map>

#include "analysis/kernel_pointers.h"
#include "recording/describe.h"

namespace ctrace {

// "2.0", "true" or "-1"; nothing for a pointer or a struct. Without a type, a word that may be a float is
// given both ways.
std::optional<std::string> argument_text(std::string_view type, const Bytes& bytes);

class ArgumentReader {
 public:
  // The bytes of structs are given until they have used up `budget`.
  ArgumentReader(const Process& process, size_t& budget);

  // For each: "type", "size", and "value" or "bytes"; and "pointers", each with "offset", "address", "into".
  Json arguments_of(const Node& node, const KernelNode& kernel);
  // "256 bytes into a tensor of 2 MiB, allocated at model.py:41"; empty if no allocation held the address.
  [[nodiscard]] std::string target_of(const Node& node, Address address) const;

 private:
  [[nodiscard]] const record::Block* block_at(const Node& node, Address address) const;

  const Process& process_;
  size_t& budget_;
  std::multimap<Address, const record::BlockHeld*> blocks_;
  std::unordered_map<StringId, std::vector<std::string>> types_;
};

}  // namespace ctrace
