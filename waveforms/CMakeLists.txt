pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET GLOBAL jansson)

add_library(heddle_waveforms STATIC json_text.c stats.c timeline.c writer_process.c)
target_link_libraries(heddle_waveforms PUBLIC heddle_base PRIVATE PkgConfig::JANSSON ${CMAKE_DL_LIBS})

add_subdirectory(waves)
add_subdirectory(hdf5)
add_dependencies(heddle_waveforms heddle-hdf5)
