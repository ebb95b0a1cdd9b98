foreach(program progress order waits suspension lifetimes idling)
    ulmt_program(sched_${program} SOURCES ${program}.c)
endforeach()

function(sched_test program scenario)
    ulmt_test(sched.${scenario} PROGRAM sched_${program} ARGS ${scenario} ${ARGN})
endfunction()

sched_test(progress urgent_task FEATURE THREADS 1 2 8 STATS "preemptions>0")
sched_test(progress polling_pipeline FEATURE THREADS 1 2 4)
sched_test(progress crowd_of_pollers FEATURE)
sched_test(progress patient_creator FEATURE THREADS 1 2 8)
sched_test(progress lock_waiters FEATURE THREADS 2 3)
sched_test(progress nested_preemptions FEATURE STATS "preemptions>0")

sched_test(order team_wide FEATURE THREADS 1 2 8 64)
ulmt_test(sched.team_wide_to_int_max PROGRAM sched_order ARGS team_wide FEATURE THREADS 1 8
          ENV OMP_MAX_TASK_PRIORITY=2147483647)
foreach(scenario hot_before_cold last_preempted_first yield_behind_own_priority yielders_take_turns
                 yielder_lets_lower_run least_urgent_is_preempted refused_request_is_passed_on)
    sched_test(order ${scenario} FEATURE)
endforeach()
sched_test(order untied_tasks_migrate FEATURE STATS "migrations>0")
sched_test(order bound_tasks_stay THREADS 1 2 8 64)
sched_test(order tied_tasks_stay)
sched_test(order equals_do_not_preempt STATS "preemptions==0")

foreach(wait taskwait taskgroup depend undeferred lock nest_lock critical named_critical)
    ulmt_test(sched.${wait}.other_work PROGRAM sched_waits ARGS ${wait} thread_runs_other_work FEATURE)
    ulmt_test(sched.${wait}.lending PROGRAM sched_waits ARGS ${wait} priority_is_lent FEATURE)
    ulmt_test(sched.${wait}.bound PROGRAM sched_waits ARGS ${wait} bound_waiter_keeps_thread)
endforeach()

foreach(scenario sleep_frees_thread bound_task_delays_resumption waiter_is_not_buried)
    sched_test(suspension ${scenario} FEATURE)
endforeach()
sched_test(suspension group_needs_elder)
sched_test(suspension sleeper_leaves_bound_poller ENV ULMT_PREEMPT=off STATS "migrations>0")
sched_test(suspension children_pass_bulk_work THREADS 1 2 8)
sched_test(suspension state_travels_with_task FEATURE THREADS 1 2 8)
ulmt_script_test(sched.backtrace COMMAND backtrace.py $<TARGET_FILE:sched_suspension>
                 NO_SANITIZERS "it preloads libulmt alone")

foreach(scenario flood_of_plain_tasks flood_of_prioritised_tasks flood_of_dependent_tasks flood_from_task
                 flood_of_yielding_tasks respawning_task_starves_none)
    sched_test(lifetimes ${scenario})
endforeach()
sched_test(lifetimes children_outlive_parents THREADS 1 2 8 64)
foreach(scenario respawning_task respawning_before_work respawning_before_child)
    sched_test(lifetimes ${scenario} THREADS 1 2 8)
endforeach()

ulmt_test(sched.idle.default PROGRAM sched_idling ARGS sleeps)
ulmt_test(sched.idle.passive PROGRAM sched_idling ARGS sleeps ENV OMP_WAIT_POLICY=passive)
ulmt_test(sched.idle.active PROGRAM sched_idling ARGS spins ENV OMP_WAIT_POLICY=active)
ulmt_test(sched.idle.crowded PROGRAM sched_idling ARGS sleeps_when_crowded ENV OMP_WAIT_POLICY=active)
ulmt_test(sched.idle.short_count PROGRAM sched_idling ARGS sleeps ENV OMP_WAIT_POLICY=active GOMP_SPINCOUNT=1k)
ulmt_test(sched.idle.endless_count PROGRAM sched_idling ARGS spins ENV GOMP_SPINCOUNT=infinite)
