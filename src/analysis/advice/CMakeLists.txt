target_sources(ctrace_analysis PRIVATE advice.cpp advisor.cpp batch_sizes.cpp eager_regions.cpp frame_sizes.cpp
  graph_breaks.cpp graph_memory.cpp graph_overheads.cpp idle_waits.cpp obstacles.cpp padding.cpp places.cpp
  regions.cpp remedies.cpp small_grids.cpp)
