pkg_check_modules(SYSTEMC REQUIRED IMPORTED_TARGET systemc)
find_package(Threads REQUIRED)

add_library(heddle_ports STATIC
    bench.c clock.c elaborate.c follower.c headcount.c layout.c ledger.c parallel.c param.c
    partition.c port.c port_probes.c schedule.c shortlist.c slots.c trailing.c warming.c
    workers.c systemc/kernel.cpp)
target_link_libraries(heddle_ports PUBLIC heddle_base PRIVATE PkgConfig::SYSTEMC Threads::Threads m)
