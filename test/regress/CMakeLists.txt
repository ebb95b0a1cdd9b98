ulmt_program(regress_scheduler SOURCES scheduler.c)

function(regress_test scenario)
    ulmt_test(regress.${scenario} PROGRAM regress_scheduler ARGS ${scenario} ${ARGN})
endfunction()

regress_test(large_tasks_are_freed THREADS 1 NO_STATS NO_SANITIZERS "they keep freed memory")
regress_test(forked_child_runs_no_other_task THREADS 1)
regress_test(late_task_without_stack THREADS 1 2 ENV OMP_STACKSIZE=64M NO_SANITIZERS "they need mappings of their own")
regress_test(rescue_outlasts_inner_region THREADS 1 ENV ULMT_NESTED=threads)
