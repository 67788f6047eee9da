add_library(ctrace_loading STATIC recordings.cpp source_lines.cpp survey.cpp workers.cpp
  parts/families.cpp parts/parts.cpp parts/plan.cpp parts/router.cpp parts/spill_file.cpp parts/topics.cpp)
target_link_libraries(ctrace_loading PUBLIC ctrace_model ctrace_symbols PRIVATE ctrace_options PkgConfig::zstd)
use_precompiled_headers(ctrace_loading tool)
