target_sources(ctrace_analysis PRIVATE builds.cpp call_not_captured.cpp capture_abandoned.cpp capture_broken.cpp
  capture_history.cpp capture_unjoined.cpp diagnosis.cpp fault.cpp gpu_fault.cpp graph_cache_growth.cpp
  graph_memory_leak.cpp host_memory_captured.cpp inquiry.cpp instantiate_failed.cpp launch_failed.cpp
  memory_node_race.cpp recapture_churn.cpp running_nodes.cpp stale_pointer.cpp unfinished_call.cpp update_failed.cpp update_ignored.cpp
  work_outside_capture.cpp
  callers.cpp code_unloaded.cpp frozen_argument.cpp graph_call_failed.cpp no_graph_launched.cpp released_blocks.cpp
  unchecked.cpp)
