set(readers heddle_config heddle_fatbin heddle_isa heddle_launch heddle_replay heddle_trace)

add_library(fuzz_readers STATIC readers.c)
target_link_libraries(fuzz_readers PUBLIC ${readers})
target_compile_definitions(fuzz_readers PRIVATE HD_SOURCE_DIR="${PROJECT_SOURCE_DIR}")

heddle_test(fuzz_seeds test_seeds.c LIBRARIES fuzz_readers)
heddle_python_test(limits test_limits.py HEDDLE=$<TARGET_FILE:heddle>)

# Compiled in every build, so that it is linted.
add_library(fuzz_entry OBJECT fuzzer.c)
target_link_libraries(fuzz_entry PUBLIC fuzz_readers)

option(HEDDLE_FUZZ "Build heddle-fuzz; needs clang, and HEDDLE_SANITIZE to find much" OFF)
if(HEDDLE_FUZZ)
    # Only the readers' coverage steers the fuzzer.
    foreach(library ${readers} heddle_ports)
        target_compile_options(${library} PRIVATE -fsanitize=fuzzer-no-link)
    endforeach()
    # Suggestions would take most of the time of every input with an unknown name.
    set_source_files_properties(${PROJECT_SOURCE_DIR}/platforms/config/suggestion.c
        TARGET_DIRECTORY heddle_config PROPERTIES COMPILE_OPTIONS -fno-sanitize=fuzzer-no-link)
    # The machine adds 0 to the null pointers of empty tables, which clang alone objects to.
    foreach(library heddle_ports heddle_components heddle_gpu heddle_run)
        target_compile_options(${library} PRIVATE -fno-sanitize=pointer-overflow)
    endforeach()
    # Arenas then leave gaps that ASan watches. gcc defines this, and clang 14 does not.
    target_compile_definitions(heddle_base PRIVATE __SANITIZE_ADDRESS__)
    # The instructions' handlers read no input, and would take most of the build's time.
    foreach(library heddle_isa_portable heddle_isa_avx2 heddle_isa_avx512)
        if(TARGET ${library})
            target_compile_options(${library} PRIVATE -O0 -g0 -fno-sanitize=all)
        endif()
    endforeach()
    add_executable(heddle-fuzz)
    target_link_libraries(heddle-fuzz PRIVATE fuzz_entry)
    target_link_options(heddle-fuzz PRIVATE -fsanitize=fuzzer)
endif()
