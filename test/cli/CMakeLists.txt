# Some of these run the programs of test/observe.
foreach(cases Help Run Compare Check Report)
    string(TOLOWER cli_${cases} name)
    ulmt_script_test(${name} COMMAND command.py ${cases} TIMEOUT 600
                     ENV PYTHONPATH=${PROJECT_SOURCE_DIR}/test/support TEST_GCC=${ULMT_GCC}
                         TEST_LIBDIR_FROM_BINDIR=${libdir_from_bindir})
endforeach()
ulmt_script_test(cli_scale COMMAND command.py Scale TIMEOUT 600 ENV PYTHONPATH=${PROJECT_SOURCE_DIR}/test/support
                 NO_SANITIZERS "it limits the address space")
