if(CMAKE_CUDA_COMPILER)
  find_package(CUDAToolkit REQUIRED)
  add_executable(scenes programs/scene.cu programs/building.cu programs/launching.cu programs/nesting.cu
    programs/changing.cu programs/origins.cu programs/random_graphs.cu programs/ordering.cu
    programs/capture_mistakes.cu programs/executable_mistakes.cu programs/memory_mistakes.cu programs/timing.cu
    programs/call_mistakes.cu programs/workloads.cu programs/every_step.cu programs/long_runs.cu programs/rough_hosts.cu
    programs/advice_cases.cu programs/instrumented.cu
    programs/account.cpp programs/semaphore.cpp)
  target_include_directories(scenes SYSTEM PRIVATE ${Vulkan_INCLUDE_DIRS})
  set_source_files_properties(programs/semaphore.cpp PROPERTIES COMPILE_OPTIONS -Wno-missing-field-initializers)
  target_link_libraries(scenes PRIVATE CUDA::cuda_driver ctrace_cuda_headers ctrace_recording)
  string(REPLACE -O3 "" CMAKE_CUDA_FLAGS_RELEASE "${CMAKE_CUDA_FLAGS_RELEASE}")
  target_compile_options(scenes PRIVATE $<$<COMPILE_LANGUAGE:CUDA>:-g -O1>)
  set_source_files_properties(programs/instrumented.cu PROPERTIES COMPILE_DEFINITIONS CUDA_API_PER_THREAD_DEFAULT_STREAM)
  # Without this, the driver's stub would be found at run time.
  set_target_properties(scenes PROPERTIES CUDA_SEPARABLE_COMPILATION ON SKIP_BUILD_RPATH ON UNITY_BUILD OFF)
endif()

add_executable(gpu_tests
  advice_test.cpp counters_test.cpp
  building_test.cpp changing_test.cpp clients_test.cpp driver_account_test.cpp findings_test.cpp launching_test.cpp light_test.cpp
  host_safety_test.cpp long_run_test.cpp models_test.cpp origins_test.cpp profile_test.cpp traced.cpp vulkan_test.cpp)
target_link_libraries(gpu_tests PRIVATE ctrace_test_support)
use_precompiled_headers(gpu_tests test)
gtest_discover_tests(gpu_tests TEST_FILTER Recorded* NO_PRETTY_VALUES DISCOVERY_MODE PRE_TEST)
gtest_discover_tests(gpu_tests TEST_PREFIX gpu. NO_PRETTY_VALUES DISCOVERY_MODE PRE_TEST
  PROPERTIES LABELS gpu ENVIRONMENT CTRACE_TEST_GPU=1 RESOURCE_LOCK gpu)
