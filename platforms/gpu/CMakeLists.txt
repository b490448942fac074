add_library(heddle_gpu STATIC
    activity.c back_door.c bus.c catalog.c gpu.c host.c launch.c machine.c memory.c observers.c
    profile_files.c profiler.c ranges.c sharing.c stats.c streams.c textures.c waves.c)
target_sources(heddle_gpu PRIVATE services/allocate.c services/children.c services/heap.c
    services/parents.c services/print.c services/queries.c services/serve.c services/streams.c
    services/transfers.c services/conditions.c)
target_sources(heddle_gpu PRIVATE plugins/messages.c plugins/part.c plugins/parts.c)
target_sources(heddle_gpu PRIVATE area.c assembler.c energy.c estimate.c fast_forward.c filter.c)
target_link_libraries(heddle_gpu PRIVATE heddle_figure)
target_compile_definitions(heddle_gpu PRIVATE HD_VERSION="${PROJECT_VERSION}")
target_link_libraries(heddle_gpu PUBLIC heddle_components heddle_config heddle_waveforms
    heddle_waves)
# A configuration reads the catalog, which is here.
target_link_libraries(heddle_config INTERFACE heddle_gpu)
