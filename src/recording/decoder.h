// Bytes to records. docs/recording-format.md describes the encoding.
#pragma once

#include <optional>
#include <string_view>

#include "recording/records.h"

namespace ctrace {

// Consumes one record from the front of `bytes`. False if they do not start with a complete, valid record.
bool decode_record(std::string_view& bytes, record::Record& record);
// Consumes one record without decoding it, and returns its kNumber.
std::optional<uint64_t> skip_record(std::string_view& bytes);

}  // namespace ctrace
