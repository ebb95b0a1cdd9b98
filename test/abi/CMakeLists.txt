set_property(DIRECTORY PROPERTY LABELS abi)

ulmt_script_test(abi.exports COMMAND check_exports.py)
add_subdirectory(constructs)
add_subdirectory(process)
