# Object libraries, so that tests can reach inside. This one is all that the Vulkan layer shares.
add_library(ctrace_tracer OBJECT
  tracer.cpp
  host/exit_handler.cpp host/fork_guard.cpp host/guarded_read.cpp host/locks.cpp host/log.cpp host/safety.cpp host/threads.cpp
  origins/annotations.cpp origins/native_stack.cpp origins/origins.cpp origins/python_frames.cpp
  origins/python_layout.cpp
  output/destination.cpp output/finisher.cpp output/histograms.cpp output/maintenance.cpp output/metrics.cpp
  output/output.cpp output/recorder.cpp output/syncer.cpp output/windows.cpp)
target_link_libraries(ctrace_tracer PUBLIC ctrace_options ctrace_records ${CMAKE_DL_LIBS})
# spdlog and fmt are compiled in. Their CMake targets would link the shared fmt.
target_include_directories(ctrace_tracer SYSTEM PRIVATE
  $<TARGET_PROPERTY:spdlog::spdlog,INTERFACE_INCLUDE_DIRECTORIES>)
set_source_files_properties(host/log.cpp PROPERTIES
  COMPILE_DEFINITIONS "FMT_HEADER_ONLY;SPDLOG_FMT_EXTERNAL" SKIP_PRECOMPILE_HEADERS ON)
if(NOT CTRACE_SANITIZE)
  set_source_files_properties(host/log.cpp PROPERTIES COMPILE_OPTIONS -Os)
endif()
file(RELATIVE_PATH bin_from_lib /${CMAKE_INSTALL_LIBDIR} /${CMAKE_INSTALL_BINDIR})
set_source_files_properties(output/finisher.cpp PROPERTIES COMPILE_DEFINITIONS CTRACE_BIN_FROM_LIB="${bin_from_lib}")
use_precompiled_headers(ctrace_tracer standard)

# The layer needs this much of CUDA: its launches pass their arguments in CUDA's way.
add_library(ctrace_kernel_arguments OBJECT cuda/decode/arguments.cpp)
target_link_libraries(ctrace_kernel_arguments PUBLIC ctrace_settings ctrace_cuda_headers)

add_subdirectory(frameworks)

add_library(ctrace_cuda OBJECT
  cuda/capture_baseline.cpp cuda/devices.cpp cuda/driver.cpp cuda/graph_memory.cpp cuda/live_allocations.cpp
  cuda/live_graphs.cpp cuda/new_objects.cpp cuda/open_captures.cpp cuda/rebuild.cpp cuda/rebuilds.cpp
  cuda/cached_blocks.cpp cuda/graph_users.cpp cuda/heap_watch.cpp cuda/loaded_code.cpp cuda/stack_watch.cpp
  cuda/sample_schedule.cpp cuda/warm_ups.cpp
  cuda/calls/call_table.cpp cuda/calls/capture_calls.cpp cuda/calls/evidence.cpp cuda/calls/executable_calls.cpp
  cuda/calls/graph_calls.cpp cuda/calls/memory_calls.cpp cuda/calls/new_node.cpp cuda/calls/node_calls.cpp
  cuda/calls/stream_calls.cpp cuda/calls/thread_calls.cpp
  cuda/decode/attributes.cpp cuda/decode/functions.cpp cuda/decode/kernel.cpp cuda/decode/nodes.cpp
  cupti/activity.cpp cupti/busy_streams.cpp cupti/callbacks.cpp cupti/clock.cpp cupti/device_buffers.cpp
  cupti/engine.cpp cupti/flusher.cpp cupti/functions.cpp cupti/gate.cpp
  cupti/hardware_counters.cpp cupti/ids.cpp cupti/pm_sampler.cpp cupti/quirks.cpp cupti/sampling.cpp cupti/search.cpp
  origins/nvtx.cpp origins/nvtx_payloads.cpp)
target_link_libraries(ctrace_cuda PUBLIC ctrace_tracer ctrace_kernel_arguments)
use_precompiled_headers(ctrace_cuda standard)

add_library(ctrace_wrappers OBJECT
  wrappers/contexts.cpp wrappers/driver_api.cpp wrappers/instrumented_copies.cpp wrappers/instrumented_copy.cpp
  wrappers/instrumented_graph.cpp wrappers/interception.cpp wrappers/light_calls.cpp wrappers/light_engine.cpp
  wrappers/locator.cpp wrappers/marker_plan.cpp wrappers/objects.cpp wrappers/replay_markers.cpp
  wrappers/replay_timer.cpp wrappers/wrapped_call.cpp)
target_link_libraries(ctrace_wrappers PUBLIC ctrace_tracer ctrace_kernel_arguments)
use_precompiled_headers(ctrace_wrappers standard)

add_subdirectory(preload)

# A library to be loaded into other people's programs, which exports what exports.map beside it names.
# libstdc++ is linked in because the program's own may be older than ours. The library is never unloaded:
# CUPTI and its own thread keep pointers into it.
function(add_injected_library name)
  add_library(${name} MODULE ${ARGN})
  target_link_libraries(${name} PRIVATE ctrace_tracer ctrace_kernel_arguments)
  use_precompiled_headers(${name} standard)
  target_link_options(${name} PRIVATE
    LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map,-z,nodelete,--as-needed,--gc-sections)
  if(NOT CTRACE_SANITIZE)
    target_link_options(${name} PRIVATE -static-libstdc++ LINKER:-z,defs)
  endif()
  set_target_properties(${name} PROPERTIES
    DEFINE_SYMBOL ""
    INSTALL_RPATH $ORIGIN/cupti-trace/injected
    LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${CMAKE_INSTALL_LIBDIR})
  install(TARGETS ${name} LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR})
endfunction()

add_injected_library(cupti_trace entry_points.cpp)
target_link_libraries(cupti_trace PRIVATE ctrace_cuda ctrace_frameworks ctrace_wrappers)
add_dependencies(cupti_trace cupti_trace_preload)

if(Vulkan_FOUND)
  add_subdirectory(vulkan)
endif()
