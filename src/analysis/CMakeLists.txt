add_library(ctrace_analysis STATIC critical_path.cpp eager_work.cpp folding.cpp frameworks.cpp gpu_ranges.cpp
  graph_diff.cpp graph_groups.cpp graph_selection.cpp history.cpp kernel_pointers.cpp match.cpp naming.cpp
  node_fields.cpp profile.cpp ran_before.cpp statistics.cpp time_sums.cpp units.cpp
  call_sites.cpp gpu_requests.cpp graph_costs.cpp graph_pools.cpp duration_counts.cpp hardware_counters.cpp occupancy.cpp overview.cpp replay_groups.cpp)
target_link_libraries(ctrace_analysis PUBLIC ctrace_model)
use_precompiled_headers(ctrace_analysis tool)
add_subdirectory(advice)
add_subdirectory(comparison)
add_subdirectory(findings)
add_subdirectory(steps)
