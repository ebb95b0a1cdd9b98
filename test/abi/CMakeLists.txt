set_property(DIRECTORY PROPERTY LABELS abi)

execute_process(COMMAND ${ULMT_GCC} -print-file-name=libgomp.so OUTPUT_VARIABLE libgomp OUTPUT_STRIP_TRAILING_WHITESPACE)
ulmt_script_test(abi.exports COMMAND check_exports.py ${libgomp})

add_subdirectory(constructs)
add_subdirectory(process)
