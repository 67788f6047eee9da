// A node's words: the numbers in which it commonly differs from one capture to the next. They are its origin,
// its sizes and addresses, and its arguments in pieces of eight bytes. Their order is part of the file
// format.
#pragma once

#include <span>
#include <vector>

#include "recording/node_params.h"

namespace ctrace {

void append_words(OriginId origin, const NodeParams& params, std::vector<uint64_t>& words);
// There must be as many as append_words() gives for these parameters.
void set_words(std::span<const uint64_t> words, OriginId& origin, NodeParams& params);

// Whether a word lies where Linux and CUDA put memory.
constexpr bool may_be_address(uint64_t word) { return word > UINT32_MAX && word < (uint64_t{1} << 48U); }

// Equal for nodes that have the same type and, if they are kernels, the same function.
uint64_t kind_of(const NodeParams& params);

}  // namespace ctrace
