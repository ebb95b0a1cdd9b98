include(ProgramTests)
include_directories(support .)

file(GLOB suites CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(suite ${suites})
    get_filename_component(directory ${suite} DIRECTORY)
    add_subdirectory(${directory})
endforeach()
