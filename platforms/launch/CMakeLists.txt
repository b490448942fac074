add_library(heddle_launch STATIC
    buffers.c contents.c element.c launch.c launches.c npy.c outcome.c paths.c)
target_link_libraries(heddle_launch PUBLIC heddle_run PRIVATE m)
