# What `cmake --install` delivers. Nothing records the prefix, so an installed tree can be moved.
include(CMakePackageConfigHelpers)

install(TARGETS ulmt EXPORT ulmt-targets INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
if(TARGET ulmt_command)
    install(TARGETS ulmt_command)
endif()
if(TARGET ulmt_mpi)
    install(TARGETS ulmt_mpi)
endif()
install(DIRECTORY include/ TYPE INCLUDE)

set(doc_dir ${CMAKE_INSTALL_DATAROOTDIR}/doc/ulmt)
if(PROJECT_IS_TOP_LEVEL)
    set(doc_dir ${CMAKE_INSTALL_DOCDIR}) # otherwise the parent's
endif()
install(FILES LICENSE DESTINATION ${doc_dir})

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/ulmt)
write_basic_package_version_file(ulmt-config-version.cmake VERSION ${PROJECT_VERSION} COMPATIBILITY SameMajorVersion)
install(EXPORT ulmt-targets NAMESPACE ulmt:: DESTINATION ${package_dir})
install(FILES cmake/ulmt-config.cmake ${PROJECT_BINARY_DIR}/ulmt-config-version.cmake DESTINATION ${package_dir})

file(RELATIVE_PATH includedir_from_libdir ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/ulmt.pc.in ulmt.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/ulmt.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

if(NOT PROJECT_IS_TOP_LEVEL)
    export(EXPORT ulmt-targets NAMESPACE ulmt::) # so that the parent can export what links it
    return()
endif()

file(GLOB pages CONFIGURE_DEPENDS man/*.[1-8])
foreach(page ${pages})
    string(REGEX MATCH ".$" section ${page})
    install(FILES ${page} DESTINATION ${CMAKE_INSTALL_MANDIR}/man${section})
endforeach()
install(FILES LICENSE TYPE DOC RENAME copyright)
install(FILES README.md CHANGELOG.md TYPE DOC)
install(DIRECTORY docs examples TYPE DOC PATTERN CMakeLists.txt EXCLUDE)

# The sources to which the documents link go with them.
file(GLOB documents docs/*.md)
foreach(document ${documents})
    file(READ ${document} text)
    string(REGEX MATCHALL "\\(\\.\\./(include|kernel|src)/[^)#]+" links "${text}")
    list(TRANSFORM links REPLACE "^\\(\\.\\./" "")
    foreach(source ${links})
        get_filename_component(directory ${source} DIRECTORY)
        install(FILES ${source} DESTINATION ${doc_dir}/${directory})
    endforeach()
endforeach()
