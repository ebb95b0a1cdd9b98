# The runner must notice each way in which a test can pass without libulmt having done the work.
function(runner_rejects name message)
    add_test(NAME support.${name} COMMAND ${ULMT_TEST_RUNNER} ${ARGN})
    set_tests_properties(support.${name} PROPERTIES LABELS support PASS_REGULAR_EXPRESSION "FAILED: ${message}")
endfunction()

ulmt_program(support_one_task SOURCES one_task.c)
set(program $<TARGET_FILE:support_one_task>)
set(preload --preload=$<TARGET_FILE:ulmt>)

runner_rejects(no_preload "libulmt wrote no statistics" -- ${program})
runner_rejects(bad_preload "the loader refused" --no-stats --preload=/nonexistent/libulmt.so -- ${program})
runner_rejects(unmet_condition "expected tasks>1, but tasks is 1" ${preload} --stats=tasks>1 -- ${program})
runner_rejects(unknown_counter "the statistics have no nonesuch" ${preload} --stats=nonesuch==0 -- ${program})
runner_rejects(still_active "libulmt stayed active" ${preload} --stands-down -- ${program})
runner_rejects(hang "the program timed out" --timeout=0.1 -- sleep 600)
