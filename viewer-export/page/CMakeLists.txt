# Puts the page's sources and its two libraries into one string of the program.
set(caches $ENV{XDG_CACHE_HOME}/cupti-trace $ENV{HOME}/.cache/cupti-trace)
find_file(CTRACE_DAGRE dagre.min.js DOC "dagre's bundle, 0.8 or later, for the HTML export" NO_DEFAULT_PATH
  PATHS ${caches} /usr/share/nodejs PATH_SUFFIXES dagre dagre/dist)
find_file(CTRACE_D3 d3.min.js DOC "D3's bundle, version 7, for the HTML export" NO_DEFAULT_PATH
  PATHS ${caches} PATH_SUFFIXES d3)
set(scripts elements.js address.js recording.js links.js table.js node_table.js findings.js coverage.js flame_graph.js time.js
  replays.js folding.js layout.js drawing.js details.js graph.js search.js main.js)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS page.html page.css ${scripts})

set(page "")
if(CTRACE_DAGRE AND CTRACE_D3)
  file(READ page.html page)
  file(READ page.css styles)
  file(READ ${CTRACE_DAGRE} dagre)
  file(READ ${CTRACE_D3} d3)
  set(script "")
  foreach(name ${scripts})
    file(READ ${name} text)
    # One script needs no imports.
    string(REGEX REPLACE "import [^;]*;\n" "" text "${text}")
    string(APPEND script "${text}")
  endforeach()
  foreach(part styles script dagre d3)
    string(REPLACE "/* ${part} */" "${${part}}" page "${page}")
  endforeach()
else()
  message(WARNING "dagre.min.js or d3.min.js was not found, so this build cannot export .html. "
    "Run scripts/build.sh, or set CTRACE_DAGRE and CTRACE_D3.")
endif()
file(CONFIGURE OUTPUT page.cpp @ONLY CONTENT [[
#include "viewer-export/page/page.h"
std::string_view ctrace::page_template() { return R"ctrace_page(@page@)ctrace_page"; }
]])
target_sources(ctrace_export PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/page.cpp)
