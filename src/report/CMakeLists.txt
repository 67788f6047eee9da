add_library(ctrace_report STATIC comparison.cpp critical_path_report.cpp findings.cpp graphs_report.cpp history_report.cpp
  launches_report.cpp light_notes.cpp memory_report.cpp nodes_report.cpp origins_report.cpp ranks_report.cpp reports.cpp
  steps_report.cpp summary.cpp table.cpp text.cpp coverage_report.cpp step_notes.cpp advice.cpp places.cpp counter_columns.cpp
  columns.cpp origin_keys.cpp)
target_link_libraries(ctrace_report PUBLIC ctrace_analysis)
use_precompiled_headers(ctrace_report tool)
