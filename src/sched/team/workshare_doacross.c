#include "sched/team/workshare_doacross.h"

#include "base/memory.h"
#include "base/message.h"
#include "sched/team/workshare_progress.h"

#include <string.h>

// Without positions, an iteration counts as posted when its chunk ends.
static void choose_positions(struct doacross *doacross, unsigned depth)
{
    uint64_t stride = 1, total;
    bool overflows = false;
    for (unsigned level = 1; level < depth; level++)
        overflows |= __builtin_mul_overflow(stride, doacross->counts[level], &stride);
    overflows |= __builtin_mul_overflow(stride, doacross->counts[0], &total);
    doacross->depth = overflows ? 0 : depth;
    doacross->stride = overflows ? 1 : stride;
}

struct doacross *doacross_new(const struct loop *loop, unsigned members, unsigned depth, const uint64_t *counts)
{
    if (members == 1 || !loop->count)
        return NULL;
    uint64_t grain = loop->schedule == SCHEDULE_DYNAMIC ? loop->chunk : 1;
    uint64_t owners = loop->schedule == SCHEDULE_STATIC ? 0 : (loop->count - 1) / grain + 1;
    if (owners > SIZE_MAX / CACHE_LINE)
        fatal("out of memory: an ordered loop has %llu chunks", (unsigned long long)owners);
    size_t counts_size = align_up(depth * sizeof *counts, CACHE_LINE);
    struct doacross *doacross = allocate_zeroed(sizeof *doacross + members * sizeof doacross->lanes[0] + counts_size +
                                                owners * sizeof *doacross->owners);
    doacross->grain = grain;
    doacross->counts = memcpy(&doacross->lanes[members], counts, depth * sizeof *counts);
    doacross->owners = (_Atomic uint64_t *)((char *)doacross->counts + counts_size);
    choose_positions(doacross, depth);
    return doacross;
}

void doacross_begin_chunk(struct member *member)
{
    const struct workshare_member *state = &member->workshare;
    struct doacross *doacross = state->current->doacross;
    if (state->claim == CLAIM_IN_ROTATION)
        return;
    uint64_t last = (state->end - 1) / doacross->grain;
    for (uint64_t entry = state->first / doacross->grain; entry <= last; entry++)
        progress_report(member->team, &doacross->owners[entry], member->number + 1, WRITER_MAY_MISS);
}

static void report(struct member *member, uint64_t passed)
{
    struct doacross_lane *lane = &member->workshare.current->doacross->lanes[member->number];
    progress_report(member->team, &lane->passed, passed, WRITER_MAY_MISS);
}

void doacross_finish_chunk(struct member *member)
{
    report(member, member->workshare.end * member->workshare.current->doacross->stride);
}

void doacross_post(struct member *member, const uint64_t *indices)
{
    const struct doacross *doacross = member->workshare.current->doacross;
    if (!doacross->depth)
        return;
    uint64_t position = indices[0];
    for (unsigned level = 1; level < doacross->depth; level++)
        position = doacross_descend(doacross, position, level, indices[level]);
    report(member, position + 1);
}

// The inverse of the static schedules.
static uint64_t static_owner(const struct loop *loop, unsigned members, uint64_t index)
{
    if (loop->chunk)
        return index / loop->chunk % members;
    uint64_t each = loop->count / members, longer = loop->count % members;
    return index < longer * (each + 1) ? index / (each + 1) : (index - longer) / each;
}

static uint64_t owner_of(struct member *member, uint64_t index)
{
    const struct workshare_member *state = &member->workshare;
    if (state->claim == CLAIM_IN_ROTATION)
        return static_owner(&state->loop, member->team_size, index);
    _Atomic uint64_t *entry = &state->current->doacross->owners[index / state->current->doacross->grain];
    progress_await(member, entry, 1, WRITER_MAY_MISS);
    return load_relaxed(entry) - 1;
}

void doacross_wait(struct member *member, uint64_t outermost_index, uint64_t position)
{
    const struct workshare_member *state = &member->workshare;
    if (outermost_index >= state->first)
        return;
    uint64_t owner = owner_of(member, outermost_index);
    progress_await(member, &state->current->doacross->lanes[owner].passed, position + 1, WRITER_MAY_MISS);
}
