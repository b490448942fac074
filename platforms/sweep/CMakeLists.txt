pkg_check_modules(SWEEP_LIBRARIES REQUIRED IMPORTED_TARGET libxxhash muparser)

add_executable(heddle-sweep axes.c command.c constraint.c design.c folder.c inputs.c job.c local.c
    main.c outcome.c path.c plan.c progress.c slurm.c spec.c table.c table_file.c workloads.c
    ../cli/child.c ../cli/source.c ${PROJECT_SOURCE_DIR}/waveforms/hdf5/objects.c)
target_compile_definitions(heddle-sweep PRIVATE HD_VERSION="${PROJECT_VERSION}")
target_link_libraries(heddle-sweep PRIVATE heddle_report heddle_replay PkgConfig::SWEEP_LIBRARIES)
set_target_properties(heddle-sweep PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/heddle)
install(TARGETS heddle-sweep RUNTIME DESTINATION lib/heddle)
