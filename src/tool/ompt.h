// The numbers and layouts of OpenMP 5.1's tool interface that libulmt uses. GCC ships no omp-tools.h, and a tool brings
// its own.
#pragma once

#include "base/compiler.h"

enum { OMPT_VERSION = 202011 };

union ompt_data {
    uint64_t value;
    void *pointer;
};

enum { FRAME_OF_RUNTIME_BY_CFA = 0x10, FRAME_OF_RUNTIME_BY_ADDRESS = 0x30 };

struct ompt_frame {
    union ompt_data exit, enter; // the runtime's frames that called the task's code, and that it has called
    int exit_flags, enter_flags;
};

typedef void (*ompt_function)(void);

struct ompt_tool {
    int (*initialize)(ompt_function (*lookup)(const char *name), int initial_device, union ompt_data *data);
    void (*finalize)(union ompt_data *data);
    union ompt_data data;
};

typedef struct ompt_tool *ompt_start_function(unsigned version, const char *runtime);

enum ompt_answer { SET_ERROR, SET_NEVER, SET_SOMETIMES = 3, SET_SOMETIMES_PAIRED, SET_ALWAYS };
enum ompt_endpoint { ENDPOINT_BEGIN = 1, ENDPOINT_END };
enum ompt_thread { THREAD_INITIAL = 1, THREAD_WORKER };
enum { PARALLEL_BY_PROGRAM = 1, PARALLEL_BY_RUNTIME = 2, PARALLEL_TEAM = INT32_MIN };

enum ompt_task_flag {
    OMPT_INITIAL = 1,
    OMPT_IMPLICIT = 2,
    OMPT_EXPLICIT = 4,
    OMPT_UNDEFERRED = 1 << 27,
    OMPT_UNTIED = 1 << 28,
    OMPT_FINAL = 1 << 29,
};

enum ompt_status {
    STATUS_COMPLETE = 1,
    STATUS_YIELD,
    STATUS_CANCEL,
    STATUS_DETACH,
    STATUS_EARLY_FULFILL,
    STATUS_LATE_FULFILL,
    STATUS_SWITCH,
};

enum ompt_sync {
    SYNC_EXPLICIT_BARRIER = 3,
    SYNC_OTHER_BARRIER,
    SYNC_TASKWAIT,
    SYNC_TASKGROUP,
    SYNC_WORKSHARE_BARRIER = 8,
    SYNC_CLOSING_BARRIER,
};

enum ompt_work { WORK_NONE, WORK_LOOP, WORK_SECTIONS, WORK_SINGLE_EXECUTOR, WORK_SINGLE_OTHER, WORK_TASKLOOP = 7 };

enum ompt_mutex {
    MUTEX_LOCK = 1,
    MUTEX_TEST_LOCK,
    MUTEX_NEST_LOCK,
    MUTEX_TEST_NEST_LOCK,
    MUTEX_CRITICAL,
    MUTEX_ATOMIC,
    MUTEX_ORDERED,
};

enum { MUTEX_WITHOUT_IMPLEMENTATION, MUTEX_IMPLEMENTATION };

struct ompt_dependence {
    union ompt_data variable;
    enum ompt_dependence_type {
        ON_IN = 1,
        ON_INOUT = 3,
        ON_SOURCE = 5,
        ON_SINK,
        ON_INOUTSET,
        ON_ALL_MEMORY = 35,
    } type;
};

enum { CANCELS_PARALLEL = 1, CANCELS_SECTIONS = 2, CANCELS_LOOP = 4, CANCELS_TASKGROUP = 8 };
enum { CANCEL_ACTIVATED = 0x10, CANCEL_DETECTED = 0x20 };

#define OMPT_STATES(STATE)                                                                                             \
    STATE(undefined, 0x102)                                                                                            \
    STATE(work_serial, 0)                                                                                              \
    STATE(work_parallel, 1)                                                                                            \
    STATE(wait_barrier_implicit_parallel, 0x11)                                                                        \
    STATE(wait_barrier_implicit_workshare, 0x12)                                                                       \
    STATE(wait_barrier_explicit, 0x14)                                                                                 \
    STATE(wait_barrier_implementation, 0x15)                                                                           \
    STATE(wait_taskwait, 0x20)                                                                                         \
    STATE(wait_taskgroup, 0x21)                                                                                        \
    STATE(wait_lock, 0x41)                                                                                             \
    STATE(wait_critical, 0x42)                                                                                         \
    STATE(wait_atomic, 0x43)                                                                                           \
    STATE(wait_ordered, 0x44)                                                                                          \
    STATE(idle, 0x100)

enum ompt_state {
#define STATE(name, number) STATE_##name = (number),
    OMPT_STATES(STATE)
#undef STATE
};
