add_library(standin SHARED standin/standin.cpp standin/pm_sampling.cpp)
target_link_libraries(standin PUBLIC ctrace_settings ctrace_cuda_headers ${CMAKE_DL_LIBS})
add_library(c10 SHARED standin/allocator.cpp)
target_compile_definitions(c10 PRIVATE STANDIN_WITHOUT_C10_CUDA)
target_link_libraries(c10 PRIVATE ctrace_settings)
add_library(c10_cuda SHARED standin/allocator.cpp)
target_compile_definitions(c10_cuda PRIVATE STANDIN_WITHOUT_C10)
target_link_libraries(c10_cuda PRIVATE c10 ctrace_settings)
add_executable(standin_program standin/program.cpp standin/memory_scripts.cpp standin/rebuild_scripts.cpp
  standin/rough_scripts.cpp)
set_target_properties(standin_program PROPERTIES ENABLE_EXPORTS ON)
target_link_libraries(standin_program PRIVATE standin c10 c10_cuda)
target_compile_options(standin_program PRIVATE -g -O1)
set_target_properties(c10 c10_cuda standin standin_program PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY standin RUNTIME_OUTPUT_DIRECTORY standin)
set_target_properties(standin PROPERTIES OUTPUT_NAME cuda SOVERSION 1)

add_library(origin_probe MODULE origin_probe.cpp)
target_link_libraries(origin_probe PRIVATE ctrace_tracer)

add_library(model_probe MODULE model_probe.cpp)
target_link_libraries(model_probe PRIVATE ctrace_frameworks ctrace_tracer)

add_executable(injection_tests annotations_test.cpp counters_test.cpp decode_test.cpp frameworks_test.cpp gate_test.cpp headers_test.cpp
  library_test.cpp lifetimes_test.cpp long_run_test.cpp python_test.cpp rebuild_test.cpp start_test.cpp
  surroundings_test.cpp tables_test.cpp ../wrappers/driver_api_test.cpp ../wrappers/light_test.cpp ../wrappers/metrics_test.cpp)
target_link_libraries(injection_tests PRIVATE ctrace_test_support ctrace_cuda ctrace_frameworks ctrace_kernel_arguments
  ctrace_tracer ctrace_wrappers)
use_precompiled_headers(injection_tests test)
target_compile_definitions(injection_tests PRIVATE
  CTRACE_HEADERS="${CTRACE_CUDA_INCLUDE}:${CTRACE_CUPTI_INCLUDE}")
add_dependencies(injection_tests graph_program model_probe origin_probe standin_program)
gtest_discover_tests(injection_tests DISCOVERY_MODE PRE_TEST PROPERTIES LABELS injection TIMEOUT 300)
