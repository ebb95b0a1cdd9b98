# Some of these run the programs of test/observe.
set(environment PYTHONPATH=${PROJECT_SOURCE_DIR}/test/support TEST_GCC=${ULMT_GCC}
                TEST_LIBDIR_FROM_BINDIR=${libdir_from_bindir})
foreach(cases Help Run Compare Ignoring Libomp Check)
    string(TOLOWER cli_${cases} name)
    ulmt_script_test(${name} COMMAND command.py ${cases} TIMEOUT 600 ENV ${environment})
endforeach()
ulmt_script_test(cli_loader COMMAND command.py Loader TIMEOUT 600 ENV ${environment}
                 NO_SANITIZERS "it preloads a library into the command")
ulmt_script_test(cli_report COMMAND report.py Report Tables TIMEOUT 600 ENV ${environment})
ulmt_script_test(cli_picture COMMAND picture.py TIMEOUT 600 ENV ${environment})
ulmt_script_test(cli_scale COMMAND report.py Scale TIMEOUT 600 ENV ${environment}
                 NO_SANITIZERS "it limits the address space")
