add_library(ctrace_analysis STATIC gpu_ranges.cpp graph_selection.cpp naming.cpp ran_before.cpp statistics.cpp)
target_link_libraries(ctrace_analysis PUBLIC ctrace_model fmt::fmt)
