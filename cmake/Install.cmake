# What `cmake --install` and `cpack` deliver. Nothing records the prefix, so an installed tree can be moved.
include(CMakePackageConfigHelpers)

install(TARGETS ulmt EXPORT ulmt-targets INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
if(TARGET ulmt_command)
    install(TARGETS ulmt_command)
endif()
install(DIRECTORY include/ TYPE INCLUDE)

file(GLOB pages CONFIGURE_DEPENDS man/*.[1-8])
foreach(page ${pages})
    string(REGEX MATCH ".$" section ${page})
    install(FILES ${page} DESTINATION ${CMAKE_INSTALL_MANDIR}/man${section})
endforeach()
install(FILES README.md CHANGELOG.md TYPE DOC OPTIONAL)
install(FILES LICENSE TYPE DOC RENAME copyright)
install(DIRECTORY docs TYPE DOC)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/ulmt)
write_basic_package_version_file(ulmt-config-version.cmake COMPATIBILITY SameMajorVersion)
install(EXPORT ulmt-targets NAMESPACE ulmt:: DESTINATION ${package_dir})
install(FILES cmake/ulmt-config.cmake ${PROJECT_BINARY_DIR}/ulmt-config-version.cmake DESTINATION ${package_dir})

file(RELATIVE_PATH includedir_from_libdir ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/ulmt.pc.in ulmt.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/ulmt.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_NAME libulmt)
set(CPACK_PACKAGE_CONTACT "The libulmt project" CACHE STRING "The maintainer named in the package")
set(CPACK_PACKAGE_DESCRIPTION "Gives unchanged C, C++ and Fortran programs on GCC's libgomp preemptive task
priorities, waits that do not idle a core, and cheap tasks.")
set(CPACK_RESOURCE_FILE_LICENSE ${PROJECT_SOURCE_DIR}/LICENSE)
set(CPACK_STRIP_FILES ON)
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ
                                                WORLD_EXECUTE)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION libs)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS_POLICY ">=")
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
# libulmt opens this at run time, where dpkg-shlibdeps cannot see it.
set(CPACK_DEBIAN_PACKAGE_DEPENDS libgomp1)
include(CPack)
