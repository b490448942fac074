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

# Every target so far, which is all that is installed, and no tests.
function(add_to_product folder)
    get_directory_property(targets DIRECTORY ${folder} BUILDSYSTEM_TARGETS)
    get_directory_property(subfolders DIRECTORY ${folder} SUBDIRECTORIES)
    list(REMOVE_ITEM targets product)
    if(targets)
        add_dependencies(product ${targets})
    endif()
    foreach(subfolder ${subfolders})
        add_to_product(${subfolder})
    endforeach()
endfunction()
add_custom_target(product)
add_to_product(${PROJECT_SOURCE_DIR})

# bin/ and lib/heddle/ are fixed, because the programs find each other by those names.
install(TARGETS heddle RUNTIME DESTINATION bin)
install(TARGETS heddle-hdf5 RUNTIME DESTINATION lib/heddle)
install(TARGETS heddle_shared heddle_plugin EXPORT Heddle LIBRARY)
install(DIRECTORY include/heddle TYPE INCLUDE)
install(DIRECTORY examples DESTINATION ${CMAKE_INSTALL_DATADIR}/heddle
    PATTERN build EXCLUDE PATTERN __pycache__ EXCLUDE)
install(DIRECTORY docs DESTINATION ${CMAKE_INSTALL_DATADIR}/heddle)
install(FILES LICENSE README.md DESTINATION ${CMAKE_INSTALL_DATADIR}/heddle)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/Heddle)
install(EXPORT Heddle NAMESPACE Heddle:: FILE HeddleTargets.cmake DESTINATION ${package_folder})
write_basic_package_version_file(HeddleConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES cmake/HeddleConfig.cmake ${PROJECT_BINARY_DIR}/HeddleConfigVersion.cmake
    DESTINATION ${package_folder})

file(RELATIVE_PATH include_from_lib ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
foreach(name heddle heddle-tlm)
    configure_file(${CMAKE_CURRENT_LIST_DIR}/${name}.pc.in ${name}.pc @ONLY)
    install(FILES ${PROJECT_BINARY_DIR}/${name}.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endforeach()
