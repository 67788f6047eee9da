# It has no sanitizer, and is always optimised, because its dlsym must end in a tail call.
add_library(cupti_trace_preload MODULE preload.cpp)
target_include_directories(cupti_trace_preload PRIVATE ${PROJECT_SOURCE_DIR})
target_compile_options(cupti_trace_preload PRIVATE ${warnings} -O2 -fno-exceptions)
target_link_libraries(cupti_trace_preload PRIVATE ${CMAKE_DL_LIBS})
target_link_options(cupti_trace_preload PRIVATE LINKER:-Bsymbolic,-z,defs,--as-needed)
set_target_properties(cupti_trace_preload PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${CMAKE_INSTALL_LIBDIR})
install(TARGETS cupti_trace_preload LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR})
