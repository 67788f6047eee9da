add_library(floor MODULE floor.cpp)
target_link_libraries(floor PRIVATE ctrace_settings ctrace_cuda_headers ${CMAKE_DL_LIBS})

find_package(benchmark REQUIRED)
add_executable(analysis_benchmark analysis_benchmark.cpp)
target_link_libraries(analysis_benchmark PRIVATE ctrace_test_support ctrace_synthetic benchmark::benchmark_main)
use_precompiled_headers(analysis_benchmark test)

add_executable(call_benchmark call_benchmark.cpp)
target_link_libraries(call_benchmark PRIVATE standin ctrace_test_support benchmark::benchmark)
set_source_files_properties(call_benchmark.cpp PROPERTIES COMPILE_OPTIONS -O2)
