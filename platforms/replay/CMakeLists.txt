add_library(heddle_replay STATIC list.c replay.c)
target_link_libraries(heddle_replay PUBLIC heddle_run PRIVATE heddle_trace)
