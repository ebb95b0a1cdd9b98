set(here ${CMAKE_CURRENT_BINARY_DIR})

# One round of work.h makes 100 tasks, so the counts below show that libulmt ran every round.
ulmt_program(abi_lifecycle SOURCES lifecycle.c)
foreach(name fork system pause)
    ulmt_test(abi.${name} PROGRAM abi_lifecycle ARGS ${name} THREADS 1 4 STDOUT "finished ${name}" STATS "tasks>0")
endforeach()
ulmt_test(abi.busy_fork PROGRAM abi_lifecycle ARGS busy_fork STDOUT "finished busy_fork" NO_STATS
          NO_SANITIZERS "the sanitizer's allocator is not safe across a fork")
ulmt_program(abi_first_call SOURCES first_call.c)
set(forks NO_SANITIZERS "the sanitizer's allocator is not safe across a fork")
foreach(name fork_inside fork_under_way fork_in_dlclose fork_in_signal thread_in_child)
    ulmt_test(abi.first_call.${name} PROGRAM abi_first_call ARGS ${name} NO_STATS FEATURE ${forks})
endforeach()
ulmt_test(abi.first_call.fork_inside.with_statistics PROGRAM abi_first_call ARGS fork_inside NO_STATS
          ENV ULMT_STATS=/dev/null FEATURE ${forks})
foreach(name fork_inside fork_under_way)
    ulmt_test(abi.first_call.${name}.past_wrapper PROGRAM abi_first_call ARGS ${name} ENV FORK_PAST_WRAPPER=1 NO_STATS
              FEATURE ${forks})
endforeach()
foreach(name handler_needs_lock call_in_handler)
    ulmt_test(abi.first_call.${name} PROGRAM abi_first_call ARGS ${name} ${forks})
endforeach()
ulmt_test(abi.exec PROGRAM abi_lifecycle ARGS exec THREADS 1 4 STDOUT "finished work" STATS "tasks==120")
ulmt_test(abi.exec.ticking PROGRAM abi_lifecycle ARGS exec ENV ULMT_PREEMPT=timer STDOUT "finished work")
ulmt_test(abi.exit PROGRAM abi_lifecycle ARGS exit THREADS 1 4 EXIT 7 STDOUT goodbye STATS "regions>0")

ulmt_program(abi_libc_versions SOURCES libc_versions.c LIBS ${CMAKE_DL_LIBS})
foreach(name kill spawn affinity conditions timeouts probes)
    ulmt_test(abi.libc_versions.${name} PROGRAM abi_libc_versions ARGS ${name} TIMEOUT 20
              NO_SANITIZERS "the sanitizer's own wrappers have no versions")
endforeach()

# Programs that do not link libgomp.
foreach(name host bystander)
    add_executable(abi_${name} ${name}.c)
    target_link_libraries(abi_${name} PRIVATE ${CMAKE_DL_LIBS})
    set_target_properties(abi_${name} PROPERTIES ULMT_UNINSTRUMENTED ON POSITION_INDEPENDENT_CODE ON)
endforeach()
ulmt_script_test(abi.bystander COMMAND check_bystander.py $<TARGET_FILE:abi_bystander>
                 NO_SANITIZERS "the sanitizer's runtime installs signal handlers")

ulmt_program(abi_plugin MODULE SOURCES plugin.c)
ulmt_program(abi_eager_plugin MODULE SOURCES plugin.c constructor.c)
ulmt_program(abi_threaded_plugin MODULE SOURCES plugin.c constructor.c FLAGS -DON_OTHER_THREAD)
set(plugin $<TARGET_FILE:abi_plugin>)
ulmt_test(abi.local PROGRAM abi_host ARGS ${plugin} STATS "tasks==100")
ulmt_test(abi.dlclose PROGRAM abi_host ARGS ${plugin} close ${plugin} close STATS "tasks==200")
ulmt_test(abi.constructor PROGRAM abi_host ARGS $<TARGET_FILE:abi_eager_plugin> STATS "tasks==200")
ulmt_test(abi.constructor_thread PROGRAM abi_host ARGS $<TARGET_FILE:abi_threaded_plugin> STATS "tasks==200")
ulmt_test(abi.late_constructor PROGRAM abi_host ARGS ${plugin} $<TARGET_FILE:abi_eager_plugin> STATS "tasks==400")
ulmt_program(abi_explaining_plugin MODULE SOURCES explaining_plugin.c constructor.c)
ulmt_test(abi.constructor_explains PROGRAM abi_host ARGS $<TARGET_FILE:abi_explaining_plugin>
          STDERR "an urgent task waits for .*refuse")

# A plug-in with a renamed libgomp of its own, alone and beside the system's.
execute_process(COMMAND ${ULMT_GCC} -print-file-name=libgomp.so OUTPUT_VARIABLE libgomp OUTPUT_STRIP_TRAILING_WHITESPACE)
set(rename ${Python3_EXECUTABLE} ${CMAKE_CURRENT_SOURCE_DIR}/rename_libgomp.py)
add_custom_command(OUTPUT wheel.so libgomp-w.so DEPENDS abi_plugin rename_libgomp.py
                   COMMAND ${rename} ${plugin} wheel.so COMMAND ${rename} ${libgomp} libgomp-w.so)
add_custom_target(abi_wheel ALL DEPENDS wheel.so)
set(wheel ${here}/wheel.so)
ulmt_test(abi.renamed PROGRAM abi_host ARGS ${wheel} ENV LD_LIBRARY_PATH=${here} STATS "tasks==100")
ulmt_test(abi.two_copies PROGRAM abi_host ARGS ${wheel} ${plugin} ENV LD_LIBRARY_PATH=${here} STATS "tasks==300")

ulmt_program(abi_as_needed SOURCES plain.c LIBS -Wl,--as-needed ulmt)
ulmt_test(abi.as_needed PROGRAM abi_as_needed NO_PRELOAD STATS "tasks==100"
          NO_SANITIZERS "the program would have to link the sanitizer's runtime")

# Standing down for an unknown entry point: at the start, and after libulmt has run a region.
ulmt_program(abi_future SHARED SOURCES future.c)
target_link_options(abi_future PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/future.map)
ulmt_program(abi_future_user SOURCES future_user.c LIBS abi_future)
ulmt_program(abi_future_plugin MODULE SOURCES plugin.c FLAGS -DFUTURE LIBS abi_future)
set(twice "(?s)standing down.*standing down")
ulmt_test(abi.unknown_import PROGRAM abi_future_user STANDS_DOWN
          STDERR "abi_future_user needs GOMP_future@GOMP_99.0" NOT_STDERR "${twice}")
ulmt_test(abi.late_unknown_import PROGRAM abi_host ARGS ${plugin} $<TARGET_FILE:abi_future_plugin> STANDS_DOWN
          STDERR "libabi_future_plugin.so needs GOMP_future" NOT_STDERR "${twice}")

# Entry points pass through after standing down. The other programs of constructs/ meet bugs of libgomp 12.
set(stand_down LD_PRELOAD=$<TARGET_FILE:abi_future_plugin> OMP_MAX_TASK_PRIORITY=0 OMP_CANCELLATION=true)
ulmt_program(abi_simple SOURCES simple.c)
foreach(name tasks locks regions simple)
    ulmt_test(abi.passed.${name} PROGRAM abi_${name} STANDS_DOWN ENV ${stand_down})
endforeach()
ulmt_test(abi.passed.cancellation PROGRAM abi_cancellation STANDS_DOWN ENV ${stand_down}
          NO_SANITIZERS "libgomp leaks the dependences of cancelled tasks")

# LLVM's libomp: behind libgomp's name, and under a program that clang built.
file(GLOB llvm_directories /usr/lib/llvm-*/lib)
find_library(ULMT_LIBOMP NAMES omp libomp.so.5 PATHS ${llvm_directories})
if(ULMT_LIBOMP)
    file(MAKE_DIRECTORY ${here}/libomp)
    file(CREATE_LINK ${ULMT_LIBOMP} ${here}/libomp/libgomp.so.1 SYMBOLIC)
    ulmt_program(abi_plain SOURCES plain.c)
    ulmt_test(abi.libomp_as_libgomp PROGRAM abi_plain ENV LD_LIBRARY_PATH=${here}/libomp STANDS_DOWN STDERR LLVM)
    # One that only a plug-in sees must not keep libulmt from the libgomp of another.
    ulmt_test(abi.local_libomp PROGRAM abi_host ARGS ${ULMT_LIBOMP} ${plugin} STATS "tasks==100")
    ulmt_test(abi.global_libomp PROGRAM abi_plain ENV LD_PRELOAD=${ULMT_LIBOMP} STANDS_DOWN STDERR LLVM)
    find_program(ULMT_CLANG clang)
endif()
if(ULMT_LIBOMP AND ULMT_CLANG)
    get_filename_component(llvm_directory ${ULMT_LIBOMP} DIRECTORY)
    add_custom_command(OUTPUT by_clang DEPENDS plain.c work.h
                       COMMAND ${ULMT_CLANG} -fopenmp -I${PROJECT_SOURCE_DIR}/test/support -c -o by_clang.o
                               ${CMAKE_CURRENT_SOURCE_DIR}/plain.c
                       COMMAND ${ULMT_CLANG} by_clang.o ${ULMT_LIBOMP} -Wl,-rpath,${llvm_directory} -o by_clang)
    add_custom_target(abi_by_clang ALL DEPENDS by_clang)
    ulmt_test(abi.libomp PROGRAM ${here}/by_clang NO_STATS ENV ULMT_STATS=1 NOT_STDERR ".")
endif()
