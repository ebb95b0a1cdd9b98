# These programs check the results that OpenMP requires.
set(threads 1 2 8 64)

foreach(name tasks dependences taskloops reductions locks regions target)
    ulmt_program(abi_${name} SOURCES ${name}.c)
    ulmt_test(abi.${name} PROGRAM abi_${name} THREADS ${threads} STATS "tasks>0" NOT_STDERR "internal error")
    ulmt_test(abi.${name}.unobserved PROGRAM abi_${name} THREADS 3 NO_STATS)
endforeach()
ulmt_test(abi.regions.cancellable PROGRAM abi_regions THREADS 4 ENV OMP_CANCELLATION=true)
ulmt_test(abi.regions.passive PROGRAM abi_regions THREADS 4 ENV OMP_WAIT_POLICY=passive)
ulmt_test(abi.regions.bound PROGRAM abi_regions THREADS 4 ENV OMP_PROC_BIND=spread OMP_PLACES=threads)
ulmt_test(abi.reductions.limited PROGRAM abi_reductions THREADS 8 ENV OMP_THREAD_LIMIT=3)
ulmt_test(abi.reductions.trusted PROGRAM abi_reductions THREADS 4 ENV ULMT_TRUST=all)
ulmt_test(abi.taskloops.trusted PROGRAM abi_taskloops THREADS 4 ENV ULMT_TRUST=all)

set(advice "^libulmt: a task has priority [0-9]+, but priorities are off")
ulmt_test(abi.priorities_unset PROGRAM abi_tasks ENV OMP_MAX_TASK_PRIORITY FEATURE STDERR "${advice}"
          NOT_STDERR "(?s)priorities are off.*priorities are off")
ulmt_test(abi.priorities_zero PROGRAM abi_tasks ENV OMP_MAX_TASK_PRIORITY=0 NOT_STDERR "${advice}")

ulmt_program(abi_cancellation SOURCES cancellation.c)
ulmt_test(abi.cancellation PROGRAM abi_cancellation THREADS ${threads} ENV OMP_CANCELLATION=true)

ulmt_program(abi_settings SOURCES settings.c LIBS ${CMAKE_DL_LIBS})
ulmt_test(abi.settings PROGRAM abi_settings ENV OMP_NUM_THREADS=3,2,5)
ulmt_test(abi.settings.threads PROGRAM abi_settings ENV OMP_NUM_THREADS=3,2,5 ULMT_NESTED=threads)

ulmt_program(abi_objects SOURCES objects.cc)
ulmt_test(abi.objects PROGRAM abi_objects THREADS ${threads} ENV OMP_CANCELLATION=true)

# Without optimisation the internal procedure keeps its trampoline.
ulmt_program(abi_fortran SOURCES routines.f90 FLAGS -O0 LIBS -Wl,-z,execstack)
ulmt_program(abi_fortran_wide SOURCES routines.f90 FLAGS -O0 -fdefault-integer-8 LIBS -Wl,-z,execstack)
ulmt_test(abi.fortran PROGRAM abi_fortran THREADS ${threads} STATS "tasks>0")
ulmt_test(abi.fortran_wide PROGRAM abi_fortran_wide STATS "tasks>0")
