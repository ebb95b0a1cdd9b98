# The module is never part of the default build: cmake --build DIR --target kmod makes DIR/kernel/module/ulmt.ko.
set(ULMT_KERNEL_HEADERS /lib/modules/${CMAKE_HOST_SYSTEM_VERSION}/build CACHE PATH "The kernel to build the module for")
set(module_sources Kbuild clock.c device.c thread.c ulmt_ioctl.h ulmt_module.h)

# Kbuild writes beside the sources, so it gets a copy of them.
set(module_directory ${CMAKE_CURRENT_BINARY_DIR}/module)
add_custom_target(kmod
    COMMAND ${CMAKE_COMMAND} -E make_directory ${module_directory}
    COMMAND ${CMAKE_COMMAND} -E copy_if_different ${module_sources} ${module_directory}
    COMMAND ${CMAKE_COMMAND} -E env --unset=MAKEFLAGS make -C ${ULMT_KERNEL_HEADERS} M=${module_directory}
            CONFIG_DEBUG_INFO_BTF_MODULES= KCFLAGS=$<$<BOOL:${ULMT_WERROR}>:-Werror> modules
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
    VERBATIM)

add_executable(kmod_ticks ${PROJECT_SOURCE_DIR}/examples/kmod_ticks.c)
target_include_directories(kmod_ticks PRIVATE .)
set_target_properties(kmod_ticks PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/examples)

configure_file(dkms.conf.in dkms.conf @ONLY)
install(FILES ulmt_ioctl.h TYPE INCLUDE)
install(FILES ${module_sources} ${CMAKE_CURRENT_BINARY_DIR}/dkms.conf DESTINATION src/ulmt-${PROJECT_VERSION})
install(FILES 70-ulmt.rules DESTINATION lib/udev/rules.d)
