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

ulmt_program(random_chains SOURCES chains.c)
ulmt_test(random.chains PROGRAM random_chains ARGS 1 THREADS 1 2 8 64 TIMEOUT 600)
ulmt_test(random.chains.no_statistics PROGRAM random_chains ARGS 2 THREADS 4 NO_STATS TIMEOUT 600)
