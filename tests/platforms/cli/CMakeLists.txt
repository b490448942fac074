# A stand-in for a CUDA program, so that these tests need no toolkit.
add_executable(cli_guest guest.c)
target_link_libraries(cli_guest PRIVATE heddle_run)

add_library(heddle_command STATIC command.c)
target_link_libraries(heddle_command PUBLIC heddle_scratch PkgConfig::JANSSON)
target_compile_definitions(heddle_command PUBLIC HEDDLE="$<TARGET_FILE:heddle>"
    GUEST="$<TARGET_FILE:cli_guest>" HD_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
add_dependencies(heddle_command heddle heddle-hdf5 cli_guest)

heddle_test(cli_options test_options.c LIBRARIES heddle_command)
heddle_test(cli_launch_files test_launch_files.c LIBRARIES heddle_command)
heddle_test(cli_programs test_programs.c LIBRARIES heddle_command)
heddle_test(cli_numbers test_numbers.c LIBRARIES heddle_launch)
heddle_python_test(cli_reports test_reports.py HEDDLE=$<TARGET_FILE:heddle>)
heddle_python_test(cli_timeline test_timeline.py
    HEDDLE=$<TARGET_FILE:heddle> GUEST=$<TARGET_FILE:cli_guest>)
heddle_python_test(cli_timeline_perfetto test_timeline_perfetto.py HEDDLE=$<TARGET_FILE:heddle>)
heddle_python_test(cli_fast_forward test_fast_forward.py HEDDLE=$<TARGET_FILE:heddle>)
heddle_python_test(cli_profile test_profile.py HEDDLE=$<TARGET_FILE:heddle>)
heddle_python_test(example_distributor test_distributor_examples.py HEDDLE=$<TARGET_FILE:heddle>)

add_executable(example_squares ${PROJECT_SOURCE_DIR}/examples/c_api/squares.c)
target_link_libraries(example_squares PRIVATE heddle_gpu)
add_test(NAME example_c_api COMMAND example_squares)
add_test(NAME example_demo COMMAND heddle run ${PROJECT_SOURCE_DIR}/examples/demo/saxpy.yaml)
foreach(name shfl sst)
    add_test(NAME example_${name}
        COMMAND heddle run ${PROJECT_SOURCE_DIR}/examples/instructions/${name}.yaml)
endforeach()
add_test(NAME example_printf
    COMMAND heddle run ${PROJECT_SOURCE_DIR}/examples/instructions/printf.yaml)
set_tests_properties(example_printf PROPERTIES
    PASS_REGULAR_EXPRESSION "total: 4950" FAIL_REGULAR_EXPRESSION "error")

# A sanitized libcudart cannot be loaded into a program that nvcc builds plainly.
heddle_test(cli_cuda test_cuda.c LIBRARIES heddle_command)
if(TARGET heddle_cudart13 AND HEDDLE_NVCC AND NOT HEDDLE_SANITIZE)
    target_compile_definitions(test_cli_cuda PRIVATE NVCC="${HEDDLE_NVCC}")
    add_dependencies(test_cli_cuda heddle_cudart12 heddle_cudart13)
endif()
set_tests_properties(cli_cuda PROPERTIES SKIP_RETURN_CODE 77)

heddle_python_test(waves test_waves.py HEDDLE=$<TARGET_FILE:heddle> GUEST=$<TARGET_FILE:cli_guest>
    HEDDLE_FST=$<TARGET_EXISTS:heddle_fstapi> HEDDLE_SANITIZE=$<BOOL:${HEDDLE_SANITIZE}>)
