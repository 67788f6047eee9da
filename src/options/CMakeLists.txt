add_library(ctrace_options STATIC job_marks.cpp launcher.cpp options.cpp output_name.cpp process_tree.cpp values.cpp)
target_link_libraries(ctrace_options PUBLIC ctrace_settings)
use_precompiled_headers(ctrace_options standard)
