find_package(GTest REQUIRED)
find_package(Vulkan 1.3 REQUIRED)
include(GoogleTest)

# Tests compare sizes with plain numbers, and are quicker to build than to run.
add_library(ctrace_test_settings INTERFACE)
target_compile_options(ctrace_test_settings INTERFACE -Wno-sign-compare -O0 -UNDEBUG)
target_link_libraries(ctrace_test_settings INTERFACE ctrace_tool_settings GTest::gmock_main)
add_precompiled_headers(test HEADERS <gmock/gmock.h> <nlohmann/json.hpp> <regex> SETTINGS ctrace_test_settings)

add_library(ctrace_test_support STATIC support/expected.cpp support/queries.cpp support/subprocess.cpp)
target_link_libraries(ctrace_test_support PUBLIC ctrace_export ctrace_loading ctrace_test_settings)
use_precompiled_headers(ctrace_test_support test)
target_compile_definitions(ctrace_test_support PUBLIC
  CTRACE_SOURCE_FOLDER="${PROJECT_SOURCE_DIR}" CTRACE_BUILD_FOLDER="${PROJECT_BINARY_DIR}")
add_dependencies(ctrace_test_support cupti-trace cupti_trace)

add_library(ctrace_synthetic STATIC support/synthetic.cpp)
target_link_libraries(ctrace_synthetic PUBLIC ctrace_recording)
use_precompiled_headers(ctrace_synthetic tool)

add_subdirectory(benchmarks)
add_subdirectory(gpu)
add_subdirectory(injection)
add_subdirectory(python)
add_subdirectory(wrappers)
add_subdirectory(vulkan)

# scripts/fuzz.sh links them; this is for the compiler's warnings and clang-tidy.
add_library(fuzz_sources OBJECT fuzz/fuzz_recording.cpp fuzz/make_seeds.cpp fuzz/mutate_records.cpp)
target_link_libraries(fuzz_sources PRIVATE ctrace_export ctrace_test_settings)
use_precompiled_headers(fuzz_sources test)

add_executable(anonymise recordings/anonymise.cpp)
target_link_libraries(anonymise PRIVATE ctrace_recording ctrace_test_settings)
use_precompiled_headers(anonymise test)
add_executable(signal_counter cli/signal_counter.cpp)
target_link_libraries(signal_counter PRIVATE ctrace_settings)

add_executable(tool_tests
  analysis/builds_test.cpp analysis/callers_test.cpp analysis/critical_path_test.cpp analysis/graph_diff_test.cpp
  cli/check_test.cpp cli/commands_test.cpp cli/files_test.cpp cli/input_test.cpp cli/manual_test.cpp cli/report_test.cpp
  cli/false_findings_test.cpp cli/launchers_test.cpp cli/limits_test.cpp cli/verdicts_test.cpp
  cli/run_test.cpp model/damage_test.cpp model/origins_test.cpp options/options_test.cpp recording/codec_test.cpp
  recording/file_test.cpp report/summary_test.cpp symbols/symbols_test.cpp
  viewer-export/dot_test.cpp viewer-export/html_test.cpp viewer-export/perfetto_test.cpp
  analysis/folding_test.cpp model/editing_test.cpp model/xla_test.cpp
  cli/advise_test.cpp cli/diff_test.cpp cli/steps_test.cpp analysis/occupancy_test.cpp cli/parts_test.cpp
  report/counters_test.cpp)
target_link_libraries(tool_tests PRIVATE ctrace_test_support ctrace_options ctrace_synthetic ctrace_cuda_headers
  SQLite::SQLite3)
use_precompiled_headers(tool_tests test)
target_compile_definitions(tool_tests PRIVATE CTRACE_CMAKE="${CMAKE_COMMAND}")
add_dependencies(tool_tests graph_program signal_counter standin_program)
# Perfetto's trace processor is the one of its web UI.
set(in_browser Page.*:Perfetto.*)
gtest_discover_tests(tool_tests TEST_FILTER -${in_browser} DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES PROPERTIES TIMEOUT 600)
gtest_discover_tests(tool_tests TEST_FILTER ${in_browser} DISCOVERY_MODE PRE_TEST PROPERTIES LABELS browser TIMEOUT 600)
gtest_discover_tests(tool_tests TEST_PREFIX gpu. TEST_FILTER *OnAGpu DISCOVERY_MODE PRE_TEST
  PROPERTIES LABELS gpu ENVIRONMENT CTRACE_TEST_GPU=1 RESOURCE_LOCK gpu)

add_custom_target(quick_tests DEPENDS gpu_tests injection_tests tool_tests vulkan_tests)
