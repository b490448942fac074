# The Debian package that `./dev package` makes, with CPack.

set(CPACK_GENERATOR DEB)
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_PACKAGE_NAME heddle)
set(CPACK_PACKAGE_CONTACT "The Heddle maintainers")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "cycle-level GPU simulator")
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
"Heddle runs unmodified CUDA programs, PTX and traces on a configurable GPU,
alone or inside a SystemC model of a system on chip. It needs no GPU.")
set(CPACK_DEBIAN_PACKAGE_SECTION electronics)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_STRIP_FILES ON)
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS
    OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)

# Libraries come from what the binaries need. The rest is for the headers, and for the examples.
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS "libsystemc-dev, pkg-config")
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "cmake, g++, make")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "gtkwave, python3-h5py, verilator")

# CPack's own list would offer our libcudart and libcuda to other packages, as if NVIDIA's.
set(control ${PROJECT_BINARY_DIR}/debian)
file(CONFIGURE OUTPUT ${control}/shlibs CONTENT
"libheddle ${PROJECT_VERSION_MAJOR} heddle (>= ${PROJECT_VERSION})
libheddle-tlm ${PROJECT_VERSION_MAJOR} heddle (>= ${PROJECT_VERSION})\n")
file(CONFIGURE OUTPUT ${control}/triggers CONTENT "activate-noawait ldconfig\n")
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${control}/shlibs ${control}/triggers)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)

# Only the package has these. HDF5 with its filters, dygraphs and GTKWave's writer are compiled in,
# so their notices go with it.
set(notices DESTINATION share/doc/heddle COMPONENT notices EXCLUDE_FROM_ALL)
install(FILES LICENSE RENAME copyright ${notices})
foreach(package libhdf5-dev libaec-dev zlib1g-dev libjs-dygraphs verilator)
    install(FILES /usr/share/doc/${package}/copyright RENAME copyright.${package} OPTIONAL ${notices})
endforeach()
set(CPACK_INSTALL_CMAKE_PROJECTS
    ${PROJECT_BINARY_DIR} Heddle ALL / ${PROJECT_BINARY_DIR} Heddle notices /)

include(CPack)
