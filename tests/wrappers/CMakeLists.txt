add_library(graph_standin SHARED driver.cpp gpu.cpp)
target_link_libraries(graph_standin PUBLIC ctrace_settings ctrace_cuda_headers)
# As in the real driver, its own functions are not the preloaded ones.
target_link_options(graph_standin PRIVATE LINKER:-Bsymbolic)
set_target_properties(graph_standin PROPERTIES OUTPUT_NAME cuda SOVERSION 1 CXX_VISIBILITY_PRESET default)

add_executable(graph_program program.cpp)
target_link_libraries(graph_program PRIVATE graph_standin ${CMAKE_DL_LIBS})
target_compile_options(graph_program PRIVATE -g -O1)
