// A hash table without locks, whose entries are never removed. Where it is full, every body counts as the worst kind.
#include "sched/nested/history.h"

#include "sched/core/worker.h"

enum { TABLE_BITS = 10, PROBES = 8, NEED_BITS = 2, NEED_MASK = (1 << NEED_BITS) - 1 };

static _Atomic uint64_t entries[1 << TABLE_BITS]; // the body's address, and below it the need
static _Atomic cause_id causes[1 << TABLE_BITS];

// The body's entry, or else a free one; null if there is neither.
static _Atomic uint64_t *entry_of(void (*body)(void *))
{
    size_t first = ((uintptr_t)body * UINT64_C(0x9e3779b97f4a7c15)) >> (64 - TABLE_BITS);
    for (size_t probe = 0; probe < PROBES; probe++) {
        _Atomic uint64_t *entry = &entries[(first + probe) % COUNT_OF(entries)];
        uint64_t found = load_relaxed(entry);
        if (!found || found >> NEED_BITS == (uintptr_t)body)
            return entry;
    }
    return NULL;
}

enum history history_of_body(void (*body)(void *))
{
    _Atomic uint64_t *entry = entry_of(body);
    return entry ? load_relaxed(entry) & NEED_MASK : NEEDED_OWN_THREADS;
}

static cause_id cause_of_note(void (*body)(void *), enum move reason)
{
    if (reason == MOVE_WAITING) // our function's name would tell the user nothing
        return cause_of_move(reason, body, preempt_caller_culprit().detail);
    if (reason != MOVE_THREAD_STATE && reason != MOVE_BLOCKING)
        return cause_of_move(reason, body, NO_CAUSE);
    cause_id question = trace_of(this_member()->task)->bound_by;
    if (cause_refusal(question) == REFUSAL_THREAD_QUERY)
        return cause_of_move(MOVE_THREAD_QUERY, body, question);
    if (cause_refusal(question) == REFUSAL_TLS)
        return cause_of_move(MOVE_TLS, body, question);
    return cause_of_move(reason, body, cause_detail(preempt_caller_culprit()));
}

// Of two notes at once, one may be lost. Its next region makes it again.
void history_note(const struct team *team, enum history need, enum move reason)
{
    _Atomic uint64_t *entry = team->nest.size > 1 ? entry_of(team->nest.body) : NULL;
    if (!entry || (load_relaxed(entry) & NEED_MASK) >= need)
        return;
    if (unlikely(tracing))
        store_relaxed(&causes[entry - entries], cause_of_note(team->nest.body, reason));
    store_release(entry, (uintptr_t)team->nest.body << NEED_BITS | need); // with its cause
}

cause_id history_cause(void (*body)(void *))
{
    _Atomic uint64_t *entry = entry_of(body);
    cause_id cause = entry && load_acquire(entry) ? load_relaxed(&causes[entry - entries]) : NO_CAUSE;
    return cause ? cause : cause_of_move(MOVE_MANY_REGIONS, body, NO_CAUSE);
}
