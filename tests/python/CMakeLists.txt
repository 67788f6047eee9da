add_executable(write_job write_job.cpp)
target_link_libraries(write_job PRIVATE ctrace_synthetic)

# CTRACE_TEST_PYTEST names a Python with pytest, pytest-xdist, pandas, pyarrow and duckdb.
foreach(name parquet plugin recording tables)
  add_test(NAME python.${name} WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
    COMMAND sh -c "exec \"\${CTRACE_TEST_PYTEST:-python3}\" -B -m pytest -q -p no:cacheprovider test_${name}.py")
  set_tests_properties(python.${name} PROPERTIES
    LABELS python TIMEOUT 600 ENVIRONMENT CTRACE_TEST_BUILD=${PROJECT_BINARY_DIR})
endforeach()
add_test(NAME gpu.python WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
  COMMAND sh -c "nvidia-smi -L | grep -q ^GPU || exit 77; exec python3 -B -m pytest -q -p no:cacheprovider test_on_gpu.py")
set_tests_properties(gpu.python PROPERTIES
  LABELS gpu SKIP_RETURN_CODE 77 RESOURCE_LOCK gpu ENVIRONMENT CTRACE_TEST_BUILD=${PROJECT_BINARY_DIR})
