ulmt_program(topology_discovery SOURCES discovery.c ../storm/storm.c LIBS ${CMAKE_DL_LIBS})
ulmt_test(topology.real PROGRAM topology_discovery ARGS steal preempt THREADS 3 FEATURE STATS "preemptions>0" NOT_STDERR .
          ENV OMP_WAIT_POLICY=passive)
ulmt_test(topology.synthetic PROGRAM topology_discovery ARGS steal nest THREADS 4 FEATURE STATS nested_micro==80
          NOT_STDERR . ENV OMP_WAIT_POLICY=passive "HWLOC_SYNTHETIC=package:2 l3:1 l2:2 core:1 pu:2")
