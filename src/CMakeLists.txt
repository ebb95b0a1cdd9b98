file(GLOB library_sources CONFIGURE_DEPENDS base/*.c ctx/*.c ctx/*.S trace/*.c preempt/*.c tool/*.c sched/*.c
     sched/*/*.c loader/*.c interpose/*/*.c interpose/*/*.S)

add_library(ulmt SHARED ${library_sources})
target_include_directories(ulmt PRIVATE . ${PROJECT_SOURCE_DIR}/kernel PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_compile_definitions(ulmt PRIVATE ULMT_VERSION="${PROJECT_VERSION}")
target_compile_options(ulmt PRIVATE -fvisibility=hidden -ftls-model=initial-exec -fno-plt -fasynchronous-unwind-tables)
target_link_libraries(ulmt PRIVATE pthread ${CMAKE_DL_LIBS}) # apart from libc before glibc 2.34
target_link_options(ulmt PRIVATE LINKER:--no-as-needed LINKER:-z,now LINKER:-z,nodelete LINKER:-z,noexecstack)
set_target_properties(ulmt PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}
                                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

# The sanitizers call the wrappers of libc before they are ready, and these macros make headers define or rename what
# those wrap.
file(GLOB early_sources CONFIGURE_DEPENDS interpose/libc/*.c preempt/dynamic.c)
set_source_files_properties(${early_sources} PROPERTIES COMPILE_OPTIONS "-fno-sanitize=all;-U_FORTIFY_SOURCE;-U_FILE_OFFSET_BITS;-U_TIME_BITS")

# AddressSanitizer calls those wrappers when it makes a frame on the heap, so what they call must make none.
if(ULMT_SANITIZE)
    target_compile_options(ulmt PRIVATE $<$<COMPILE_LANG_AND_ID:C,GNU>:--param=asan-use-after-return=0>
                                        $<$<COMPILE_LANG_AND_ID:C,Clang>:-fsanitize-address-use-after-return=never>)
else() # whatever CFLAGS say: a program's sanitizer works with the plain library
    target_compile_options(ulmt PRIVATE -fno-sanitize=all)
    target_link_options(ulmt PRIVATE -fno-sanitize=all)
endif()

include(VersionScript)
set(version_script ${CMAKE_CURRENT_BINARY_DIR}/libulmt.map)
ulmt_write_version_script(${CMAKE_CURRENT_SOURCE_DIR}/interpose/libc/versions.map
                          ${CMAKE_CURRENT_SOURCE_DIR}/base/exports.def ${version_script})
target_link_options(ulmt PRIVATE LINKER:--version-script=${version_script})
set_property(TARGET ulmt APPEND PROPERTY LINK_DEPENDS ${version_script})

if(NOT PROJECT_IS_TOP_LEVEL)
    add_library(ulmt::ulmt ALIAS ulmt)
    # As in ulmt-config.cmake.
    target_link_options(ulmt INTERFACE
                        "$<BUILD_INTERFACE:LINKER:--push-state,--no-as-needed,$<TARGET_FILE:ulmt>,--pop-state>")
endif()

if(NOT ULMT_LIBRARY_ONLY)
    add_subdirectory(cli)
    add_subdirectory(mpi)
endif()
