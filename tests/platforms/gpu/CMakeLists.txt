add_library(heddle_rig STATIC rig.c random_config.c)
target_link_libraries(heddle_rig PUBLIC heddle_gpu PkgConfig::CMOCKA)

foreach(part activity copies distributor energy fast_forward host machine residency spans textures timing)
    heddle_test(${part} test_${part}.c LIBRARIES heddle_rig)
endforeach()
heddle_test(services test_services.c LIBRARIES heddle_rig)
