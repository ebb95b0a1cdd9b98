# Refuses a system or compiler that is older than any tested. The leading space keeps CMake from folding the line.
function(ulmt_require_platform)
    if(NOT CMAKE_SYSTEM_NAME STREQUAL "Linux" OR NOT CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|amd64)$")
        message(FATAL_ERROR " libulmt needs Linux on x86-64, not ${CMAKE_SYSTEM_NAME} on ${CMAKE_SYSTEM_PROCESSOR}")
    endif()

    set(oldest_GNU 8)
    set(oldest_Clang 14)
    set(oldest "${oldest_${CMAKE_C_COMPILER_ID}}")
    if(NOT oldest OR CMAKE_C_COMPILER_VERSION VERSION_LESS oldest)
        message(FATAL_ERROR " libulmt needs GCC ${oldest_GNU} or clang ${oldest_Clang}, or later, "
                            "not ${CMAKE_C_COMPILER_ID} ${CMAKE_C_COMPILER_VERSION}: set CC to one")
    endif()

    set(probe ${PROJECT_BINARY_DIR}/glibc_probe.c)
    file(WRITE ${probe} "#include <features.h>\nextern char recent[__GLIBC_MINOR__ >= 28 ? 1 : -1];\n")
    set(CMAKE_TRY_COMPILE_TARGET_TYPE STATIC_LIBRARY)
    try_compile(ULMT_HAS_GLIBC ${PROJECT_BINARY_DIR} ${probe})
    if(NOT ULMT_HAS_GLIBC)
        message(FATAL_ERROR " libulmt needs glibc 2.28 or later, and ${CMAKE_C_COMPILER} builds for an older or another C library")
    endif()
endfunction()
