set(ULMT_GOMP_SUITE_CACHE ${CMAKE_CURRENT_BINARY_DIR}/cache CACHE PATH "Keeps libgomp's tests and their programs")

set(preload $<TARGET_FILE:ulmt>)
if(ULMT_SANITIZE)
    # The cases are not linked with the sanitizer, whose allocator must come before libc's. Some of them leak.
    execute_process(COMMAND ${ULMT_GCC} -print-file-name=libasan.so OUTPUT_VARIABLE asan OUTPUT_STRIP_TRAILING_WHITESPACE)
    string(APPEND preload " ${asan}")
    set(environment ASAN_OPTIONS=detect_leaks=0)
endif()
ulmt_script_test(gomp_suite COMMAND run_suite.py ${ULMT_GOMP_SUITE_CACHE} ${preload} ENV ${environment} TIMEOUT 3000 SERIAL)
