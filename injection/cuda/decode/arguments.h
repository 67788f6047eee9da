// A kernel's argument bytes, from either of the two ways in which a launch can pass them.
#pragma once

#include <optional>
#include <vector>

#include "recording/values.h"

namespace ctrace::injection {

struct Parameter {
  size_t offset = 0;
  size_t size = 0;

  bool operator==(const Parameter&) const = default;
};
using Parameters = std::vector<Parameter>;

struct Function {
  StringId name{};
  std::optional<Parameters> parameters;
};

// `extra` is a list of keys and values that ends at a null key. Without a layout, its buffer is one argument.
std::vector<Bytes> arguments_in_extra(const void* const* extra, const Parameters* layout);

std::vector<Bytes> arguments_by_pointer(const void* const* pointers, const Parameters& layout);

}  // namespace ctrace::injection
