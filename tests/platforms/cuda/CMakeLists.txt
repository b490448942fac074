heddle_test(fatbin test_fatbin.c LIBRARIES heddle_fatbin)

set(suites libraries programs api runtime driver trouble silicon culprits textures)
list(APPEND suites services binaries)
list(APPEND suites tlm_memory)
if(NOT HEDDLE_NVCC OR NOT TARGET heddle_cudart13)
    foreach(suite ${suites})
        heddle_python_test(cuda_${suite} test_${suite}.py) # each reports itself as skipped
    endforeach()
    return()
endif()

# The programs depend on nothing that CMake configures, so one build folder can use another's.
set(HEDDLE_CUDA_PROGRAMS "" CACHE PATH "The tests' CUDA programs, as another build compiled them")
set(built ${CMAKE_CURRENT_BINARY_DIR}/programs)
if(HEDDLE_CUDA_PROGRAMS)
    set(built ${HEDDLE_CUDA_PROGRAMS})
endif()
set(own ${CMAKE_CURRENT_SOURCE_DIR}/programs)
set(tests ${PROJECT_SOURCE_DIR}/tests)
file(MAKE_DIRECTORY ${built})
add_custom_target(cuda_test_programs ALL)

# cuda_program(NAME SOURCE... FLAGS FLAG...)
function(cuda_program name)
    if(HEDDLE_CUDA_PROGRAMS)
        return()
    endif()
    cmake_parse_arguments(PARSE_ARGV 1 PROGRAM "" "" FLAGS)
    cmake_path(GET ARGV1 PARENT_PATH folder)
    file(GLOB headers ${folder}/*.h)
    add_custom_command(OUTPUT ${built}/${name}
        COMMAND ${HEDDLE_NVCC} -std=c++17 ${PROGRAM_FLAGS} ${PROGRAM_UNPARSED_ARGUMENTS}
            -o ${built}/${name}
        DEPENDS ${PROGRAM_UNPARSED_ARGUMENTS} ${headers}
        COMMENT "Building CUDA program ${name}" VERBATIM)
    target_sources(cuda_test_programs PRIVATE ${built}/${name})
endfunction()

set(plain -arch=compute_75 -cudart shared)

file(GLOB workloads ${tests}/workloads/*.cu)
foreach(source ${workloads})
    cmake_path(GET source STEM name)
    cuda_program(${name} ${source} FLAGS ${plain} -O2 -lineinfo)
endforeach()

# The cases that use nothing that Heddle lacks. The second line of each holds its flags.
set(cases carry_chain convert_rounding early_exit funnel_permute lane_spin_lock shuffle_segments
    stream_order texture_linear wild_store)
list(APPEND cases child_grids managed_memory printf_callee thrust_streams)
foreach(name ${cases})
    file(STRINGS ${tests}/cases/${name}.cu line REGEX "^// nvcc:")
    string(REGEX MATCHALL "-[^ ]+" flags "${line}")
    cuda_program(${name} ${tests}/cases/${name}.cu FLAGS ${plain} ${flags})
endforeach()

foreach(name attributes errors instructions_core)
    cuda_program(${name} ${tests}/silicon/${name}.cu FLAGS ${plain})
endforeach()
cuda_program(instructions_extended ${tests}/silicon/instructions_extended.cu
    FLAGS -arch=compute_90 -cudart shared)

cuda_program(api ${own}/api.cu ${own}/other_module.cu FLAGS ${plain})
cuda_program(api_static ${own}/api.cu ${own}/other_module.cu
    FLAGS -arch=sm_75 --default-stream per-thread -Xcompiler -ffast-math)
cuda_program(runtime ${own}/runtime/main.cu FLAGS ${plain})
cuda_program(textures ${own}/textures.cu FLAGS ${plain} -Wno-deprecated-declarations)
cuda_program(trouble ${own}/trouble.cu FLAGS ${plain} -gencode arch=compute_90,code=compute_90)
cuda_program(trouble_without_ptx ${own}/trouble.cu FLAGS -gencode arch=compute_75,code=sm_75)

cuda_program(services ${own}/services.cu ${own}/linked.cu FLAGS -arch=sm_75 -rdc=true -w)
cuda_program(liblibrary.so ${own}/library.cu FLAGS -arch=compute_75 -shared -Xcompiler -fPIC)
cuda_program(uses_library ${own}/uses_library.cu ${built}/liblibrary.so FLAGS -arch=compute_75)

set(sanitizer "")
if(HEDDLE_SANITIZE)
    execute_process(COMMAND ${CMAKE_C_COMPILER} -print-file-name=libasan.so
        OUTPUT_VARIABLE sanitizer OUTPUT_STRIP_TRAILING_WHITESPACE)
endif()

list(JOIN cases "," cases)
foreach(suite ${suites})
    heddle_python_test(cuda_${suite} test_${suite}.py BUILD=${CMAKE_BINARY_DIR} PROGRAMS=${built}
        CASES=${cases} TOOLKIT_INCLUDE=${HEDDLE_CUDA_INCLUDE_DIR} SANITIZER=${sanitizer})
endforeach()

add_subdirectory(driver)
