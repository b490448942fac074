add_library(heddle_figures STATIC figures.c)
target_link_libraries(heddle_figures PUBLIC heddle_rig m)

heddle_test(presets_sm test_sm.c LIBRARIES heddle_figures)
heddle_test(presets_memory test_memory.c LIBRARIES heddle_figures)
heddle_python_test(presets_fit ../silicon/test_compare.py)
