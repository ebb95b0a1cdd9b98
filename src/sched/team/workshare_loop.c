// Loop schedules. The chunks are those that libgomp gives, since programs come to rely on them.
#include "sched/team/workshare_doacross.h"
#include "sched/team/workshare_progress.h"

enum { PAUSES_AFTER_LOSING = 4 };

// Each member adds once more than it takes, which must not wrap the counter.
static bool can_add(const struct loop *loop, unsigned members)
{
    uint64_t excess;
    return !__builtin_mul_overflow(loop->chunk, (uint64_t)members + 1, &excess) && loop->count <= UINT64_MAX - excess;
}

static enum claim way_to_claim(const struct loop *loop, unsigned members)
{
    if (loop->schedule == SCHEDULE_STATIC)
        return CLAIM_IN_ROTATION;
    return loop->schedule == SCHEDULE_DYNAMIC && can_add(loop, members) ? CLAIM_BY_ADDING : CLAIM_BY_EXCHANGE;
}

void loop_begin(struct member *member)
{
    struct workshare_member *state = &member->workshare;
    state->loop = state->current->loop;
    if (member->team_size == 1) {
        state->loop.is_ordered = false;
        if (state->loop.schedule == SCHEDULE_STATIC)
            state->loop.chunk = 0;
    }
    state->claim = way_to_claim(&state->loop, member->team_size);
    state->is_plain = state->claim == CLAIM_BY_ADDING && !state->loop.is_ordered && !state->current->doacross;
    state->first = state->end = state->trips = 0;
}

// One block each; the first members get the iterations that are left over.
static bool claim_block(struct member *member)
{
    struct workshare_member *state = &member->workshare;
    uint64_t each = state->loop.count / member->team_size, extra = state->loop.count % member->team_size;
    bool is_longer = member->number < extra;
    return loop_take(state, each * member->number + (is_longer ? member->number : extra), each + is_longer);
}

static bool claim_in_rotation(struct member *member)
{
    struct workshare_member *state = &member->workshare;
    uint64_t trip = state->trips++, first;
    if (!state->loop.chunk)
        return trip == 0 && claim_block(member);
    return !__builtin_mul_overflow(trip * member->team_size + member->number, state->loop.chunk, &first) &&
           loop_take(state, first, state->loop.chunk);
}

static uint64_t chunk_size(const struct loop *loop, uint64_t first, unsigned members)
{
    if (loop->schedule != SCHEDULE_GUIDED)
        return loop->chunk;
    uint64_t whole_steps = loop->count - first - loop->overshoots;
    uint64_t share = whole_steps / members + (whole_steps % members != 0);
    return share > loop->chunk ? share : loop->chunk;
}

static bool claim_by_exchange(struct member *member)
{
    struct workshare_member *state = &member->workshare;
    _Atomic uint64_t *unclaimed = &state->current->unclaimed;
    uint64_t first = load_relaxed(unclaimed);
    while (loop_take(state, first, chunk_size(&state->loop, first, member->team_size))) {
        if (atomic_compare_exchange_strong(unclaimed, &first, state->end))
            return true;
        // Or two members with brief chunks take the line from each other at every one.
        cpu_relax_for(PAUSES_AFTER_LOSING);
        first = load_relaxed(unclaimed);
    }
    state->first = state->end;
    return false;
}

static bool claim(struct member *member)
{
    if (member->workshare.claim == CLAIM_BY_ADDING)
        return loop_claim_by_adding(&member->workshare);
    return member->workshare.claim == CLAIM_IN_ROTATION ? claim_in_rotation(member) : claim_by_exchange(member);
}

void ordered_wait_for_turn(struct member *member)
{
    struct workshare_member *state = &member->workshare;
    if (state->current && state->loop.is_ordered)
        progress_await(member, &state->current->turn, state->first, WRITER_FENCES);
}

// The turn passes with the chunk and not at the end of an ordered section, which an iteration may skip.
static void finish_chunk(struct member *member)
{
    struct workshare_member *state = &member->workshare;
    if (state->loop.is_ordered) {
        ordered_wait_for_turn(member);
        progress_report(member->team, &state->current->turn, state->end, WRITER_FENCES);
    } else if (state->current->doacross) {
        doacross_finish_chunk(member);
    }
    state->first = state->end;
}

bool loop_next_chunk_slowly(struct member *member)
{
    struct workshare_member *state = &member->workshare;
    if (state->first != state->end)
        finish_chunk(member);
    if (!claim(member))
        return false;
    if (state->current->doacross)
        doacross_begin_chunk(member);
    return true;
}
