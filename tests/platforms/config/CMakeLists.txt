add_library(heddle_scratch STATIC scratch.c)
target_link_libraries(heddle_scratch PUBLIC heddle_config PkgConfig::CMOCKA)

heddle_test(param test_param.c LIBRARIES heddle_ports)
heddle_test(config test_config.c LIBRARIES heddle_scratch)
