find_file(HEDDLE_DYGRAPHS dygraph.min.js PATH_SUFFIXES share/javascript/dygraphs
    DOC "The charting library of the report (Debian: libjs-dygraphs)")
if(HEDDLE_DYGRAPHS)
    set(library ${HEDDLE_DYGRAPHS})
else()
    message(STATUS "No dygraphs: reports will have no roofline or time series")
endif()

set(scripts parts.js kernels.js changes.js listing.js roofline.js time.js heat_maps.js main.js)
list(TRANSFORM scripts PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/page/)
set(page ${CMAKE_CURRENT_BINARY_DIR}/page.html)
add_custom_command(OUTPUT ${page}
    COMMAND ${CMAKE_COMMAND} "-Dlibrary=${library}" "-Dscripts=${scripts}" "-Doutput=${page}"
        -P ${CMAKE_CURRENT_SOURCE_DIR}/page/join.cmake
    DEPENDS page/join.cmake page/report.html page/report.css ${scripts} ${library} VERBATIM)
set_source_files_properties(write_html.c PROPERTIES OBJECT_DEPENDS ${page}
    COMPILE_DEFINITIONS "HD_PAGE_FILE=\"${page}\";HD_HAS_CHARTS=$<BOOL:${library}>")

add_executable(heddle-report analysis.c bottleneck.c main.c metrics.c model.c read_profile.c
    read_samples.c reader.c slow_line.c tables.c write_csv.c write_html.c write_text.c)
target_include_directories(heddle-report SYSTEM PRIVATE ${HDF5_INCLUDE_DIRS})
target_link_libraries(heddle-report PRIVATE
    heddle_run heddle_config PkgConfig::JANSSON ${HDF5_ARCHIVE} sz z m ${CMAKE_DL_LIBS})
set_target_properties(heddle-report PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/heddle)
install(TARGETS heddle-report RUNTIME DESTINATION lib/heddle)
