// libgomp's functions, and the parts of GCC's compiler-to-runtime interface that more than one file needs. omp.h is not
// used: clang has none of its own, and its types differ between versions.
#pragma once

#include "base/exports.h"

typedef void (*any_function)(void);

// Facts about the libgomp whose threads run our teams. Constant once libulmt is active.
struct libgomp {
    int max_task_priority; // OMP_MAX_TASK_PRIORITY
    bool cancellation;     // OMP_CANCELLATION
    any_function functions[EXPORT_COUNT];
};
extern HIDDEN struct libgomp libgomp;

// libgomp's own function, while libulmt is active. The name must have been declared.
#define LIBGOMP(name) ((__typeof__(&(name)))libgomp.functions[EXPORT_##name])

enum gomp_task_flag {
    GOMP_UNTIED = 1 << 0,
    GOMP_FINAL = 1 << 1,
    GOMP_MERGEABLE = 1 << 2,
    GOMP_DEPEND = 1 << 3,
    GOMP_PRIORITY = 1 << 4,
    GOMP_LOOP_ASCENDS = 1 << 8,
    GOMP_GRAINSIZE = 1 << 9,
    GOMP_IF = 1 << 10,
    GOMP_NOGROUP = 1 << 11,
    GOMP_REDUCTION = 1 << 12,
    GOMP_DETACH = 1 << 13,
    GOMP_STRICT = 1 << 14,
};

// The values of omp_proc_bind_t.
enum bind_policy { BIND_FALSE, BIND_TRUE, BIND_PRIMARY, BIND_CLOSE, BIND_SPREAD };
enum { GOMP_BIND_MASK = 7 }; // of the flags of GOMP_parallel
enum { GOMP_PAUSE_SOFT = 1 };

void GOMP_parallel(void (*body)(void *), void *data, unsigned threads, unsigned flags);
void GOMP_parallel_start(void (*body)(void *), void *data, unsigned threads);
void GOMP_parallel_end(void);
void GOMP_teams(unsigned teams, unsigned thread_limit);
// Older compilers pass only the first seven, eight or nine arguments.
// GOMP_task's last arguments, as they lie on the stack. Given singly, the compiler loads them all on every path.
struct task_clauses {
    unsigned flags;
    void **depend;
    int priority;
    void **event;
};
void GOMP_task(void (*body)(void *), void *data, void (*copy)(void *, void *), long size, long alignment,
               bool may_defer, struct task_clauses clauses);

void omp_fulfill_event(void *event);
int omp_in_final(void);
int omp_in_explicit_task(void);

int omp_get_thread_num(void);
int omp_get_num_threads(void);
int omp_in_parallel(void);
int omp_get_level(void);
int omp_get_active_level(void);
int omp_get_ancestor_thread_num(int level);
int omp_get_team_size(int level);

void omp_set_num_threads(int threads);
int omp_get_max_threads(void);
void omp_set_dynamic(int dynamic);
int omp_get_dynamic(void);
void omp_set_nested(int nested);
int omp_get_nested(void);
void omp_set_max_active_levels(int levels);
int omp_get_max_active_levels(void);
void omp_set_schedule(unsigned schedule, int chunk);
void omp_get_schedule(unsigned *schedule, int *chunk);
void omp_set_default_device(int device);
int omp_get_default_device(void);
void omp_set_default_allocator(uintptr_t allocator);
uintptr_t omp_get_default_allocator(void);
int omp_get_supported_active_levels(void);

int omp_get_proc_bind(void);
int omp_get_num_places(void);
int omp_get_place_num_procs(int place);
void omp_get_place_proc_ids(int place, int *processors);
int omp_get_place_num(void);
int omp_get_partition_num_places(void);
void omp_get_partition_place_nums(int *places);
int omp_get_num_teams(void);
int omp_get_team_num(void);

int omp_get_num_procs(void);
int omp_get_num_devices(void);
int omp_get_initial_device(void);
int omp_get_thread_limit(void);
int omp_get_cancellation(void);
int omp_get_max_task_priority(void);
int omp_pause_resource(int kind, int device);
int omp_pause_resource_all(int kind);

// The calling thread's; 0 on a libgomp that has no allocators.
static inline uintptr_t default_allocator(void)
{
    return LIBGOMP(omp_get_default_allocator) ? LIBGOMP(omp_get_default_allocator)() : 0;
}
