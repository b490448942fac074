add_executable(heddle child.c main.c options.c params.c program.c run.c source.c)
target_link_libraries(heddle PRIVATE heddle_launch)
set_target_properties(heddle PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

pkg_check_modules(LIBELF REQUIRED IMPORTED_TARGET libelf)

# These are loaded into other people's programs, ahead of any sanitizer's runtime.
foreach(name redirect nothing)
    add_library(heddle-${name} MODULE ${name}.c)
    target_include_directories(heddle-${name} PRIVATE ${PROJECT_SOURCE_DIR})
    target_compile_options(heddle-${name} PRIVATE -fno-sanitize=all)
    target_link_options(heddle-${name} PRIVATE -fno-sanitize=all)
    set_target_properties(heddle-${name} PROPERTIES
        LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/heddle)
    add_dependencies(heddle heddle-${name})
    install(TARGETS heddle-${name} LIBRARY DESTINATION lib/heddle)
endforeach()
target_link_libraries(heddle-redirect PRIVATE PkgConfig::LIBELF ${CMAKE_DL_LIBS})
