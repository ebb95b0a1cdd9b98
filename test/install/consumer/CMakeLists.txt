# A user's project, built against the installed package.
cmake_minimum_required(VERSION 3.18)
project(consumer C)

find_package(OpenMP REQUIRED)
find_package(Threads REQUIRED)
find_package(ulmt 1 REQUIRED)
add_link_options(LINKER:--as-needed)

add_executable(direct main.c job.c)
target_link_libraries(direct OpenMP::OpenMP_C Threads::Threads ulmt::ulmt)

add_library(job SHARED job.c)
target_link_libraries(job PRIVATE OpenMP::OpenMP_C Threads::Threads)
add_executable(indirect main.c)
target_link_libraries(indirect job ulmt::ulmt)
