// Bytes to records. docs/recording-format.md describes the encoding.
#pragma once

#include <string_view>

#include "recording/records.h"

namespace ctrace {

// Takes one record off the front of `bytes`. False if they do not start with a whole, well-formed one.
bool decode_record(std::string_view& bytes, record::Record& record);

}  // namespace ctrace
