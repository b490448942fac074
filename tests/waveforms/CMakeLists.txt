pkg_check_modules(HOST_HDF5 REQUIRED IMPORTED_TARGET hdf5)
heddle_test(stats test_stats.c LIBRARIES heddle_waveforms PkgConfig::HOST_HDF5)

add_executable(stats_driver stats_driver.c)
target_link_libraries(stats_driver PRIVATE heddle_waveforms)
heddle_python_test(stats_h5py test_stats_h5py.py STATS_DRIVER=$<TARGET_FILE:stats_driver>)
