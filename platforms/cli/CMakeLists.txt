add_executable(heddle child.c delegate.c libraries.c main.c options.c params.c program.c run.c
    source.c wave_options.c)
add_dependencies(heddle heddle-report heddle-sweep)
target_compile_definitions(heddle PRIVATE HD_VERSION="${PROJECT_VERSION}")
target_link_libraries(heddle PRIVATE heddle_run ${CMAKE_DL_LIBS})
target_link_options(heddle PRIVATE -static-libgcc) # one library less to load, for one division
set_target_properties(heddle PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

foreach(name simulator redirect nothing)
    add_library(heddle-${name} MODULE ${name}.c)
    target_include_directories(heddle-${name} PRIVATE ${PROJECT_SOURCE_DIR})
    set_target_properties(heddle-${name} PROPERTIES
        LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/heddle)
    add_dependencies(heddle heddle-${name})
    install(TARGETS heddle-${name} LIBRARY DESTINATION lib/heddle)
endforeach()

pkg_check_modules(LIBELF REQUIRED IMPORTED_TARGET libelf)
target_link_libraries(heddle-simulator PRIVATE heddle_launch heddle_replay)
target_link_options(heddle-simulator PRIVATE
    LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/simulator.map)
target_sources(heddle-redirect PRIVATE fast_start.c keep_ptx.c ${PROJECT_SOURCE_DIR}/base/pages.c)
target_link_libraries(heddle-redirect PRIVATE PkgConfig::LIBELF ${CMAKE_DL_LIBS})
target_sources(heddle-redirect PRIVATE static_libraries.c ../cuda/entry_points.c
    ${PROJECT_SOURCE_DIR}/base/error.c)
target_include_directories(heddle-redirect PRIVATE ${PROJECT_SOURCE_DIR}/include)

# These are loaded into other people's programs, ahead of any sanitizer's runtime.
foreach(target heddle-redirect heddle-nothing)
    target_compile_options(${target} PRIVATE -fno-sanitize=all)
    target_link_options(${target} PRIVATE -fno-sanitize=all)
endforeach()
