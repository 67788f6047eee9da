# The injection links only the first target, which needs no other library.
add_library(ctrace_records STATIC
  checksum.cpp chunk_buffers.cpp control.cpp counters.cpp encoder.cpp enumerations.cpp file.cpp file_space.cpp
  folder.cpp guarded_file.cpp histogram.cpp node_words.cpp result_names.cpp writer.cpp)
find_path(CTRACE_XXHASH_INCLUDE xxhash.h REQUIRED)
target_include_directories(ctrace_records SYSTEM PRIVATE ${CTRACE_XXHASH_INCLUDE})
target_link_libraries(ctrace_records PUBLIC ctrace_settings)
use_precompiled_headers(ctrace_records standard)

add_library(ctrace_recording STATIC decoder.cpp demangle.cpp describe.cpp finished_writer.cpp reader.cpp)
target_link_libraries(ctrace_recording PUBLIC ctrace_records ctrace_tool_settings PRIVATE PkgConfig::zstd)
use_precompiled_headers(ctrace_recording tool)
