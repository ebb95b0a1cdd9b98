ulmt_program(random_tasks SOURCES main.c steps.c constructs.c oracle.c)

set(preempted STATS "preemptions>0" "interrupts>0")
ulmt_test(random.default PROGRAM random_tasks ARGS --seed 1 --programs 600 ${preempted} TIMEOUT 600)
ulmt_test(random.huge_priorities PROGRAM random_tasks ARGS --seed 1000 --programs 150 ${preempted}
          ENV OMP_MAX_TASK_PRIORITY=2147483647 OMP_WAIT_POLICY=passive TIMEOUT 600)
ulmt_test(random.timer PROGRAM random_tasks ARGS --seed 2000 --programs 150 ${preempted}
          ENV ULMT_PREEMPT=timer ULMT_PROMOTE=2 TIMEOUT 600)
ulmt_test(random.strict PROGRAM random_tasks ARGS --seed 3000 --programs 150
          ENV ULMT_TIED=strict ULMT_NESTED=threads TIMEOUT 600)
ulmt_test(random.no_preemption PROGRAM random_tasks ARGS --seed 4000 --programs 150 STATS "preemptions==0"
          ENV ULMT_PREEMPT=off TIMEOUT 600)
# Statistics take the scheduler off its fastest paths.
ulmt_test(random.no_statistics PROGRAM random_tasks ARGS --seed 5000 --programs 300 NO_STATS TIMEOUT 600)
ulmt_test(random.no_priorities PROGRAM random_tasks ARGS --seed 6000 --programs 300 NO_STATS
          ENV OMP_MAX_TASK_PRIORITY TIMEOUT 600)

ulmt_program(random_ordinary SOURCES main.c ordinary/program.c ordinary/steps.c ordinary/locks.c ordinary/channels.c
             ordinary/stream.c ordinary/threads.c ordinary/bounds.c ordinary/process.c)

# Runs the programs under libulmt, and on stock libgomp to show that they are right.
#
# libgomp gets its default of no priorities. With them it takes an unrelated urgent task at a taskwait, which crashes
# it, or at the end of a taskgroup, which OpenMP forbids. Its spinning would only cost time on shared processors.
function(ordinary_test name seed stride)
    set(programs PROGRAM random_ordinary ARGS --seed ${seed} --stride ${stride} --programs 250 TIMEOUT 600)
    ulmt_test(random.ordinary.${name} ${programs} ${ARGN})
    ulmt_test(random.ordinary.${name}.libgomp ${programs} NO_PRELOAD NO_STATS
              ENV OMP_MAX_TASK_PRIORITY OMP_WAIT_POLICY=passive)
endfunction()

# With a stride of 4 all programs ask for the same.
ordinary_test(plain 4 4 STATS "interrupts==0" "migrations==0" "rescues==0")
ordinary_test(untied 1 4 STATS "migrations>0" "rescues>0")
ordinary_test(priorities 2 4 ${preempted})
ordinary_test(mixed 3 4 ${preempted} "migrations>0" "rescues>0")
ordinary_test(no_statistics 1000 1 NO_STATS)

ulmt_program(random_chains SOURCES chains.c)
ulmt_test(random.chains PROGRAM random_chains ARGS 1 THREADS 1 2 8 64 TIMEOUT 600)
ulmt_test(random.chains.no_statistics PROGRAM random_chains ARGS 2 THREADS 4 NO_STATS TIMEOUT 600)

ulmt_program(random_shuffled SOURCES shuffled.c)
ulmt_script_test(random.shuffle COMMAND shuffle.py $<TARGET_FILE:random_shuffled>
                 ENV PYTHONPATH=${PROJECT_SOURCE_DIR}/test/support)
ulmt_test(random.shuffled PROGRAM random_tasks ARGS --seed 8000 --programs 150 ENV ULMT_SHUFFLE=1 NO_STATS TIMEOUT 600)
