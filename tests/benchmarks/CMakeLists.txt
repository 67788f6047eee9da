add_library(floor MODULE floor.cpp)
target_link_libraries(floor PRIVATE ctrace_settings ctrace_cuda_headers ${CMAKE_DL_LIBS})
