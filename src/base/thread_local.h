// A context may move to another thread at any switch, and compilers cache the address of thread-local variables
// across calls. These reach the variable of whichever thread runs them.
#pragma once

#define THREAD_LOCAL_READ(name)                                                                                        \
    __extension__({                                                                                                    \
        __typeof__(name) value_;                                                                                       \
        long offset_;                                                                                                  \
        __asm__("movq " #name "@gottpoff(%%rip), %0" : "=r"(offset_));                                                 \
        __asm__ volatile("mov %%fs:(%1), %0" : "=r"(value_) : "r"(offset_) : "memory");                                \
        value_;                                                                                                        \
    })

#define THREAD_LOCAL_WRITE(name, value)                                                                                \
    __extension__({                                                                                                    \
        __typeof__(name) value_ = (value);                                                                             \
        long offset_;                                                                                                  \
        __asm__("movq " #name "@gottpoff(%%rip), %0" : "=r"(offset_));                                                 \
        __asm__ volatile("mov %0, %%fs:(%1)" : : "r"(value_), "r"(offset_) : "memory");                                \
    })

// For the definition: link-time optimisation cannot see the uses above.
#define THREAD_LOCAL __attribute__((used)) _Thread_local
