find_package(Threads REQUIRED)

add_library(heddle_figure STATIC figure.c)
target_link_libraries(heddle_figure PUBLIC heddle_base)

add_library(heddle_run STATIC
    handover.c interrupt.c json.c output.c results.c run.c summary.c tally.c
    timeline.c)
target_compile_definitions(heddle_run PRIVATE HD_VERSION="${PROJECT_VERSION}")
target_link_libraries(heddle_run PUBLIC heddle_gpu heddle_figure PRIVATE PkgConfig::JANSSON Threads::Threads)
