add_library(heddle_components STATIC
    control.c packet.c tags.c user_replacement.c
    cluster/block.c cluster/coalescer.c cluster/instruction_fetch.c
    cluster/functional_sm.c cluster/l1.c cluster/load_store.c
    cluster/profile.c cluster/shared_memory.c cluster/sm.c cluster/sm_blocks.c
    cluster/sm_warm.c cluster/sm_probes.c cluster/stalls.c cluster/subcore.c
    cluster/texture_unit.c
    cluster/user_scheduler.c
    distributor/distributor.c distributor/policy.c distributor/user_distribution.c
    interconnect/crossbar.c
    memory/bridge.c memory/bus.c memory/copy_engine.c memory/dram.c memory/storage.c
    memory/l2.c memory/l2_atomics.c memory/l2_back_door.c memory/l2_partitions.c
    memory/l2_warming.c)
target_link_libraries(heddle_components PUBLIC heddle_ports heddle_isa)
