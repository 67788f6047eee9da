// How long a record is kept in a file of limited size. Each type of record says so in its `retention()`.
#pragma once

#include <cstdint>

namespace ctrace {

enum class Retention : uint8_t {
  kEvictable,          // dropped at the size limit, the oldest first
  kGraphBuilding,      // kept for good, but not written once such records take three quarters of the limit
  kWithGraphBuilding,  // kept for good until then, and evictable afterwards
  kFailure,            // kept for good until seven eighths are taken, and evictable afterwards
  kDefinition,         // always kept for good: other records refer to it, or it describes the whole run
};

}  // namespace ctrace
