# The driver API's work is done inside each libcudart, and libcuda.so.1 only forwards to it.
target_sources(heddle_cuda PRIVATE arrays.c contexts.c copies.c device.c dispatch.c functions.c
    graphs.c grid_sync.c handlers.c image.c jit.c modules.c pointers.c results.c virtual_memory.c)

add_library(heddle_libcuda SHARED libcuda.c)
target_include_directories(heddle_libcuda PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(heddle_libcuda PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
# A program may open it only to look for entry points, and have no sanitizer's runtime.
target_compile_options(heddle_libcuda PRIVATE -fno-sanitize=all)
target_link_options(heddle_libcuda PRIVATE -fno-sanitize=all LINKER:-Bsymbolic,-z,defs,-z,nodelete)
set_target_properties(heddle_libcuda PROPERTIES OUTPUT_NAME cuda SOVERSION 1
    LIBRARY_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/lib/heddle)
install(TARGETS heddle_libcuda LIBRARY DESTINATION lib/heddle)

configure_file(sitecustomize.py ${CMAKE_BINARY_DIR}/lib/heddle/python/sitecustomize.py COPYONLY)
install(FILES sitecustomize.py DESTINATION lib/heddle/python)
