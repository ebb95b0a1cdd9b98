include(ProgramTests)
include_directories(support .)

# Tests find libulmt's functions through weak symbols, which a linker may resolve to null in any other executable.
include(CheckPIESupported)
check_pie_supported()
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

file(GLOB suites CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(suite ${suites})
    get_filename_component(directory ${suite} DIRECTORY)
    add_subdirectory(${directory})
endforeach()
