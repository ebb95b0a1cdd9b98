foreach(program across_barrier blocked cancellation chunks constructs describe gang holders late_library lifecycle
        lock_spans lock_waiters mixture own_waits owners slow_fork thread_keys thread_local threads touches urgent)
    ulmt_program(nested_${program} SOURCES ${program}.c)
endforeach()

ulmt_program(nested_library SOURCES library.c MODULE)

ulmt_test(nested_chunks PROGRAM nested_chunks THREADS 1 2 5 ENV OMP_WAIT_POLICY=passive FEATURE)

# The thread count is the size of the innermost team.
set(inner_shapes nested tasks deep)
foreach(program constructs cancellation own_waits)
    set(test PROGRAM nested_${program})
    set(settings ENV OMP_CANCELLATION=$<IF:$<STREQUAL:${program},cancellation>,true,false>)
    ulmt_test(nested_${program}_flat ${test} ARGS flat THREADS 1 2 8 ${settings})
    ulmt_test(nested_${program}_micro ${test} ARGS ${inner_shapes} THREADS 1 2 5 ${settings} STATS "nested_micro>0")
    ulmt_test(nested_${program}_gangs ${test} ARGS ${inner_shapes} THREADS 2 3 ${settings} ULMT_GANG=1)
    ulmt_test(nested_${program}_threads ${test} ARGS nested tasks THREADS 3 ${settings} ULMT_NESTED=threads
              STATS "nested_micro==0" "nested_threads>0")
endforeach()
ulmt_test(nested_constructs_large PROGRAM nested_constructs ARGS flat nested THREADS 64 NO_STATS)
ulmt_test(nested_own_waits_large PROGRAM nested_own_waits ARGS nested THREADS 9 STATS "nested_micro>0")
ulmt_test(nested_mixture PROGRAM nested_mixture THREADS 1 2 3 8 STATS "nested_micro>0")

# The thread count is the size of the inner teams.
set(blocked PROGRAM nested_blocked STATS "nested_micro>0")
foreach(wait getc fscanf full_pipe system raw_call barrier opaque_spin)
    ulmt_test(nested_blocked_${wait} ${blocked} ARGS ${wait} last THREADS 2 5)
endforeach()
ulmt_test(nested_blocked_sizes PROGRAM nested_blocked ARGS getc last THREADS 1 64)
foreach(cast sleeper poller lock_holder late_gang seated first_asleep first_asking first_relocking first_deep)
    ulmt_test(nested_blocked_${cast} ${blocked} ARGS getc ${cast} THREADS 3)
endforeach()
ulmt_test(nested_blocked_first ${blocked} ARGS getc first THREADS 2 64)
ulmt_test(nested_blocked_first_in_task ${blocked} ARGS raw_call first_in_task THREADS 2)
ulmt_test(nested_slow_fork PROGRAM nested_slow_fork THREADS 2 STATS "nested_micro>0")

foreach(touch ask ask_after_errno lock_mutex ask_in_critical ask_in_region ask_in_callback ask_under_loaders_lock
        keep_loaders_error set_name sleep_briefly create_task pin block_signal check_locale check_allocators
        check_lasting_threads check_deeper_mask)
    ulmt_test(nested.${touch} PROGRAM nested_touches ARGS ${touch} STATS "nested_micro>0" NOT_STDERR .)
endforeach()

foreach(scenario after_barrier after_ordered for_borrowers_task for_waiting_task beside_plain_thread after_taskgroup
        preempted_opener_goes_on)
    ulmt_test(nested.${scenario} PROGRAM nested_owners ARGS ${scenario} STATS "nested_micro>0")
endforeach()
ulmt_test(nested.after_pause_by_gang PROGRAM nested_owners ARGS after_pause_by_gang FEATURE STATS "member_slices>0")
ulmt_test(nested.hang_is_reported PROGRAM nested_owners ARGS hang_is_reported NO_STATS
          STDERR "wait_for_task._omp_fn.*borrowed thread.*ULMT_NESTED=threads")

foreach(lock omp mutex semaphore stream)
    ulmt_test(nested.holder_of_${lock} PROGRAM nested_holders ARGS ${lock} FEATURE STATS "rescues>0"
              NOT_STDERR "has waited")
endforeach()
foreach(scenario locked_inside unlocked_inside semaphore_inside semaphore_on_spare condition_inside
        inner_task_brings_mutex inner_task_holds_on_spare)
    ulmt_test(nested.${scenario} PROGRAM nested_lock_spans ARGS ${scenario} FEATURE STATS "rescues>0")
endforeach()
# The thread count is the size of the inner team.
foreach(lock mutex semaphore stream)
    foreach(need number thread)
        ulmt_test(nested.${lock}_across_barrier.${need} PROGRAM nested_across_barrier ARGS ${lock} ${need} THREADS 2 64
                  FEATURE STATS "preemptions>0")
    endforeach()
endforeach()
# The thread count is the number of waiters that are preempted.
foreach(scenario preemptor_waits preemptor_waits_in_region preemptor_awaits_waiter)
    ulmt_test(nested.${scenario} PROGRAM nested_lock_waiters ARGS ${scenario} THREADS 1 2 64 FEATURE
              STATS "preemptions>0")
endforeach()
ulmt_test(nested.gang_awaits_waiter PROGRAM nested_lock_waiters ARGS gang_awaits_waiter ENV ULMT_GANG=1
          STATS "nested_micro>0")
ulmt_test(nested.preempted_before_dlerror PROGRAM nested_holders ARGS loader FEATURE STATS "preemptions>0")

ulmt_program(nested_embeds_python SOURCES embeds_python.c LIBS -rdynamic)
ulmt_test(nested.embeds_python PROGRAM nested_embeds_python STATS "nested_micro==0")

# Only MPI calls its own plug-ins, which are known by their names.
ulmt_program(nested_after_plugin SOURCES after_plugin.c)
foreach(plugin hwloc_sample own_plugin)
    ulmt_program(${plugin} MODULE SOURCES after_plugin.c FLAGS -DAS_PLUGIN LIBS storm_initial-exec)
    set_target_properties(${plugin} PROPERTIES PREFIX "")
    add_dependencies(nested_after_plugin ${plugin})
endforeach()
ulmt_test(nested.after_plugin_of_mpi PROGRAM nested_after_plugin ARGS $<TARGET_FILE:hwloc_sample> STATS "nested_micro>0")
ulmt_test(nested.after_own_plugin PROGRAM nested_after_plugin ARGS $<TARGET_FILE:own_plugin> STATS "nested_micro==0")

ulmt_program(nested_no_unwind_tables SOURCES no_unwind_tables.c FLAGS -fno-asynchronous-unwind-tables -fno-unwind-tables)
set(opaque PROGRAM nested_no_unwind_tables)
ulmt_test(nested_opaque_urgent ${opaque} ARGS urgent THREADS 1 2 64 NOT_STDERR "(?s)urgent task.*urgent task"
          STDERR "waits for keep_urgent_task_waiting._omp_fn.*-fasynchronous-unwind-tables")
ulmt_test(nested_opaque_passing ${opaque} ARGS passing THREADS 1 NOT_STDERR .)
ulmt_test(nested_opaque_barrier ${opaque} ARGS barrier THREADS 2 8 STATS "nested_micro==0" "nested_threads>0")

ulmt_test(nested_threads PROGRAM nested_threads THREADS 1 2 8 ENV OMP_WAIT_POLICY=passive FEATURE)
ulmt_test(nested_thread_local PROGRAM nested_thread_local THREADS 1 2 STATS "nested_tls>0" "nested_micro==0")
ulmt_test(nested_thread_keys PROGRAM nested_thread_keys THREADS 1 2 STATS "nested_tls>0" "nested_micro>0")
ulmt_test(nested_late_library PROGRAM nested_late_library ARGS $<TARGET_FILE:nested_library> THREADS 1 2
          STATS "nested_tls>0" "nested_micro>0")
ulmt_test(nested_lifecycle PROGRAM nested_lifecycle THREADS 1 STATS "nested_micro>0")
ulmt_test(nested_without_interrupts PROGRAM nested_own_waits ARGS nested THREADS 3 ENV ULMT_PREEMPT=off)
ulmt_test(nested_by_timer PROGRAM nested_own_waits ARGS nested THREADS 3 ENV ULMT_PREEMPT=timer STATS "nested_micro>0")
ulmt_test(nested_urgent PROGRAM nested_urgent THREADS 1 2 4 FEATURE STATS "preemptions>0")
ulmt_test(nested_gang_option PROGRAM nested_gang THREADS 2 4 ENV ULMT_GANG=1 FEATURE)
ulmt_test(nested_gang_calls PROGRAM nested_gang ARGS calls THREADS 2 4 FEATURE)
ulmt_script_test(nested_same_answers COMMAND same_answers.py $<TARGET_FILE:nested_describe> TIMEOUT 600)
