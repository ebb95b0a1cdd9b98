ulmt_program(observe_shapes SOURCES shapes.c LIBS ${CMAKE_DL_LIBS})
ulmt_program(observe_thread_names SOURCES thread_names.c)
ulmt_program(observe_plugin SOURCES plugin.c MODULE)
ulmt_program(observe_names SOURCES names.cpp)
foreach(cases Graphs Span Files Replacing Names)
    string(TOLOWER observe_${cases} name)
    ulmt_script_test(${name} COMMAND recording.py ${cases} ENV PYTHONPATH=${PROJECT_SOURCE_DIR}/test/support TIMEOUT 600)
endforeach()

ulmt_program(observe_endings SOURCES endings.c)
ulmt_program(observe_locked SOURCES locked.cpp)
ulmt_script_test(observe_signalled COMMAND endings.py Signalled ENV PYTHONPATH=${PROJECT_SOURCE_DIR}/test/support)
ulmt_script_test(observe_signalled_in_malloc COMMAND endings.py Locked ENV PYTHONPATH=${PROJECT_SOURCE_DIR}/test/support
                 NO_SANITIZERS "it defines malloc")

ulmt_program(observe_storage SOURCES storage.c SHARED)
ulmt_program(observe_causes SOURCES causes.c LIBS observe_storage)
ulmt_program(observe_causes_tls SOURCES causes.c storage.c)
ulmt_script_test(observe_causes COMMAND causes.py ENV PYTHONPATH=${PROJECT_SOURCE_DIR}/test/support
                 NO_SANITIZERS "they stand between the program and libc, and so get the blame")

ulmt_script_test(observe_verdicts COMMAND verdicts.py TIMEOUT 600
                 ENV PYTHONPATH=${PROJECT_SOURCE_DIR}/test/support TEST_GCC=${ULMT_GCC}
                 NO_SANITIZERS "it links a program with libulmt alone")

set(parts base/fork_gate.c base/message.c base/options.c preempt/object_rules.c trace/hardware.c trace/histogram.c trace/rows.c
          trace/symbols.c trace/text.c)
list(TRANSFORM parts PREPEND ${PROJECT_SOURCE_DIR}/src/)
add_executable(observe_units units.c ${parts})
target_include_directories(observe_units PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(observe_units PRIVATE criterion pthread ${CMAKE_DL_LIBS})
ulmt_script_test(observe_units COMMAND observe_units)
