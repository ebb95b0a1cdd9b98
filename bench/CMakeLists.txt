# The kernel NAME is the target bench_NAME and the program bench/NAME in the build directory. The target `benchmarks` builds
# all that scripts/bench.sh runs.
include_directories(${PROJECT_SOURCE_DIR}/examples)
add_custom_target(benchmarks)
add_dependencies(benchmarks ulmt hashtag hashtag_untied pdes stm urgent_delay)

function(ulmt_kernel name source)
    ulmt_program(bench_${name} SOURCES kernels/${source}.c ${ARGN})
    set_target_properties(bench_${name} PROPERTIES OUTPUT_NAME ${name})
    add_dependencies(benchmarks bench_${name})
endfunction()

foreach(kernel fib nqueens sort sparse_lu strassen salesman unbalanced producer wavefront taskloop cholesky)
    ulmt_kernel(${kernel} ${kernel})
    ulmt_kernel(${kernel}_untied ${kernel} FLAGS -DTIEDNESS=untied)
endforeach()
foreach(kernel calibrate sync constructs idle_members lock_writers overlap tree startup nested_regions nested_uneven nested_lu
               short_regions resize ordered idle)
    ulmt_kernel(${kernel} ${kernel})
endforeach()
ulmt_kernel(ticks ticks)
ulmt_kernel(lock_beside_work lock_beside_work)

if(TARGET ulmt_mpi)
    find_package(MPI REQUIRED COMPONENTS C)
    add_dependencies(benchmarks ulmt_mpi cholesky_mpi)
endif()
foreach(kernel late_messages ping_pong waiters)
    ulmt_kernel(${kernel} ${kernel})
    if(TARGET ulmt_mpi)
        ulmt_kernel(${kernel}_mpi ${kernel} FLAGS -DOVER_MPI LIBS MPI::MPI_C)
    endif()
endforeach()

find_library(ULMT_OPENBLAS_LIBRARY openblas)
if(ULMT_OPENBLAS_LIBRARY)
    ulmt_kernel(urgent_blas ../../examples/urgent_delay/main FLAGS -DHAS_BLAS LIBS ${ULMT_OPENBLAS_LIBRARY})
endif()

find_library(ULMT_FFTW_LIBRARY fftw3)
find_library(ULMT_FFTW_OMP_LIBRARY fftw3_omp)
if(ULMT_FFTW_LIBRARY AND ULMT_FFTW_OMP_LIBRARY)
    ulmt_kernel(nested_fftw nested_fftw LIBS ${ULMT_FFTW_OMP_LIBRARY} ${ULMT_FFTW_LIBRARY})
endif()
