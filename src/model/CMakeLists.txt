add_library(ctrace_model STATIC
  capture_variables.cpp conditional_work.cpp executable.cpp executable_editor.cpp failures.cpp graph.cpp graph_editor.cpp graph_memory.cpp
  graph_labels.cpp module_tree.cpp origins.cpp short_name.cpp stacks.cpp
  infer_launches.cpp join_work.cpp layout.cpp load_process.cpp memory.cpp periods.cpp process.cpp read_records.cpp replay_changes.cpp
  evicted_rebuilds.cpp left_out_rebuilds.cpp overwritten_samples.cpp strings.cpp trace.cpp wait_calls.cpp instrumented_work.cpp untimed_work.cpp user_code.cpp waits.cpp xla.cpp)
target_link_libraries(ctrace_model PUBLIC ctrace_recording)
use_precompiled_headers(ctrace_model tool)
