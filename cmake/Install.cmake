# The shared library, and what `cmake --install` installs. No installed file names the prefix, so
# an installation can be moved.

include(CMakePackageConfigHelpers)

# Symbols are hidden unless a public header declares them; the script hides the C++ library's too.
set(exports ${CMAKE_CURRENT_LIST_DIR}/libheddle.map)
add_library(heddle_shared SHARED $<TARGET_OBJECTS:heddle_gpu> $<TARGET_OBJECTS:heddle_config>)
target_link_libraries(heddle_shared PRIVATE heddle_gpu heddle_config)
target_link_options(heddle_shared PRIVATE LINKER:--version-script=${exports},-z,defs)
target_include_directories(heddle_shared INTERFACE
    $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
set_target_properties(heddle_shared PROPERTIES
    OUTPUT_NAME heddle EXPORT_NAME heddle LINK_DEPENDS ${exports}
    VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
add_library(Heddle::heddle ALIAS heddle_shared)

# A plugin needs the headers, and links nothing.
add_library(heddle_plugin INTERFACE)
target_include_directories(heddle_plugin INTERFACE
    $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
set_target_properties(heddle_plugin PROPERTIES EXPORT_NAME plugin)
add_library(Heddle::plugin ALIAS heddle_plugin)

# Everything that is installed, and no tests.
add_custom_target(product)
add_dependencies(product heddle heddle-hdf5 heddle_shared)
if(TARGET heddle_cuda)
    add_dependencies(product heddle_cudart12 heddle_cudart13) # these install themselves
endif()

# bin/ and lib/heddle/ are fixed, because the programs find each other by those names.
install(TARGETS heddle RUNTIME DESTINATION bin)
install(TARGETS heddle-hdf5 RUNTIME DESTINATION lib/heddle)
install(TARGETS heddle_shared heddle_plugin EXPORT Heddle LIBRARY)
install(DIRECTORY include/heddle TYPE INCLUDE)
install(DIRECTORY examples DESTINATION ${CMAKE_INSTALL_DATADIR}/heddle)
install(DIRECTORY docs DESTINATION ${CMAKE_INSTALL_DATADIR}/heddle)
install(FILES LICENSE DESTINATION ${CMAKE_INSTALL_DATADIR}/heddle)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/Heddle)
install(EXPORT Heddle NAMESPACE Heddle:: FILE HeddleConfig.cmake DESTINATION ${package_folder})
write_basic_package_version_file(HeddleConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/HeddleConfigVersion.cmake DESTINATION ${package_folder})

file(RELATIVE_PATH include_from_lib ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(${CMAKE_CURRENT_LIST_DIR}/heddle.pc.in heddle.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/heddle.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
