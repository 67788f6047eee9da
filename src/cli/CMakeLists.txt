add_executable(cupti-trace
  check.cpp child.cpp console.cpp ctl.cpp diff.cpp doctor.cpp dump.cpp export.cpp finish.cpp finish_step.cpp
  interruption.cpp loading.cpp main.cpp manual.cpp name_lock.cpp one_time_server.cpp open.cpp program.cpp
  progress_bar.cpp report.cpp run.cpp run_files.cpp setup.cpp advise.cpp parquet.cpp)
target_link_libraries(cupti-trace PRIVATE ctrace_export ctrace_loading ctrace_options ctrace_tables CLI11::CLI11 ${CMAKE_DL_LIBS})
use_precompiled_headers(cupti-trace tool)
# These only parse and describe the command line, and CLI11 is slow to optimise.
set_source_files_properties(main.cpp manual.cpp PROPERTIES COMPILE_OPTIONS -O0 SKIP_PRECOMPILE_HEADERS ON)

file(RELATIVE_PATH data_from_bin /${CMAKE_INSTALL_BINDIR} /${CMAKE_INSTALL_DATADIR})
file(RELATIVE_PATH lib_from_bin /${CMAKE_INSTALL_BINDIR} /${CMAKE_INSTALL_LIBDIR})
set_source_files_properties(setup.cpp PROPERTIES
  COMPILE_DEFINITIONS "CTRACE_LIB_FROM_BIN=\"${lib_from_bin}\";CTRACE_DATA_FROM_BIN=\"${data_from_bin}\"")
set_target_properties(cupti-trace PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${CMAKE_INSTALL_BINDIR}
  INSTALL_RPATH $ORIGIN/${lib_from_bin}/cupti-trace)
install(TARGETS cupti-trace)

function(install_manual form folder name)
  set(file ${PROJECT_BINARY_DIR}/${folder}/${name})
  file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/${folder})
  add_custom_command(TARGET cupti-trace POST_BUILD COMMAND cupti-trace print-manual ${form} > ${file} BYPRODUCTS ${file})
  install(FILES ${file} DESTINATION ${folder})
endfunction()
install_manual(man ${CMAKE_INSTALL_MANDIR}/man1 cupti-trace.1)
install_manual(bash ${CMAKE_INSTALL_DATADIR}/bash-completion/completions cupti-trace)
install_manual(zsh ${CMAKE_INSTALL_DATADIR}/zsh/site-functions _cupti-trace)
