pkg_check_modules(FATBIN_CODECS REQUIRED IMPORTED_TARGET libzstd liblz4 libelf)
add_library(heddle_fatbin STATIC fatbin.c linking.c lost_text.c)
target_link_libraries(heddle_fatbin PUBLIC heddle_base PRIVATE PkgConfig::FATBIN_CODECS)

# Only the toolkit's headers are needed, and nvcc for the tests. Either version builds both libraries.
find_program(HEDDLE_NVCC nvcc HINTS ENV CUDA_PATH ENV CUDA_HOME PATH_SUFFIXES bin PATHS /usr/local/cuda)
set(toolkit "")
if(HEDDLE_NVCC)
    file(REAL_PATH ${HEDDLE_NVCC} toolkit)
    cmake_path(GET toolkit PARENT_PATH toolkit)
    cmake_path(GET toolkit PARENT_PATH toolkit)
endif()
find_path(HEDDLE_CUDA_INCLUDE_DIR cuda_runtime_api.h
    HINTS ${toolkit} ENV CUDA_PATH ENV CUDA_HOME PATHS /usr/local/cuda
    PATH_SUFFIXES include targets/${CMAKE_SYSTEM_PROCESSOR}-linux/include)

set(toolkit_version 0)
if(EXISTS "${HEDDLE_CUDA_INCLUDE_DIR}/crt/host_defines.h")
    file(STRINGS ${HEDDLE_CUDA_INCLUDE_DIR}/cuda_runtime_api.h line REGEX "^#define CUDART_VERSION ")
    string(REGEX MATCH "[0-9]+" toolkit_version "${line}")
endif()
if(toolkit_version LESS 12040 OR toolkit_version GREATER_EQUAL 14000)
    message(STATUS "No headers of CUDA 12.4 to 13 found: skipping Heddle's libcudart, so only launch "
        "files will run. Put nvcc on the PATH, or set HEDDLE_CUDA_INCLUDE_DIR.")
    return()
endif()

pkg_check_modules(LIBELF REQUIRED IMPORTED_TARGET libelf)
find_package(Threads REQUIRED)

add_library(heddle_cuda OBJECT attributes.c binaries.c callback.c context.c copy.c device.c errors.c
    event.c host_memory.c launch.c memory.c per_thread.c properties.c static_runtime.c stream.c
    table.c transfer.c)
target_sources(heddle_cuda PRIVATE array_copy.c arrays.c textures.c)
target_sources(heddle_cuda PRIVATE device_code.c device_runtime.c entry_points.c)
target_sources(heddle_cuda PRIVATE hints.c managed.c peers.c pools.c wait.c graphs/capture.c
    graphs/dot.c graphs/edges.c graphs/executable.c graphs/graph.c graphs/nodes.c
    graphs/conditional.c graphs/user_objects.c graphs/work.c)
target_include_directories(heddle_cuda SYSTEM PUBLIC ${HEDDLE_CUDA_INCLUDE_DIR})
target_link_libraries(heddle_cuda PUBLIC heddle_run heddle_gpu heddle_fatbin PkgConfig::LIBELF
    Threads::Threads ${CMAKE_DL_LIBS} m)

foreach(major 12 13)
    set(exports ${CMAKE_CURRENT_BINARY_DIR}/exports${major}.map)
    configure_file(exports.map.in ${exports} @ONLY)
    add_library(heddle_cudart${major} SHARED missing.c version.c)
    target_compile_definitions(heddle_cudart${major} PRIVATE HD_CUDA_MAJOR=${major})
    target_link_libraries(heddle_cudart${major} PRIVATE heddle_cuda)
    # -Bsymbolic: one entry point that calls another gets this library's, whatever else is loaded.
    # nodelete: the run and its threads outlive a dlclose.
    target_link_options(heddle_cudart${major} PRIVATE
        LINKER:--version-script=${exports},-Bsymbolic,-z,defs,-z,nodelete)
    set_target_properties(heddle_cudart${major} PROPERTIES OUTPUT_NAME cudart SUFFIX .so.${major}
        LIBRARY_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/lib/heddle LINK_DEPENDS ${exports})
    install(TARGETS heddle_cudart${major} LIBRARY DESTINATION lib/heddle)
endforeach()

add_subdirectory(driver)
