// Records to bytes and back. docs/recording-format.md describes the encoding.
#pragma once

#include <cstddef>
#include <string_view>
#include <vector>

#include "recording/records.h"

namespace ctrace {

// Keeps its buffer between records, so it allocates only for the largest one so far.
class RecordEncoder {
 public:
  // The bytes are valid until the next call.
  std::string_view encode(const record::Record& record);

 private:
  std::vector<char> buffer_;
};

// Takes one record off the front of `bytes`. False if they do not start with a whole, well-formed one.
bool decode_record(std::string_view& bytes, record::Record& record);

}  // namespace ctrace
