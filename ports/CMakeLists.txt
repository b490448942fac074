pkg_check_modules(SYSTEMC REQUIRED IMPORTED_TARGET systemc)

add_library(heddle_ports STATIC
    bench.c clock.c elaborate.c follower.c ledger.c param.c port.c port_probes.c schedule.c
    systemc/kernel.cpp)
target_link_libraries(heddle_ports PUBLIC heddle_base PRIVATE PkgConfig::SYSTEMC)
