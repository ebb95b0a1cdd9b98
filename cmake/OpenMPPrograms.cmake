# ulmt_program(TARGET SOURCES file... [FLAGS flag...] [LIBS library...] [SHARED | MODULE])
#
# An OpenMP program or library in C, C++ or Fortran. GCC builds it even if another compiler builds libulmt, because only
# GCC generates calls to libgomp.
include_guard(GLOBAL)

if(CMAKE_C_COMPILER_ID STREQUAL "GNU")
    set(ULMT_GCC ${CMAKE_C_COMPILER})
else()
    find_program(ULMT_GCC gcc REQUIRED DOC "The GCC that builds OpenMP programs in C")
endif()

# CMake allows one compiler for each language, so C targets swap theirs through a launcher.
function(ulmt_build_with_gcc target)
    if(NOT CMAKE_C_COMPILER_ID STREQUAL "GNU")
        set(launcher ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/swap-compiler.sh ${ULMT_GCC})
        set_target_properties(${target} PROPERTIES C_COMPILER_LAUNCHER "${launcher}" C_LINKER_LAUNCHER "${launcher}"
                                                   INTERPROCEDURAL_OPTIMIZATION OFF)
    endif()
endfunction()

function(ulmt_program target)
    cmake_parse_arguments(PARSE_ARGV 1 arg "SHARED;MODULE" "" "SOURCES;FLAGS;LIBS")
    if(arg_UNPARSED_ARGUMENTS)
        message(FATAL_ERROR "ulmt_program(${target}): unknown arguments ${arg_UNPARSED_ARGUMENTS}")
    endif()
    if(arg_SHARED)
        add_library(${target} SHARED ${arg_SOURCES})
    elseif(arg_MODULE)
        add_library(${target} MODULE ${arg_SOURCES})
    else()
        add_executable(${target} ${arg_SOURCES})
    endif()
    target_compile_options(${target} PRIVATE -fopenmp -pthread ${arg_FLAGS})
    target_link_options(${target} PRIVATE -fopenmp -pthread ${arg_FLAGS})
    target_link_libraries(${target} PRIVATE ${arg_LIBS} m)
    target_include_directories(${target} PRIVATE $<$<COMPILE_LANGUAGE:C,CXX>:${PROJECT_SOURCE_DIR}/include>)
    set_target_properties(${target} PROPERTIES ULMT_UNINSTRUMENTED ON
                                               Fortran_MODULE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/${target}.modules)
    ulmt_build_with_gcc(${target})
endfunction()

# C++ and Fortran serve only OpenMP programs, so they default to GCC's compilers.
macro(ulmt_enable_gcc_language language compiler)
    find_program(CMAKE_${language}_COMPILER ${compiler} REQUIRED)
    enable_language(${language})
endmacro()
