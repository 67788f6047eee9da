// Bytes to records. docs/recording-format.md describes the encoding.
#pragma once

#include <optional>
#include <string_view>

#include "recording/records.h"

namespace ctrace {

// Takes one record off the front of `bytes`. False if they do not start with a whole, well-formed one.
bool decode_record(std::string_view& bytes, record::Record& record);
// Takes one off without decoding it, and returns its kNumber.
std::optional<uint64_t> skip_record(std::string_view& bytes);

}  // namespace ctrace
