// Records to bytes. docs/recording-format.md describes the encoding.
#pragma once

#include <string_view>
#include <vector>

#include "recording/record_ref.h"

namespace ctrace {

// Keeps its buffer between records, so it allocates only for the largest one so far.
class RecordEncoder {
 public:
  // The bytes are valid until the next call.
  std::string_view encode(RecordRef record);

 private:
  std::vector<char> buffer_;
};

}  // namespace ctrace
