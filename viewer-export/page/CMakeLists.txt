# Puts the page's sources and dagre into one string of the program.
find_file(CTRACE_DAGRE dagre.min.js DOC "dagre's bundle, 0.8 or later, for the HTML export" NO_DEFAULT_PATH
  PATHS $ENV{XDG_CACHE_HOME}/cupti-trace/dagre $ENV{HOME}/.cache/cupti-trace/dagre /usr/share/nodejs/dagre/dist)
set(scripts common.js tables.js chart.js layout.js details.js drawing.js main.js)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS page.html page.css ${scripts})

set(page "")
if(CTRACE_DAGRE)
  file(READ page.html page)
  file(READ page.css styles)
  file(READ ${CTRACE_DAGRE} dagre)
  set(script "")
  foreach(name ${scripts})
    file(READ ${name} text)
    # One script needs no imports.
    string(REGEX REPLACE "import [^;]*;\n" "" text "${text}")
    string(APPEND script "${text}")
  endforeach()
  string(REPLACE "/* styles */" "${styles}" page "${page}")
  string(REPLACE "/* script */" "${script}" page "${page}")
  string(REPLACE "/* dagre */" "${dagre}" page "${page}")
else()
  message(WARNING "dagre.min.js was not found, so this build cannot export .html. Run scripts/build.sh, or set CTRACE_DAGRE.")
endif()
file(CONFIGURE OUTPUT page.cpp @ONLY CONTENT [[
#include "viewer-export/page/page.h"
std::string_view ctrace::page_template() { return R"ctrace_page(@page@)ctrace_page"; }
]])
target_sources(ctrace_export PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/page.cpp)
