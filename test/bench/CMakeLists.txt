# The results and tools of the benchmarks, and of the examples that they run. Nothing here looks at a time.
ulmt_test(bench_hashtag PROGRAM hashtag ARGS --posts 5000 --requests 300 THREADS 1 2 8 64
          STDOUT "all answers right" STATS "tasks==1500")
ulmt_test(bench_hashtag_lengths PROGRAM hashtag THREADS 1 2 8 64 STATS "tasks==1500"
          ARGS --mix lengths --scan-mb 0 --arrival-thread --posts 5000 --requests 300 STDOUT " 3 +1[6-9][0-9] ")
# Without priorities, only an untied task gets a stack of its own.
ulmt_test(bench_hashtag_untied PROGRAM hashtag_untied ARGS --posts 5000 --requests 300 THREADS 1 2 8 64
          ENV OMP_MAX_TASK_PRIORITY=0 STDOUT "all answers right" STATS "peak_stacks>0")
foreach(background compute malloc fprintf libm memcpy)
    ulmt_test(bench_urgent_${background} PROGRAM urgent_delay ARGS --samples 10 --background ${background}
              STDOUT "median" STATS "tasks>10")
endforeach()
ulmt_test(bench_urgent_one_thread PROGRAM urgent_delay THREADS 1 EXIT 2 STDERR "needs two threads")
ulmt_script_test(bench_hashtag_input COMMAND test_hashtag.py $<TARGET_FILE:hashtag>
                 NO_SANITIZERS "libulmt takes no part")
ulmt_script_test(bench_demo COMMAND test_demo.py NO_SANITIZERS "it preloads libulmt into a shell")
ulmt_script_test(bench_readme COMMAND test_readme.py NO_SANITIZERS "it builds its program as a user does")
ulmt_script_test(bench_harness COMMAND test_harness.py)
ulmt_script_test(bench_real COMMAND test_real.py)
if(NOT ULMT_BENCH)
    return()
endif()

# Each entry is a kernel and its arguments, at a tiny size.
set(task_kernels
    "fib 16 1" "nqueens 7 7" "sort 20000 64" "sparse_lu 8 8" "strassen 64 8" "salesman 9 3 4" "unbalanced 100 10"
    "producer chain 3000 10" "producer independent 3000 10" "wavefront 40 10" "taskloop 3 100 4" "cholesky 6 16")
set(other_kernels
    "sync region 0" "sync barrier 0" "sync critical 0" "sync lock 0" "overlap 1000" "tree armed 3000 10 100"
    "startup openmp 2" "nested_regions 0" "nested_uneven 2 10" "nested_lu 4 4"
    "short_regions alone 100 0" "short_regions pair 100 0" "short_regions confined 100 0" "resize 0" "ordered 0"
    "idle 3 0.001")
list(APPEND other_kernels "lock_writers 64 100" "idle_members 100")
foreach(construct empty-nowait short-nowait dynamic guided sections single single-nowait copyprivate reduction
                  ordered-dynamic nest-lock taskwait taskgroup taskloop-empty thread-number)
    ulmt_test(bench_${construct} PROGRAM bench_constructs ARGS ${construct} 0 THREADS 3)
endforeach()
ulmt_test(bench_fib_if PROGRAM bench_fib ARGS 16 10 if THREADS 1 8 STATS "tasks==3192")
if(TARGET bench_urgent_blas)
    ulmt_test(bench_urgent_dgemm PROGRAM bench_urgent_blas ARGS --samples 3 --background dgemm STDOUT median
              ENV OPENBLAS_NUM_THREADS=1)
endif()
if(TARGET bench_nested_fftw)
    list(APPEND other_kernels "nested_fftw 16 8")
endif()

function(test_kernel entry suffix)
    string(REPLACE " " ";" arguments ${entry})
    list(POP_FRONT arguments kernel)
    string(REGEX MATCH "^[a-z_ ]*[a-z]" name ${entry})
    string(REPLACE " " _ name ${name})
    ulmt_test(bench_${name}${suffix} PROGRAM bench_${kernel}${suffix} ARGS ${arguments} ${ARGN})
endfunction()

foreach(entry IN LISTS task_kernels)
    test_kernel(${entry} "" THREADS 1 2 STATS "tasks>0")
    test_kernel(${entry} _untied THREADS 8 STATS "tasks>0")
endforeach()
foreach(entry IN LISTS other_kernels)
    test_kernel(${entry} "" THREADS 2 8)
endforeach()
test_kernel("lock_beside_work 500 1000" "" THREADS 1 2 8 64 STATS "tasks==500")
test_kernel("ticks 20000000" "" ENV ULMT_PREEMPT=timer STATS "interrupts>10")
