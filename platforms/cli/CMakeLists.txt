add_executable(heddle child.c main.c options.c params.c program.c run.c source.c)
target_link_libraries(heddle PRIVATE heddle_launch)
set_target_properties(heddle PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

# It is loaded into other people's programs, ahead of any sanitizer's runtime.
add_library(heddle-redirect MODULE redirect.c)
target_compile_options(heddle-redirect PRIVATE -fno-sanitize=all)
target_link_options(heddle-redirect PRIVATE -fno-sanitize=all)
target_link_libraries(heddle-redirect PRIVATE ${CMAKE_DL_LIBS})
set_target_properties(heddle-redirect PROPERTIES
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/heddle)
add_dependencies(heddle heddle-redirect)
install(TARGETS heddle-redirect LIBRARY DESTINATION lib/heddle)
