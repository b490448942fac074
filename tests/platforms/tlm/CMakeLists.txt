add_subdirectory(${PROJECT_SOURCE_DIR}/examples/soc soc)
add_subdirectory(${PROJECT_SOURCE_DIR}/examples/tlm_memory tlm_memory)
add_test(NAME tlm_soc_example COMMAND soc)
heddle_python_test(tlm_plugin test_plugin.py PYTHONPATH=${CMAKE_CURRENT_SOURCE_DIR}/../cli
    HEDDLE=$<TARGET_FILE:heddle> MEMORY=$<TARGET_FILE:tlm_memory> PLUGINS=$<TARGET_FILE:test_plugins>)

add_executable(test_tlm rig.cpp test_device.cpp test_memory.cpp test_accellera.cpp)
set_target_properties(test_tlm PROPERTIES UNITY_BUILD ON) # as for heddle_tlm
target_link_libraries(test_tlm PRIVATE Heddle::tlm)
target_compile_definitions(test_tlm PRIVATE HD_SOURCE_DIR="${PROJECT_SOURCE_DIR}"
    SC_PLUGINS="$<TARGET_FILE:test_sc_plugins>")
add_dependencies(test_tlm heddle-hdf5 test_sc_plugins)
foreach(target soc test_tlm)
    target_compile_options(${target} PRIVATE -O0) # optimising would take longer than they run
endforeach()
foreach(group accellera device memory)
    add_test(NAME tlm_${group} COMMAND test_tlm ${group})
    set_tests_properties(tlm_${group} PROPERTIES TIMEOUT 600 SKIP_RETURN_CODE 77)
endforeach()
# Their memories are never freed.
set_tests_properties(tlm_accellera PROPERTIES ENVIRONMENT ASAN_OPTIONS=detect_leaks=0)

# Accellera's example targets are compiled where libsystemc-doc has put them, as one unit, in which
# the two names that each of them defines must differ.
find_path(HEDDLE_TLM_EXAMPLES common/src/at_target_1_phase.cpp
    PATHS /usr/share/doc/libsystemc/examples/tlm)
if(HEDDLE_TLM_EXAMPLES)
    set(unit "#define REPORT_DEFINE_GLOBALS\n")
    foreach(name memory report at_target_1_phase at_target_2_phase at_target_4_phase
            at_target_ooo_2_phase lt_target lt_synch_target lt_dmi_target)
        string(APPEND unit "#define filename ${name}_file\n"
            "#define SC_CURRENT_USER_MODULE ${name}_module\n#include <${name}.cpp>\n")
    endforeach()
    file(CONFIGURE OUTPUT accellera.cpp CONTENT "${unit}")
    add_library(accellera_targets OBJECT ${CMAKE_CURRENT_BINARY_DIR}/accellera.cpp)
    target_include_directories(accellera_targets SYSTEM PUBLIC
        ${HEDDLE_TLM_EXAMPLES}/common/include ${HEDDLE_TLM_EXAMPLES}/common/src
        ${HEDDLE_TLM_EXAMPLES}/at_ooo/include ${HEDDLE_TLM_EXAMPLES}/at_ooo/src)
    target_compile_options(accellera_targets PRIVATE -w -O0 -fno-sanitize=all)
    target_compile_definitions(accellera_targets INTERFACE HD_HAS_ACCELLERA)
    target_link_libraries(accellera_targets PRIVATE PkgConfig::SYSTEMC)
    target_link_libraries(test_tlm PRIVATE accellera_targets)
endif()
