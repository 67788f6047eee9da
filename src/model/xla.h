// Reads what XLA says of a kernel in its NVTX ranges.
//
// A range "XlaModule:#hlo_module=jit_step,...#" holds the frames that all operations of a compiled function
// share. One "Thunk:#name=...#" inside it holds a tree of the rest, with an operation at each leaf. An
// operation's whole name, such as jit(step)/transpose(jvp(Model))/Block_2/up/dot_general, is spread over the
// module's `prefix`, the thunk's `name` and the leaf. This is as in JAX 0.11; what does not parse is left
// out.
#pragma once

#include <span>

#include "model/origins.h"

namespace ctrace {

struct XlaOperation {
  std::vector<Frame> frames;  // innermost first
  std::vector<std::string> scopes;
  std::string primitive;
  bool is_backward = false;
};

struct XlaKernel {
  std::string function;                  // that was compiled; empty if there are no such ranges
  std::vector<XlaOperation> operations;  // the main one first
};

// The value of a key in the title of one of these ranges; empty if it has none.
std::string xla_value_in(std::string_view title, const std::string& key);

// `ranges` are RangePath ids, outermost first.
XlaKernel xla_kernel(const Stacks& stacks, const Strings& strings, std::span<const uint32_t> ranges);

}  // namespace ctrace
