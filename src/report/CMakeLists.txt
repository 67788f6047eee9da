add_library(ctrace_report STATIC findings.cpp summary.cpp text.cpp)
target_link_libraries(ctrace_report PUBLIC ctrace_analysis)
