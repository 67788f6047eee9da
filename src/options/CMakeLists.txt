add_library(ctrace_options STATIC launcher.cpp options.cpp output_name.cpp values.cpp)
target_link_libraries(ctrace_options PUBLIC ctrace_settings)
use_precompiled_headers(ctrace_options standard)
