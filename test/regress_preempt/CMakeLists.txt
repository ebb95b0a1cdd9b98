ulmt_program(regress_preempt_wrappers SOURCES wrappers.c ../storm/storm.c)
foreach(scenario handler_asks jump_from_wait futex_timeout socket_with_room terminal_timeout once last_unlock)
    ulmt_test(regress_preempt.${scenario} PROGRAM regress_preempt_wrappers ARGS ${scenario} FEATURE
              STATS "preemptions>0")
endforeach()
ulmt_test(regress_preempt.last_sleep PROGRAM regress_preempt_wrappers ARGS last_sleep FEATURE)

ulmt_program(regress_preempt_first_static SOURCES first_static.cpp)
ulmt_test(regress_preempt.first_static PROGRAM regress_preempt_first_static
          NO_SANITIZERS "they look at the loaded objects themselves")
