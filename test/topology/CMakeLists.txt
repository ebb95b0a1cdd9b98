ulmt_program(topology_plugin MODULE SOURCES plugin.c)
ulmt_program(topology_discovery SOURCES discovery.c ../storm/storm.c LIBS ${CMAKE_DL_LIBS}
             FLAGS -rdynamic "-DPLUGIN=\"$<TARGET_FILE:topology_plugin>\"")
add_dependencies(topology_discovery topology_plugin)
ulmt_test(topology.preempt PROGRAM topology_discovery ARGS steal preempt THREADS 3 FEATURE STATS "preemptions>0"
          NOT_STDERR . ENV OMP_WAIT_POLICY=passive)
ulmt_test(topology.nest PROGRAM topology_discovery ARGS steal nest THREADS 4 FEATURE STATS nested_micro==80
          NOT_STDERR . ENV OMP_WAIT_POLICY=passive)
ulmt_test(topology.beside_dlopen PROGRAM topology_discovery ARGS steal_beside_dlopen THREADS 3 NOT_STDERR .
          ENV OMP_WAIT_POLICY=passive)
