add_library(floor MODULE floor.cpp)
target_link_libraries(floor PRIVATE ctrace_settings ctrace_cuda_headers ${CMAKE_DL_LIBS})

find_package(benchmark REQUIRED)
add_executable(analysis_benchmark analysis_benchmark.cpp)
target_link_libraries(analysis_benchmark PRIVATE ctrace_test_support ctrace_synthetic benchmark::benchmark_main)
