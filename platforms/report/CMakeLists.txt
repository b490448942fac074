find_file(HEDDLE_DYGRAPHS dygraph.min.js PATH_SUFFIXES share/javascript/dygraphs
    DOC "The charting library of the report (Debian: libjs-dygraphs)")
if(HEDDLE_DYGRAPHS)
    set(library ${HEDDLE_DYGRAPHS})
else()
    message(STATUS "No dygraphs: reports will have no roofline or time series")
endif()

# join_page(NAME LIBRARY SCRIPT...) makes NAME.html, and sets NAME to its path.
function(join_page name library)
    set(scripts parts.js ${ARGN})
    list(TRANSFORM scripts PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/page/)
    set(output ${CMAKE_CURRENT_BINARY_DIR}/${name}.html)
    add_custom_command(OUTPUT ${output}
        COMMAND ${CMAKE_COMMAND} "-Dlibrary=${library}" "-Dscripts=${scripts}" "-Doutput=${output}"
            -P ${CMAKE_CURRENT_SOURCE_DIR}/page/join.cmake
        DEPENDS page/join.cmake page/report.html page/report.css ${scripts} ${library} VERBATIM)
    set(${name} ${output} PARENT_SCOPE)
endfunction()

join_page(page "${library}" kernels.js changes.js listing.js roofline.js time.js heat_maps.js main.js)
join_page(sweep_page "" sweep/plot.js sweep/fronts.js sweep/effects.js sweep/grid.js sweep/main.js)
set_source_files_properties(write_html.c PROPERTIES OBJECT_DEPENDS "${page};${sweep_page}"
    COMPILE_DEFINITIONS
    "HD_PAGE_FILE=\"${page}\";HD_SWEEP_PAGE_FILE=\"${sweep_page}\";HD_HAS_CHARTS=$<BOOL:${library}>")

# A sweep finds each run's bottleneck with the same code.
add_library(heddle_report STATIC analysis.c bottleneck.c metrics.c model.c program.c read_profile.c
    read_samples.c reader.c slow_line.c tables.c write_csv.c)
target_include_directories(heddle_report SYSTEM PUBLIC ${HDF5_INCLUDE_DIRS})
target_link_libraries(heddle_report PUBLIC
    heddle_run heddle_config PkgConfig::JANSSON ${HDF5_ARCHIVE} sz z m ${CMAKE_DL_LIBS})

add_executable(heddle-report main.c sweep_analysis.c sweep_reader.c sweep_text.c write_html.c
    write_text.c)
target_link_libraries(heddle-report PRIVATE heddle_report)
set_target_properties(heddle-report PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/heddle)
install(TARGETS heddle-report RUNTIME DESTINATION lib/heddle)
