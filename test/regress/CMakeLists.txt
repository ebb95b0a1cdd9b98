ulmt_program(regress_scheduler SOURCES scheduler.c)

function(regress_test scenario)
    ulmt_test(regress.${scenario} PROGRAM regress_scheduler ARGS ${scenario} ${ARGN})
endfunction()

regress_test(large_tasks_are_freed THREADS 1 NO_STATS NO_SANITIZERS "they keep freed memory")
regress_test(forked_child_runs_no_other_task THREADS 1)
regress_test(late_task_without_stack THREADS 1 2 ENV OMP_STACKSIZE=64M NO_SANITIZERS "they need mappings of their own")
regress_test(rescue_outlasts_inner_region THREADS 1 ENV ULMT_NESTED=threads)

ulmt_program(regress_nesting SOURCES nesting.c)
foreach(scenario first_member_binds_opener suspended_holder_keeps_thread members_meet_in_posix_once
                 members_meet_in_c11_once preempted_process_is_not_single_threaded)
    ulmt_test(regress.${scenario} PROGRAM regress_nesting ARGS ${scenario} THREADS 1)
endforeach()
ulmt_test(regress.moved_member_opens_region PROGRAM regress_nesting ARGS moved_member_opens_region THREADS 1
          ENV OMP_WAIT_POLICY=passive NO_STATS)

ulmt_program(regress_ancestors SOURCES ancestors.c)
ulmt_test(regress.ancestor_number_binds_opener PROGRAM regress_ancestors THREADS 1 2 STATS "nested_micro>0")
