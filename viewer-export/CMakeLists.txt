add_library(ctrace_export STATIC
  annotation_timeline.cpp call_arguments.cpp chrome_json.cpp detail.cpp dot.cpp export.cpp gpu_timeline.cpp gpu_tracks.cpp host_timeline.cpp
  html.cpp page_arguments.cpp page_graph.cpp page_replays.cpp page_reports.cpp
  node_arguments.cpp pftrace.cpp picture.cpp output.cpp timeline.cpp work_styles.cpp)
target_link_libraries(ctrace_export PUBLIC ctrace_report PRIVATE ZLIB::ZLIB)
use_precompiled_headers(ctrace_export tool)
find_path(CTRACE_PROTOZERO_INCLUDE protozero/pbf_writer.hpp REQUIRED)
target_include_directories(ctrace_export SYSTEM PRIVATE ${CTRACE_PROTOZERO_INCLUDE})
add_subdirectory(page)
