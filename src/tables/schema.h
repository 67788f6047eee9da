// schema.sql, which the build puts into the program.
#pragma once

namespace ctrace {

const char* table_schema();

}  // namespace ctrace
