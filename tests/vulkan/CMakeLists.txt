add_library(VkLayer_extension MODULE extension_layer.cpp)
target_link_libraries(VkLayer_extension PRIVATE ctrace_settings)
target_include_directories(VkLayer_extension SYSTEM PRIVATE ${Vulkan_INCLUDE_DIRS})
configure_file(extension_layer.json.in layer/VkLayer_extension.json COPYONLY)

add_executable(vulkan_scenes scenes.cpp)
target_link_libraries(vulkan_scenes PRIVATE ctrace_settings Vulkan::Vulkan ${CMAKE_DL_LIBS})
target_compile_options(vulkan_scenes PRIVATE -g -O1 -Wno-missing-field-initializers)

add_executable(vulkan_tests layer_test.cpp module_image_test.cpp)
target_link_libraries(vulkan_tests PRIVATE ctrace_test_support ctrace_module_images)
use_precompiled_headers(vulkan_tests test)
add_dependencies(vulkan_tests VkLayer_cupti_trace VkLayer_extension vulkan_scenes)
gtest_discover_tests(vulkan_tests DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES PROPERTIES LABELS vulkan)
gtest_discover_tests(vulkan_tests TEST_PREFIX gpu. TEST_FILTER Layer.* DISCOVERY_MODE PRE_TEST
  PROPERTIES LABELS gpu ENVIRONMENT CTRACE_TEST_GPU=1 RESOURCE_LOCK gpu)
