# A user's project, built against the installed package or, given ULMT_SOURCES, with libulmt as a subproject.
cmake_minimum_required(VERSION 3.18)
project(consumer C)

find_package(OpenMP REQUIRED)
find_package(Threads REQUIRED)
if(ULMT_SOURCES)
    add_subdirectory(${ULMT_SOURCES} ulmt)
else()
    find_package(ulmt 1 REQUIRED)
endif()
add_link_options(LINKER:--as-needed)

add_executable(direct main.c job.c)
target_link_libraries(direct OpenMP::OpenMP_C Threads::Threads ulmt::ulmt)

add_library(job SHARED job.c)
target_link_libraries(job PRIVATE OpenMP::OpenMP_C Threads::Threads)
add_executable(indirect main.c)
target_link_libraries(indirect job ulmt::ulmt)

# Names that libulmt's own build has too.
foreach(name kmod kmod_ticks hashtag timeline ulmt_command)
    add_custom_target(${name})
endforeach()
install(TARGETS direct)
include(CPack)
