set(parts base/fork_gate.c base/memory.c base/message.c base/options.c base/pool.c base/quota.c base/spinlock.c
          base/topology.c ctx/escape.c ctx/fiber.c ctx/stack.c ctx/switch.S sched/queue/levels.c sched/queue/queue.c
          sched/queue/shuffle.c
          sched/queue/sorted.c preempt/dynamic.c)
list(TRANSFORM parts PREPEND ${PROJECT_SOURCE_DIR}/src/)
add_executable(unit_core dynamic.c fiber.c levels.c list.c options.c pool.c queue.c quota.c sorted.c topology.c ${parts})
target_include_directories(unit_core PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_compile_options(unit_core PRIVATE -ftls-model=initial-exec)
target_link_libraries(unit_core PRIVATE criterion m pthread ${CMAKE_DL_LIBS})
ulmt_script_test(unit.core COMMAND unit_core --jobs 1 TIMEOUT 300)
