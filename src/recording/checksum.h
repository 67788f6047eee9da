// The checksums of a recording file. Each includes the file's epoch, which protects the epoch too.
#pragma once

#include <string_view>

#include "recording/layout.h"

namespace ctrace {

// `payload` is what follows the header: the committed records, or their compressed frame.
uint32_t checksum_of(ChunkHeader header, std::string_view payload, int64_t epoch);
uint32_t checksum_of(LiveState state, int64_t epoch);

}  // namespace ctrace
