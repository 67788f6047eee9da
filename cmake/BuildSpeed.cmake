# Unity builds, ccache and precompiled headers.

# Most of a file's time goes into the templates of the headers that it shares with its neighbours. So a target is
# compiled as one file, or in batches where it is rebuilt often.
option(CMAKE_UNITY_BUILD "Compile several files as one" ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0 CACHE STRING "How many files are compiled as one; 0 for a whole target")
if(CMAKE_UNITY_BUILD AND CMAKE_UNITY_BUILD_BATCH_SIZE EQUAL 0)
  set(CMAKE_DISABLE_PRECOMPILE_HEADERS ON)
endif()

find_program(CTRACE_CCACHE ccache)
if(CTRACE_CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  # With the build folder out of the key, builds that have the same flags share their objects.
  set(CMAKE_CXX_COMPILER_LAUNCHER env CCACHE_BASEDIR=${PROJECT_BINARY_DIR} CCACHE_DEPEND=1 CCACHE_INODECACHE=1
    CCACHE_SLOPPINESS=pch_defines,time_macros,include_file_mtime,include_file_ctime ${CTRACE_CCACHE})
endif()

set(standard_headers <algorithm> <array> <atomic> <chrono> <condition_variable> <deque> <filesystem> <functional> <map>
  <memory> <mutex> <optional> <ranges> <set> <span> <string> <thread> <unordered_map> <unordered_set> <variant> <vector>)

# A set of other people's headers, compiled once with the settings of the libraries that follow HEADERS.
function(add_precompiled_headers name)
  cmake_parse_arguments(PARSE_ARGV 1 with "" "" "HEADERS;SETTINGS")
  file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/empty.cpp CONTENT "")
  add_library(${name}_headers OBJECT EXCLUDE_FROM_ALL ${PROJECT_BINARY_DIR}/empty.cpp)
  set_target_properties(${name}_headers PROPERTIES UNITY_BUILD OFF)
  target_link_libraries(${name}_headers PRIVATE ctrace_settings ${with_SETTINGS})
  target_precompile_headers(${name}_headers PRIVATE ${standard_headers} ${with_HEADERS})
endfunction()

# The target must have the same settings. Executables are compiled as libraries are, to that end.
function(use_precompiled_headers target name)
  target_precompile_headers(${target} REUSE_FROM ${name}_headers)
  set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE OFF)
  target_compile_options(${target} PRIVATE -fPIC)
endfunction()
