if(NOT TARGET ulmt_mpi)
    return()
endif()
find_package(MPI REQUIRED COMPONENTS C)
set(leaks NO_SANITIZERS "MPI leaks by design")

ulmt_script_test(mpi_cholesky COMMAND test_cholesky.py ${MPIEXEC_EXECUTABLE} $<TARGET_FILE:cholesky_mpi> TIMEOUT 400
                 ${leaks})
ulmt_program(mpi_nested SOURCES nested.c LIBS MPI::MPI_C)
ulmt_test(mpi_nested PROGRAM mpi_nested ENV OMPI_MCA_btl=self OMPI_MCA_ess_singleton_isolated=1 STATS "nested_micro>0"
          ${leaks})
if(ULMT_SANITIZE)
    return()
endif()

# Has an MPI's own compilers build the programs. `suffix` is that of their names, as in mpicc.mpich.
function(mpi_calls_test name suffix library)
    find_program(${name}_fortran mpif90${suffix} REQUIRED)
    find_program(${name}_c mpicc${suffix} REQUIRED)
    find_program(${name}_launcher mpiexec${suffix} REQUIRED)
    set(here ${CMAKE_CURRENT_SOURCE_DIR})
    set(c ${${name}_c} -O1 -fopenmp -I${here}/.. -I${here}/../support ${here}/calls.c)
    set(fortran ${${name}_fortran} -O1 -fopenmp -w ${here}/calls.F90)
    add_custom_command(OUTPUT ${name}_c ${name}_plugin.so ${name}_f90 ${name}_f08 DEPENDS calls.c calls.F90 VERBATIM
                       COMMAND ${c} -o ${name}_c
                       COMMAND ${c} -shared -fPIC -o ${name}_plugin.so
                       COMMAND ${fortran} -o ${name}_f90
                       COMMAND ${fortran} -DF08 -o ${name}_f08)
    add_custom_target(mpi_calls_${name} ALL DEPENDS ${name}_c)
    ulmt_script_test(mpi_calls.${name} TIMEOUT 600 COMMAND test_calls.py ${${name}_launcher} $<TARGET_FILE:${library}>
                     ${CMAKE_CURRENT_BINARY_DIR}/${name} ${ARGN})
endfunction()

add_executable(mpi_host host.c)
target_link_libraries(mpi_host PRIVATE ${CMAKE_DL_LIBS})

# Debian installs MPICH beside Open MPI.
find_package(PkgConfig QUIET)
find_program(mpich_c mpicc.mpich)
if(PKG_CONFIG_FOUND AND mpich_c)
    pkg_check_modules(MPICH QUIET mpich)
    ulmt_mpi_soname(mpich_soname ${MPICH_LINK_LIBRARIES})
    ulmt_mpi_soname(default_soname ${MPI_C_LIBRARIES})
endif()
if(mpich_soname AND NOT mpich_soname STREQUAL default_soname)
    ulmt_add_mpi_library(ulmt_mpich ${mpich_soname} ${MPICH_INCLUDE_DIRS})
    mpi_calls_test(mpich .mpich ulmt_mpich $<TARGET_FILE:ulmt_mpi>)
    set(other $<TARGET_FILE:ulmt_mpich>)
endif()
mpi_calls_test(default "" ulmt_mpi ${other})
