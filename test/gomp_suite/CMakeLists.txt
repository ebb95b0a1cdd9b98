set(ULMT_GOMP_SUITE_CACHE ${CMAKE_CURRENT_BINARY_DIR}/cache CACHE PATH "Keeps libgomp's tests and their programs")

set(preload $<TARGET_FILE:ulmt>)
ulmt_script_test(gomp_suite COMMAND run_suite.py ${ULMT_GOMP_SUITE_CACHE} ${preload} TIMEOUT 3000 SERIAL)
