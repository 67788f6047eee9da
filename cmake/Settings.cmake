# The language, warnings and include paths that every target shares.
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)

# -O3 takes longer to build, and all figures in docs/overhead.md are of -O2.
string(REPLACE -O3 -O2 CMAKE_CXX_FLAGS_RELEASE "${CMAKE_CXX_FLAGS_RELEASE}")

find_package(Threads REQUIRED)

add_library(ctrace_settings INTERFACE)
target_include_directories(ctrace_settings INTERFACE ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR})
target_compile_definitions(ctrace_settings INTERFACE CTRACE_VERSION="${PROJECT_VERSION}")
target_link_libraries(ctrace_settings INTERFACE Threads::Threads)
set(warnings -Wall -Wextra -Wshadow -Wconversion $<$<BOOL:${CTRACE_WERROR}>:-Werror>)
# GCC 12 raises these falsely inside std::string, std::optional and std::variant.
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  list(APPEND warnings -Wno-restrict -Wno-maybe-uninitialized)
  # These too, depending on which files a unity build joins. clang-tidy runs Clang's forms of them.
  list(APPEND warnings -Wno-array-bounds -Wno-stringop-overflow -Wno-stringop-overread)
  # And this one wherever a unity build includes a .cpp file.
  list(APPEND warnings -Wno-subobject-linkage)
endif()
target_compile_options(ctrace_settings INTERFACE
  "$<$<COMPILE_LANGUAGE:CXX>:${warnings};-ffunction-sections;-fdata-sections>")

if(CTRACE_SANITIZE)
  target_compile_options(ctrace_settings INTERFACE -fsanitize=${CTRACE_SANITIZE} -fno-sanitize-recover=all)
  target_compile_definitions(ctrace_settings INTERFACE CTRACE_CHECK_LOCK_ORDER)
  target_link_options(ctrace_settings INTERFACE -fsanitize=${CTRACE_SANITIZE})
endif()
if(CTRACE_FUZZ)
  # Following comparisons takes most of the time, and the mutator knows the format.
  target_compile_options(ctrace_settings INTERFACE -fno-sanitize-coverage=trace-cmp,indirect-calls,stack-depth)
endif()
