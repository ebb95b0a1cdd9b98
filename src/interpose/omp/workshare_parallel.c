// `parallel for` and `parallel sections`: regions whose members start inside a construct.
#include "interpose/omp/workshare.h"
#include "sched/parallel.h"

#include <string.h>

struct combined {
    long start, end, step, kind, chunk;
    long work; // an enum ompt_work; padding would make equal arguments differ
};

_Static_assert(sizeof(struct combined) <= PROLOGUE_ARGUMENT_SIZE, "a prologue's argument is copied");

static void begin_loop(struct member *member, const void *argument)
{
    struct combined combined;
    memcpy(&combined, argument, sizeof combined);
    construct_begin(member, &(struct construct){.loop = signed_loop(combined.start, combined.end, combined.step),
                                                .kind = combined.kind,
                                                .chunk = combined.chunk});
    if (unlikely(has_tool))
        tool_work_began(combined.work, member->workshare.loop.count, 0);
}

static const struct region_work *describe(struct region_work *work, struct combined combined)
{
    work->prologue = begin_loop;
    memcpy(work->argument, &combined, sizeof combined);
    return work;
}

// The three kinds of construct: their parameters, their arguments, and the fields of a struct combined.
#define CHUNKED_PARAMETERS long start, long end, long step, long chunk
#define CHUNKED_ARGUMENTS start, end, step, chunk
#define CHUNKED_FIELDS(kind) start, end, step, kind, chunk, WORK_LOOP
#define RUNTIME_PARAMETERS long start, long end, long step
#define RUNTIME_ARGUMENTS start, end, step
#define RUNTIME_FIELDS(kind) start, end, step, kind, 0, WORK_LOOP
#define SECTIONS_PARAMETERS unsigned count
#define SECTIONS_ARGUMENTS count
#define SECTIONS_FIELDS(kind) 0, count, 1, kind, 1, WORK_SECTIONS

#define WORK(FORM, KIND)                                                                                               \
    describe(&(struct region_work){.body = body, .data = data}, (struct combined){FORM##_FIELDS(KIND)})

#define REGION(name, FORM, KIND)                                                                                       \
    EXPORTED void name(void (*body)(void *), void *data, unsigned threads, FORM##_PARAMETERS, unsigned flags)          \
    {                                                                                                                  \
        if (runtime_takes_region())                                                                                    \
            region_run(WORK(FORM, KIND), threads, flags);                                                              \
        else                                                                                                           \
            PASS(name)(body, data, threads, FORM##_ARGUMENTS, flags);                                                  \
    }

#define REGION_AND_OLD_FORM(name, FORM, KIND)                                                                          \
    REGION(name, FORM, KIND)                                                                                           \
    EXPORTED void name##_start(void (*body)(void *), void *data, unsigned threads, FORM##_PARAMETERS)                  \
    {                                                                                                                  \
        if (runtime_takes_region())                                                                                    \
            region_start(WORK(FORM, KIND), threads);                                                                   \
        else                                                                                                           \
            PASS(name##_start)(body, data, threads, FORM##_ARGUMENTS);                                                 \
    }

REGION_AND_OLD_FORM(GOMP_parallel_loop_static, CHUNKED, KIND_STATIC)
REGION_AND_OLD_FORM(GOMP_parallel_loop_dynamic, CHUNKED, KIND_DYNAMIC)
REGION_AND_OLD_FORM(GOMP_parallel_loop_guided, CHUNKED, KIND_GUIDED)
REGION_AND_OLD_FORM(GOMP_parallel_loop_runtime, RUNTIME, KIND_RUNTIME)
REGION_AND_OLD_FORM(GOMP_parallel_sections, SECTIONS, KIND_DYNAMIC)
REGION(GOMP_parallel_loop_nonmonotonic_dynamic, CHUNKED, KIND_DYNAMIC)
REGION(GOMP_parallel_loop_nonmonotonic_guided, CHUNKED, KIND_GUIDED)
REGION(GOMP_parallel_loop_nonmonotonic_runtime, RUNTIME, KIND_RUNTIME)
REGION(GOMP_parallel_loop_maybe_nonmonotonic_runtime, RUNTIME, KIND_RUNTIME)
