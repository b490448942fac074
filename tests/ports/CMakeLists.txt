heddle_test(clock test_clock.c LIBRARIES heddle_ports)
heddle_test(engine test_engine.c LIBRARIES heddle_ports)
