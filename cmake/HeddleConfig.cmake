# find_package(Heddle) gives Heddle::heddle (the C API), Heddle::plugin (the headers, for a plugin)
# and Heddle::tlm (the GPU as an sc_module).

# Only Heddle::tlm needs SystemC. Debian's has a pkg-config file and no CMake package; with another
# build of it, find_package(SystemCLanguage) first.
if(NOT TARGET PkgConfig::SYSTEMC)
    if(TARGET SystemC::systemc)
        add_library(PkgConfig::SYSTEMC INTERFACE IMPORTED)
        target_link_libraries(PkgConfig::SYSTEMC INTERFACE SystemC::systemc)
    else()
        find_package(PkgConfig QUIET)
        if(PKG_CONFIG_FOUND)
            pkg_check_modules(SYSTEMC QUIET IMPORTED_TARGET systemc)
        endif()
    endif()
endif()

include(${CMAKE_CURRENT_LIST_DIR}/HeddleTargets.cmake)

foreach(component ${Heddle_FIND_COMPONENTS})
    if(NOT TARGET Heddle::${component})
        set(Heddle_FOUND FALSE)
        set(Heddle_NOT_FOUND_MESSAGE "It has no component ${component}; ask for heddle, plugin or tlm.")
    elseif(component STREQUAL "tlm" AND NOT TARGET PkgConfig::SYSTEMC)
        set(Heddle_FOUND FALSE)
        set(Heddle_NOT_FOUND_MESSAGE
            "Heddle::tlm needs SystemC: install pkg-config and libsystemc-dev, or set PKG_CONFIG_PATH.")
    endif()
endforeach()
