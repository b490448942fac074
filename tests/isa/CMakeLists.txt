add_library(isa_harness STATIC harness.c snippet.c)
target_link_libraries(isa_harness PUBLIC heddle_isa PkgConfig::CMOCKA)

foreach(suite parser linking lowering scheduling costs differential control synchronisation memory transfer matrix shuffle sparse asynchronous wmma sm90 video manual)
    heddle_test(isa_${suite} test_${suite}.c LIBRARIES isa_harness)
endforeach()

add_subdirectory(arithmetic)
