add_library(ctrace_tables STATIC database.cpp graph_rows.cpp run_rows.cpp table_export.cpp timeline_rows.cpp)
target_link_libraries(ctrace_tables PUBLIC ctrace_report PRIVATE SQLite::SQLite3)
use_precompiled_headers(ctrace_tables tool)

file(READ schema.sql schema)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS schema.sql)
file(CONFIGURE OUTPUT schema.cpp @ONLY CONTENT
  "#include \"tables/schema.h\"\nconst char* ctrace::table_schema() { return R\"sql(@schema@)sql\"; }\n")
target_sources(ctrace_tables PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/schema.cpp)
