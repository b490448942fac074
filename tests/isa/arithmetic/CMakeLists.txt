add_library(arithmetic_rig STATIC exact.c rig.c)
target_link_libraries(arithmetic_rig PUBLIC heddle_isa PkgConfig::CMOCKA)

foreach(suite integer float compare convert hardware tables)
    heddle_test(arithmetic_${suite} test_${suite}.c LIBRARIES arithmetic_rig)
endforeach()
