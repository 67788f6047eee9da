# The injection links only the first target, which needs no other library.
add_library(ctrace_records STATIC
  control.cpp counters.cpp encoder.cpp enumerations.cpp file.cpp file_space.cpp folder.cpp histogram.cpp
  result_names.cpp writer.cpp)
target_link_libraries(ctrace_records PUBLIC ctrace_settings)
use_precompiled_headers(ctrace_records standard)

add_library(ctrace_recording STATIC decoder.cpp demangle.cpp describe.cpp finished_writer.cpp reader.cpp)
target_link_libraries(ctrace_recording PUBLIC ctrace_records ctrace_tool_settings PRIVATE PkgConfig::zstd)
use_precompiled_headers(ctrace_recording tool)
