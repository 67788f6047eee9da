# An object library, so that tests can reach the decoders.
add_library(ctrace_injection OBJECT
  activity.cpp callbacks.cpp construction.cpp cupti_search.cpp destination.cpp exit_gate.cpp finisher.cpp
  flusher.cpp graph_memory.cpp guest.cpp live_graphs.cpp log.cpp open_captures.cpp recorder.cpp replay_timing.cpp tallies.cpp
  timing_switch.cpp tracer.cpp turns.cpp upkeep.cpp vendor.cpp window.cpp
  calls/call_table.cpp calls/capture_calls.cpp calls/evidence.cpp calls/executable_calls.cpp calls/graph_calls.cpp
  calls/memory_calls.cpp calls/new_node.cpp calls/node_calls.cpp calls/stream_calls.cpp
  decode/arguments.cpp decode/attributes.cpp decode/functions.cpp decode/kernel.cpp decode/nodes.cpp
  origins/annotations.cpp origins/native_stack.cpp origins/nvtx.cpp origins/origins.cpp
  origins/python_frames.cpp)
target_link_libraries(ctrace_injection PUBLIC ctrace_options ctrace_records ctrace_cuda_headers ${CMAKE_DL_LIBS})
# spdlog and fmt are compiled in. Their CMake targets would link the shared fmt.
target_include_directories(ctrace_injection SYSTEM PRIVATE
  $<TARGET_PROPERTY:spdlog::spdlog,INTERFACE_INCLUDE_DIRECTORIES>)
set_source_files_properties(log.cpp PROPERTIES COMPILE_DEFINITIONS "FMT_HEADER_ONLY;SPDLOG_FMT_EXTERNAL")
file(RELATIVE_PATH bin_from_lib /${CMAKE_INSTALL_LIBDIR} /${CMAKE_INSTALL_BINDIR})
set_source_files_properties(finisher.cpp PROPERTIES COMPILE_DEFINITIONS CTRACE_BIN_FROM_LIB="${bin_from_lib}")

# A library to be loaded into other people's programs, which exports what exports.map beside it names.
# libstdc++ is linked in because the program's own may be older than ours. The library is never unloaded:
# CUPTI and its own thread keep pointers into it.
function(add_guest_library name)
  add_library(${name} MODULE ${ARGN})
  target_link_libraries(${name} PRIVATE ctrace_injection)
  target_link_options(${name} PRIVATE
    LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map,-z,nodelete,--as-needed,--gc-sections)
  if(NOT CTRACE_SANITIZE)
    target_link_options(${name} PRIVATE -static-libstdc++ LINKER:-z,defs)
  endif()
  set_target_properties(${name} PROPERTIES
    INSTALL_RPATH $ORIGIN/cupti-trace/guest
    LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${CMAKE_INSTALL_LIBDIR})
  install(TARGETS ${name} LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR})
endfunction()

add_guest_library(cupti_trace entry_points.cpp)

if(Vulkan_FOUND)
  add_subdirectory(vulkan)
endif()
