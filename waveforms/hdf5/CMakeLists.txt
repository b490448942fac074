pkg_check_modules(HDF5 REQUIRED hdf5)
pkg_check_modules(ISAL REQUIRED IMPORTED_TARGET libisal)
# The archive, because the shared library's S3 driver brings in dozens more (curl, TLS, Kerberos),
# and loading those takes longer than writing a short run's whole file.
find_library(HDF5_ARCHIVE NAMES libhdf5.a hdf5 HINTS ${HDF5_LIBRARY_DIRS} REQUIRED)
# Likewise its filters, which are never called here.
set(filters -Wl,-Bstatic sz aec z -Wl,-Bdynamic)

add_executable(heddle-hdf5 chunk.c counters.c kernels.c main.c objects.c profile.c reply.c snapshot.c)
target_include_directories(heddle-hdf5 SYSTEM PRIVATE ${HDF5_INCLUDE_DIRS})
target_link_libraries(heddle-hdf5 PRIVATE
    heddle_base ${HDF5_ARCHIVE} PkgConfig::ISAL ${filters} m ${CMAKE_DL_LIBS})
set_target_properties(heddle-hdf5 PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/heddle)
