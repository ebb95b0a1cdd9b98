# Instruments libulmt, the command and the unit tests. OpenMP programs only link the sanitizers' runtimes: instrumented
# tasks would spend their time inside those, where libulmt does not preempt.
set(instrumented $<NOT:$<BOOL:$<TARGET_PROPERTY:ULMT_UNINSTRUMENTED>>>)
foreach(flag -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer)
    add_compile_options($<${instrumented}:${flag}>)
endforeach()
add_link_options(-fsanitize=address,undefined)
