# One source file, as each kind of image that the driver takes.
set(images "")
function(driver_image name)
    add_custom_command(OUTPUT ${name}
        COMMAND ${HEDDLE_NVCC} ${ARGN} ${CMAKE_CURRENT_SOURCE_DIR}/kernels.cu -o ${name}
        DEPENDS kernels.cu COMMENT "Building CUDA image ${name}" VERBATIM)
    set(images ${images} ${name} PARENT_SCOPE)
endfunction()
driver_image(kernels.fatbin -fatbin -arch=sm_75)
driver_image(debug.fatbin -fatbin -gencode arch=compute_75,code=sm_75 -G)
driver_image(with_lines.cubin -cubin -arch=sm_75 -lineinfo)
driver_image(without_lines.cubin -cubin -arch=sm_75)
driver_image(kernels.o -dc -arch=sm_75)
add_custom_command(OUTPUT kernels.a COMMAND ${CMAKE_AR} rcs kernels.a kernels.o DEPENDS kernels.o)
add_custom_target(driver_images ALL DEPENDS ${images} kernels.a)

# The same cases, with the driver sharing the context of each runtime.
add_library(driver_cases OBJECT test_contexts.c test_memory.c test_modules.c test_work.c rig.c)
target_include_directories(driver_cases SYSTEM PRIVATE ${HEDDLE_CUDA_INCLUDE_DIR})
target_include_directories(driver_cases PRIVATE ${PROJECT_SOURCE_DIR})
target_compile_definitions(driver_cases PRIVATE IMAGES="${CMAKE_CURRENT_BINARY_DIR}")
add_dependencies(driver_cases driver_images)
foreach(major 12 13)
    heddle_test(driver_on_${major} LIBRARIES driver_cases heddle_libcuda heddle_cudart${major})
    # The GPU is meant to live until the process ends.
    set_tests_properties(driver_on_${major} PROPERTIES ENVIRONMENT LSAN_OPTIONS=detect_leaks=0)
endforeach()
