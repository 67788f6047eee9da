add_library(ctrace_module_images OBJECT module_image.cpp ptx.cpp)
target_link_libraries(ctrace_module_images PUBLIC ctrace_settings ${CMAKE_DL_LIBS})
use_precompiled_headers(ctrace_module_images standard)

add_injected_library(VkLayer_cupti_trace
  collector.cpp command_buffers.cpp command_graph.cpp device.cpp engine.cpp gpu_clock.cpp instance.cpp labels.cpp
  layer.cpp modules.cpp queries.cpp submissions.cpp)
target_link_libraries(VkLayer_cupti_trace PRIVATE ctrace_module_images)
target_include_directories(VkLayer_cupti_trace SYSTEM PRIVATE ${Vulkan_INCLUDE_DIRS})
target_compile_options(VkLayer_cupti_trace PRIVATE -Wno-missing-field-initializers)

set(manifests ${CMAKE_INSTALL_DATADIR}/vulkan/explicit_layer.d)
file(RELATIVE_PATH lib_from_manifest /${manifests} /${CMAKE_INSTALL_LIBDIR})
configure_file(manifest.json.in ${PROJECT_BINARY_DIR}/${manifests}/VkLayer_cupti_trace.json @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/${manifests}/VkLayer_cupti_trace.json DESTINATION ${manifests})
