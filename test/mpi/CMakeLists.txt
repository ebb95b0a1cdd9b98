if(TARGET cholesky_mpi)
    ulmt_script_test(mpi_cholesky COMMAND test_cholesky.py ${MPIEXEC_EXECUTABLE} $<TARGET_FILE:cholesky_mpi> TIMEOUT 400
                     NO_SANITIZERS "Open MPI leaks by design")
endif()
