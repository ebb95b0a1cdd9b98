find_package(PkgConfig REQUIRED)
pkg_check_modules(LIBUNWIND QUIET IMPORTED_TARGET libunwind)
if(NOT LIBUNWIND_FOUND)
    message(STATUS "libunwind was not found, so test/unwind is left out")
    return()
endif()

set(libraries -Wl,--no-as-needed PkgConfig::LIBUNWIND ${CMAKE_DL_LIBS})
ulmt_program(unwind_walks SOURCES walks.c ../storm/storm.c LIBS ${libraries})
ulmt_test(unwind.task PROGRAM unwind_walks ARGS task THREADS 1 2 FEATURE)
ulmt_test(unwind.member PROGRAM unwind_walks ARGS member THREADS 1 2 FEATURE)
ulmt_test(unwind.urgent PROGRAM unwind_walks ARGS urgent FEATURE STATS "preemptions>=100")
ulmt_test(unwind.handler PROGRAM unwind_walks ARGS handler FEATURE)

ulmt_program(unwind_resume SOURCES resume.c LIBS ${libraries})
ulmt_test(unwind.resume PROGRAM unwind_resume THREADS 1 2 8)

# The storms of C++ exceptions, with libunwind's _Unwind_* in place of libgcc's. No return is hooked, so the victims need
# code of their own to be preempted in.
ulmt_program(unwind_cxx SOURCES ../storm/cxx.cpp ../storm/storm.c displaced.c FLAGS -DOWN_TURNS=200000 LIBS ${libraries})
ulmt_test(unwind.cxx.in_flight PROGRAM unwind_cxx ARGS in_flight TIMEOUT 300 FEATURE STATS "preemptions>=1000")
ulmt_test(unwind.cxx.throwing PROGRAM unwind_cxx ARGS throwing TIMEOUT 300 FEATURE STATS "preemptions>=250")
ulmt_test(unwind.cxx.hooked_throw PROGRAM unwind_cxx ARGS hooked_throw TIMEOUT 300 STATS "refusals.runtime>0")
