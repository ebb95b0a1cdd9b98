# Sets `result` to the name by which programs need the MPI among these libraries, or to nothing if it is static.
function(ulmt_mpi_soname result)
    set(libraries ${ARGN})
    list(FILTER libraries INCLUDE REGEX "/libmpi(ch)?(_(gnu|intel|cray)[^/]*)?\\.so[^/]*$")
    list(POP_FRONT libraries library)
    execute_process(COMMAND ${CMAKE_COMMAND} -E env LC_ALL=C ${CMAKE_OBJDUMP} -p ${library} OUTPUT_VARIABLE headers
                    ERROR_QUIET)
    string(REGEX MATCH "SONAME +([^\n]+)" line "${headers}")
    set(${result} "${CMAKE_MATCH_1}" PARENT_SCOPE)
endfunction()

# The tests also build it for a second MPI.
function(ulmt_add_mpi_library target soname)
    set(here ${CMAKE_CURRENT_FUNCTION_LIST_DIR})
    add_library(${target} SHARED ${here}/arrays.c ${here}/call.c ${here}/entry.c ${here}/wrappers.c
                                 ${here}/../base/message.c ${here}/../base/options.c)
    target_include_directories(${target} PRIVATE ${here}/..)
    target_include_directories(${target} SYSTEM PRIVATE ${ARGN})
    target_compile_definitions(${target} PRIVATE ULMT_MPI_SONAME="${soname}")
    target_compile_options(${target} PRIVATE -fvisibility=hidden -fno-plt -fasynchronous-unwind-tables)
    target_link_libraries(${target} PRIVATE ulmt pthread ${CMAKE_DL_LIBS})
    # What a preloaded library needs would come after libgomp in the lookup order. What it filters comes before itself.
    target_link_options(${target} PRIVATE LINKER:--auxiliary=$<TARGET_SONAME_FILE_NAME:ulmt> LINKER:-z,now
                                          LINKER:-z,nodelete)
    set_target_properties(${target} PROPERTIES OUTPUT_NAME ulmt-mpi INSTALL_RPATH $ORIGIN)
endfunction()

find_package(MPI QUIET COMPONENTS C)
if(MPI_C_FOUND)
    ulmt_mpi_soname(ULMT_MPI_SONAME ${MPI_C_LIBRARIES})
endif()
if(ULMT_MPI_SONAME)
    message(STATUS "libulmt-mpi.so will be built for ${ULMT_MPI_SONAME}")
    ulmt_add_mpi_library(ulmt_mpi ${ULMT_MPI_SONAME} ${MPI_C_INCLUDE_DIRS})
    set_target_properties(ulmt_mpi PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
    target_compile_definitions(ulmt_command PRIVATE ULMT_MPI_SONAME="${ULMT_MPI_SONAME}")
    add_dependencies(ulmt_command ulmt_mpi)
else()
    message(STATUS "No shared MPI library was found, so libulmt-mpi.so will not be built")
endif()
