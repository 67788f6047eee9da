# Puts the Python sources into one string of the library, in which they need no imports of each other.
set(scripts versions.py modules.py operations.py inductor.py fx_graphs.py skips.py compilations.py answers.py)
list(TRANSFORM scripts PREPEND pytorch/)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${scripts})
set(script "from __future__ import annotations\n")
foreach(name ${scripts})
  file(READ ${name} text)
  string(REGEX REPLACE "from (\\.|__future__)[^\n]*\n" "" text "${text}")
  string(APPEND script "${text}")
endforeach()
file(CONFIGURE OUTPUT pytorch_script.cpp @ONLY CONTENT [[
#include "injection/frameworks/pytorch.h"
std::string_view ctrace::injection::pytorch_script() { return R"ctrace_script(@script@)ctrace_script"; }
]])

add_library(ctrace_frameworks OBJECT
  allocators.cpp autograd.cpp frame_variables.cpp model_origins.cpp optimizers.cpp python_thread.cpp pytorch.cpp
  ${CMAKE_CURRENT_BINARY_DIR}/pytorch_script.cpp
  ../host/imports.cpp ../origins/python_variables.cpp)
target_link_libraries(ctrace_frameworks PUBLIC ctrace_tracer)
use_precompiled_headers(ctrace_frameworks standard)
