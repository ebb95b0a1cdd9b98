file(GLOB llvm_includes /usr/lib/llvm-*/lib/clang/*/include)
file(GLOB llvm_libraries /usr/lib/llvm-*/lib)
find_file(ULMT_OMP_TOOLS_H omp-tools.h PATHS ${llvm_includes})
find_library(ULMT_ARCHER archer PATHS ${llvm_libraries})
if(NOT ULMT_OMP_TOOLS_H)
    message(WARNING " LLVM's omp-tools.h (libomp-dev) is not installed, so OMPT is not tested")
    return()
endif()
configure_file(${ULMT_OMP_TOOLS_H} include/omp-tools.h COPYONLY) # GCC cannot use the headers beside it

ulmt_program(tool_checker SOURCES checker.c MODULE LIBS ${CMAKE_DL_LIBS})
ulmt_program(tool_constructs SOURCES constructs.c FLAGS -fno-optimize-sibling-calls)
ulmt_program(tool_built_in SOURCES constructs.c checker.c FLAGS -rdynamic LIBS ${CMAKE_DL_LIBS})
foreach(target tool_checker tool_constructs tool_built_in)
    target_include_directories(${target} PRIVATE ../sched)
    target_include_directories(${target} SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/include)
endforeach()
add_dependencies(tool_constructs tool_checker)
set(checker $<TARGET_FILE:tool_checker>)

# The checker prints its counts sorted, one on each line.
function(events_test scenario)
    list(JOIN ARGN "\\n(.*\\n)*" counts)
    ulmt_test(tool.${scenario} PROGRAM tool_constructs ARGS ${scenario} FEATURE STDERR "(?m)^${counts}\\n(.*\\n)*threads left=0"
              ENV OMP_TOOL_LIBRARIES=${checker} OMP_CANCELLATION=true CHECKER_LOOKS_UP_CODE=1
              CHECKER_HAS_THREAD_OBJECTS=1)
endfunction()
events_test(regions implicit.initial=2 implicit.member=18 parallel=8 sync.closing=18 thread.initial=1)
events_test(tasks schedule.complete=182 sync.taskgroup=1 sync.taskwait=88 task=182 task.final=1 task.undeferred=55
            task.untied=5 thread.worker=3 work.other=3 work.single=1 work.taskloop=40)
events_test(dependences depend.in=3 depend.inout=4 edge=[45] task=5 task.dependent=5)
events_test(detached schedule.complete=2 schedule.detach=1 schedule.early=1 schedule.late=1 thread.initial=2)
events_test(worksharing acquired.ordered=40 released.ordered=40 sync.barrier=8 sync.workshare=8 work.loop=480
            work.other=6 work.sections=8 work.single=2)
events_test(doacross depend.sink=18 depend.source=24)
events_test(locks acquire.test=6 acquired.atomic=4 acquired.critical=8 acquired.lock=4 acquired.nest=4 acquired.test=1
            deeper.nest=4 destroy.lock=1 destroy.nest=1 init.lock=1 init.nest=1 released.lock=5 released.nest=4
            shallower.nest=4)
events_test(cancelled cancel.taskgroup=1 schedule.cancel=1)
events_test(preempted schedule.complete=2 schedule.resumed=1)
events_test(paused thread.worker=6)
events_test(after_single work.single=2)
events_test(other_thread thread.initial=1 thread.worker=3)
ulmt_test(tool.exit_inside PROGRAM tool_constructs ARGS exit_inside ENV OMP_TOOL_LIBRARIES=${checker} CHECKER_DAWDLES=1
          STDERR "threads left=4")
ulmt_test(tool.exit_while_opening PROGRAM tool_constructs ARGS tasks EXIT 1 STDERR "Thread creation failed(.*\\n)*threads left"
          ENV OMP_TOOL_LIBRARIES=${checker} OMP_STACKSIZE=100000000G NO_SANITIZERS "the region is left open")

function(start_test name)
    ulmt_test(tool.${name} PROGRAM tool_constructs ARGS tasks ${ARGN})
endfunction()
start_test(disabled ENV OMP_TOOL_LIBRARIES=${checker} "OMP_TOOL= Disabled" STDERR "\\A\\Z")
start_test(declines ENV OMP_TOOL_LIBRARIES=${checker} CHECKER_DECLINES=1 STDERR "\\A\\Z")
start_test(gives_up ENV OMP_TOOL_LIBRARIES=${checker} CHECKER_GIVES_UP=1 STDERR "\\A\\Z")
start_test(bad_setting ENV OMP_TOOL_LIBRARIES=${checker} OMP_TOOL=maybe
           STDERR "\\Alibulmt: OMP_TOOL=maybe is not valid: expected enabled or disabled(.*\\n)*task=182")
start_test(later_library ENV "OMP_TOOL_LIBRARIES=no-such-tool.so::libm.so.6: ${checker}"
           STDERR "\\Alibulmt: .*no-such-tool.so.*\\nlibulmt: .*libm.so.6.*ompt_start_tool\\n(.*\\n)*task=182")
ulmt_test(tool.built_in PROGRAM tool_built_in ARGS tasks FEATURE STDERR "task=182")
ulmt_test(tool.preloaded PROGRAM sh ARGS -c "LD_PRELOAD=$LD_PRELOAD:${checker} exec $<TARGET_FILE:tool_constructs> tasks"
          STDERR "task=182")

# Tasks that are preempted, move to other threads and run on spares.
foreach(program random_tasks random_ordinary)
    ulmt_test(tool.${program} PROGRAM ${program} ARGS --seed 7000 --programs 40 ENV OMP_TOOL_LIBRARIES=${checker}
              STATS "migrations>0" STDERR "schedule.resumed=")
endforeach()

if(ULMT_ARCHER AND NOT ULMT_SANITIZE) # the two sanitizers do not link together
    ulmt_program(tool_under_archer SOURCES constructs.c FLAGS -fsanitize=thread)
    target_include_directories(tool_under_archer PRIVATE ../sched)
    # GCC 12's ThreadSanitizer needs addresses that are not random.
    function(archer_test scenario)
        ulmt_test(tool.archer.${scenario} PROGRAM setarch ARGS --addr-no-randomize $<TARGET_FILE:tool_under_archer> ${scenario}
                  ENV OMP_TOOL_LIBRARIES=${ULMT_ARCHER}
                  TSAN_OPTIONS=ignore_noninstrumented_modules=1:atexit_sleep_ms=0 ${ARGN})
    endfunction()
    foreach(scenario regions tasks copies dependences worksharing locks)
        archer_test(${scenario} FEATURE NOT_STDERR "WARNING|not supported")
    endforeach()
    archer_test(race EXIT 66 STDERR "data race(.*\\n)*.*race._omp_fn.1(.*\\n)*.*reported 1 warnings")
endif()
