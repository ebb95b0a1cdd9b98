# A user's project, built against the installed package or, given ULMT_SOURCES, with libulmt as a subproject.
cmake_minimum_required(VERSION 3.18)
project(consumer C)

find_package(OpenMP REQUIRED)
find_package(Threads REQUIRED)

# Settings of the user's own, none of which may break libulmt's build.
add_library(settings INTERFACE)
link_libraries(settings)
add_compile_options(-Werror -Wpedantic)
string(APPEND CMAKE_C_FLAGS " -Werror -Wconversion -D_FILE_OFFSET_BITS=64")
file(WRITE ${PROJECT_BINARY_DIR}/headers/base/options.h "#error this is not libulmt's\n")
include_directories(${PROJECT_BINARY_DIR}/headers)
set(CMAKE_UNITY_BUILD ON)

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
add_library(exported INTERFACE)
target_link_libraries(exported INTERFACE ulmt::ulmt)
export(TARGETS exported settings FILE exported.cmake)
include(CPack)
