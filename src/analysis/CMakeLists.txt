add_library(ctrace_analysis STATIC gpu_ranges.cpp graph_diff.cpp graph_selection.cpp match.cpp naming.cpp node_fields.cpp
  ran_before.cpp statistics.cpp)
target_link_libraries(ctrace_analysis PUBLIC ctrace_model fmt::fmt)
add_subdirectory(findings)
