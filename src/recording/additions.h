// The records that are added to a file after its process has ended.
#pragma once

#include <variant>
#include <vector>

#include "recording/origin_records.h"
#include "recording/process_records.h"

namespace ctrace {

using Additions =
    std::vector<std::variant<record::Symbol, record::SourceLine, record::Notice, record::Killed>>;

}  // namespace ctrace
