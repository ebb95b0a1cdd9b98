# Gives each OpenMP entry point the version that it has in libgomp, so that programs built for LLVM's libomp, whose
# versions differ, never reach libulmt. The wrappers of libc have no version, and so match whichever a program asks for.
function(ulmt_write_version_script table script)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${table})
    set(entry "^(OWNED|WRAPPED)\\(([A-Za-z0-9_]+), \"([A-Z0-9_.]+)\"\\)$")
    file(STRINGS ${table} lines REGEX ${entry})
    foreach(line IN LISTS lines)
        string(REGEX MATCH ${entry} line ${line})
        list(APPEND versions ${CMAKE_MATCH_3})
        string(APPEND names_${CMAKE_MATCH_3} "    ${CMAKE_MATCH_2};\n")
    endforeach()
    list(REMOVE_DUPLICATES versions)
    set(text "ULMT_1.0 {\nglobal:\n    ulmt_*;\nlocal:\n    _etext;\n};\n")
    # Older programs have condition variables of another layout, and must go straight to libc.
    string(APPEND text "GLIBC_2.3.2 {\n    pthread_cond_wait;\n    pthread_cond_timedwait;\n"
                       "    pthread_cond_signal;\n    pthread_cond_broadcast;\n};\n")
    foreach(version IN LISTS versions)
        string(APPEND text "${version} {\n${names_${version}}};\n")
    endforeach()
    file(GENERATE OUTPUT ${script} CONTENT "${text}")
endfunction()
