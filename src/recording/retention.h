// How long a record is kept in a file of limited size. Each type of record says so in its `retention()`.
#pragma once

#include <cstdint>

namespace ctrace {

enum class Retention : uint8_t {
  kEvictable,          // dropped at the size limit, the oldest first
  kGraphBuilding,      // permanent, but not written once such records fill three quarters of the limit
  kWithGraphBuilding,  // permanent if written before then, otherwise evictable
  kFailure,            // permanent if written before seven eighths are full, otherwise evictable
  kDefinition,         // always permanent: other records refer to it, or it describes the whole run
};

}  // namespace ctrace
