add_library(ctrace_symbols STATIC symbol_file.cpp symbols.cpp)
target_link_libraries(ctrace_symbols PUBLIC ctrace_recording PRIVATE PkgConfig::dw)
use_precompiled_headers(ctrace_symbols tool)
