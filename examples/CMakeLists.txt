# Programs go to examples/ in the build directory.
if(NOT CMAKE_C_COMPILER_ID STREQUAL "GNU")
    message(STATUS "The examples are left out: only GCC builds programs for libgomp")
    return()
endif()

# ulmt_example(NAME SOURCES file... [LIBS library...])
function(ulmt_example name)
    cmake_parse_arguments(PARSE_ARGV 1 example "" "" "SOURCES;LIBS")
    add_executable(${name} ${example_SOURCES})
    target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR}/examples)
    target_compile_options(${name} PRIVATE -fopenmp)
    target_link_options(${name} PRIVATE -fopenmp)
    target_link_libraries(${name} PRIVATE ${example_LIBS} m)
endfunction()

ulmt_example(urgent_delay SOURCES urgent_delay/main.c)
