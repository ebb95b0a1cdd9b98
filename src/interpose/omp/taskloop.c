// Taskloops, in arithmetic modulo 2^64 so that signed and unsigned loops are one.
#include "base/message.h"
#include "interpose/omp/creation.h"
#include "interpose/omp/reduction.h"
#include "sched/task/section.h"

#include <string.h>

// What the compiler puts first in a taskloop's data.
struct data_head {
    uint64_t start, end;
    uintptr_t *reductions; // only with GOMP_REDUCTION
};

struct taskloop {
    void (*body)(void *);
    void *data;
    void (*copy)(void *, void *);
    long size, alignment;
    unsigned flags;
    uint64_t amount; // the grain size or the number of tasks; 0 if the program gave neither
    int priority;
    uint64_t start, end, step;
    bool ascends, is_empty;
};

// The first `longer` tasks take one iteration more than `share`, and the last takes what is left.
struct division {
    uint64_t iterations, tasks, share, longer;
};

static struct division divide(const struct taskloop *loop, unsigned team_size)
{
    uint64_t distance = loop->ascends ? loop->end - loop->start : loop->start - loop->end;
    uint64_t iterations = (distance - 1) / (loop->ascends ? loop->step : -loop->step) + 1;
    uint64_t tasks = loop->amount ? loop->amount : team_size;
    if (loop->flags & GOMP_GRAINSIZE) {
        uint64_t grain = loop->amount ? loop->amount : 1;
        if (loop->flags & GOMP_STRICT)
            return (struct division){iterations, (iterations - 1) / grain + 1, grain, 0};
        tasks = iterations > grain ? iterations / grain : 1;
    }
    if (tasks > iterations)
        tasks = iterations;
    ASSERT(tasks > 0); // the loop is not empty
    return (struct division){iterations, tasks, iterations / tasks, iterations % tasks};
}

static struct task *create_chunk(const struct taskloop *loop, uint64_t first, uint64_t count)
{
    struct member *member = this_member();
    struct task *task = task_new(member, loop->body, (size_t)loop->size, (size_t)loop->alignment,
                                 creation_flags(member, loop->flags, loop->copy), loop->priority, 0);
    if (loop->copy)
        loop->copy(task->data, loop->data);
    else
        memcpy(task->data, loop->data, (size_t)loop->size);
    uint64_t *bounds = task->data;
    bounds[0] = loop->start + first * loop->step;
    bounds[1] = bounds[0] + count * loop->step;
    return task;
}

static void submit_chunks(const struct taskloop *loop, unsigned team_size)
{
    struct division division = divide(loop, team_size);
    if (unlikely(has_tool))
        tool_taskloop(ENDPOINT_BEGIN, division.iterations);
    for (uint64_t index = 0, first = 0; index < division.tasks && !creation_is_cancelled(this_member()); index++) {
        uint64_t count =
            index + 1 < division.tasks ? division.share + (index < division.longer) : division.iterations - first;
        struct task *task = create_chunk(loop, first, count);
        task_submit(this_member(), task, loop->flags & GOMP_IF);
        first += count;
    }
    if (unlikely(has_tool))
        tool_taskloop(ENDPOINT_END, division.iterations);
}

static void run_taskloop(struct member *member, const struct taskloop *loop)
{
    member = sections_before_children(member);
    if (loop->flags & GOMP_NOGROUP) {
        if (!loop->is_empty)
            submit_chunks(loop, member->team_size);
        return;
    }
    uintptr_t *reductions = loop->flags & GOMP_REDUCTION ? ((struct data_head *)loop->data)->reductions : NULL;
    if (loop->is_empty) {
        if (reductions)
            reduction_omit(reductions);
        return;
    }
    struct taskgroup *group = taskgroup_begin(member);
    if (reductions) {
        reduction_allocate(reductions, member->team_size);
        reduction_attach(group, reductions);
    }
    submit_chunks(loop, member->team_size);
    taskgroup_end(this_member());
}

EXPORTED void GOMP_taskloop(void (*body)(void *), void *data, void (*copy)(void *, void *), long size, long alignment,
                            unsigned flags, unsigned long amount, int priority, long start, long end, long step)
{
    struct member *member = current_member();
    if (unlikely(!member))
        return PASS(GOMP_taskloop)(body, data, copy, size, alignment, flags, amount, priority, start, end, step);
    bool ascends = step > 0;
    run_taskloop(member, &(struct taskloop){body, data, copy, size, alignment, flags, amount, priority_clamp(priority),
                                            (uint64_t)start, (uint64_t)end, (uint64_t)step, ascends,
                                            ascends ? start >= end : start <= end});
}

EXPORTED void GOMP_taskloop_ull(void (*body)(void *), void *data, void (*copy)(void *, void *), long size,
                                long alignment, unsigned flags, unsigned long amount, int priority, uint64_t start,
                                uint64_t end, uint64_t step)
{
    struct member *member = current_member();
    if (unlikely(!member))
        return PASS(GOMP_taskloop_ull)(body, data, copy, size, alignment, flags, amount, priority, start, end, step);
    bool ascends = flags & GOMP_LOOP_ASCENDS;
    run_taskloop(member, &(struct taskloop){body, data, copy, size, alignment, flags, amount, priority_clamp(priority),
                                            start, end, step, ascends, ascends ? start >= end : start <= end});
}
