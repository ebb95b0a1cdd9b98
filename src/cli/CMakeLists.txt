# The command shares the library's tables and rules, so that it cannot disagree with them.
add_executable(ulmt_command command.c help.c launch.c listing.c main.c readable.c run.c subcommands.c
                            ../base/message.c ../base/options.c ../trace/files.c ../trace/text.c)
target_include_directories(ulmt_command PRIVATE .. ${PROJECT_SOURCE_DIR}/kernel)
target_compile_definitions(ulmt_command PRIVATE ULMT_VERSION="${PROJECT_VERSION}"
                                                ULMT_LIBRARY_NAME="libulmt.so.${PROJECT_VERSION_MAJOR}")
target_link_libraries(ulmt_command PRIVATE m ${CMAKE_DL_LIBS})
add_dependencies(ulmt_command ulmt) # to Ninja, "ulmt" is the command's file
set_target_properties(ulmt_command PROPERTIES OUTPUT_NAME ulmt RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

include(CheckCSourceCompiles)

# A user without root may lack these libraries, and `ulmt run` needs none.
function(ulmt_add_subcommands names package header library)
    string(TOUPPER ULMT_${package} prefix)
    find_path(${prefix}_INCLUDE_DIR ${header})
    find_library(${prefix}_LIBRARY ${library})
    unset(${prefix}_WORKS CACHE)
    if(${prefix}_INCLUDE_DIR AND ${prefix}_LIBRARY) # a compiler with a sysroot of its own may not see the system's
        set(CMAKE_REQUIRED_INCLUDES ${${prefix}_INCLUDE_DIR})
        set(CMAKE_REQUIRED_LIBRARIES ${${prefix}_LIBRARY})
        set(CMAKE_REQUIRED_QUIET ON)
        check_c_source_compiles("#include <${header}>\nint main(void) { return 0; }" ${prefix}_WORKS)
    endif()
    if(${prefix}_WORKS)
        target_sources(ulmt_command PRIVATE ${ARGN})
        target_include_directories(ulmt_command SYSTEM PRIVATE ${${prefix}_INCLUDE_DIR})
        target_link_libraries(ulmt_command PRIVATE ${${prefix}_LIBRARY})
    else()
        message(WARNING " ${package}'s development files are not installed, so the ulmt command will lack ${names}")
        target_compile_definitions(ulmt_command PRIVATE ${prefix}_IS_MISSING)
    endif()
endfunction()

ulmt_add_subcommands("`check`" libelf gelf.h elf check.c check_machine.c check_preemption.c libraries.c object.c
                     ../base/exports.c ../preempt/object_rules.c)
ulmt_add_subcommands("`compare` and `report`" jansson jansson.h jansson compare.c difference.c libomp.c trial.c)
if(ULMT_JANSSON_WORKS)
    ulmt_add_subcommands("`report`" zlib zlib.h z arrows.c document.c legend.c picture.c ranks.c report.c tables.c
                         timeline.c)
endif()
ulmt_add_subcommands("`status`" libdw elfutils/libdwfl.h dw status.c status_calls.c status_names.c status_pending.c
                     status_process.c status_records.c status_stack.c status_task.c)
if(ULMT_LIBDW_WORKS) # libdw's headers include libelf's
    target_link_libraries(ulmt_command PRIVATE ${ULMT_LIBELF_LIBRARY})
endif()
