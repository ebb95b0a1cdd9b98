# find_package(ulmt) defines the target ulmt::ulmt.
include(${CMAKE_CURRENT_LIST_DIR}/ulmt-targets.cmake)

# Link options come first on the command line. So libulmt precedes libgomp whatever the order of a target's libraries,
# and stays even if the program's OpenMP code is all in shared libraries.
set_property(TARGET ulmt::ulmt PROPERTY INTERFACE_LINK_OPTIONS
             "LINKER:--push-state,--no-as-needed,$<TARGET_FILE:ulmt::ulmt>,--pop-state")
