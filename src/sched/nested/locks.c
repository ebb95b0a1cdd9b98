#include "sched/nested/locks.h"

#include "preempt/preempt.h"
#include "sched/core/binding.h"
#include "sched/nested/nested.h"

void strand_prepare_to_lock(void)
{
    struct member *member = this_member();
    if (member)
        member->strand->took_thread_lock = true;
}

// Past the table's end a lock goes unnoted: growing it would call the allocator, whose lock this may be.
void strand_note_lock(const void *lock)
{
    struct host *host = this_host();
    if (host && host->lock_count < COUNT_OF(host->locks))
        host->locks[host->lock_count++] = (struct held_lock){lock, host->current};
}

static struct held_lock *find(struct host *host, const void *lock)
{
    for (unsigned i = host ? host->lock_count : 0; i > 0; i--)
        if (host->locks[i - 1].lock == lock)
            return &host->locks[i - 1];
    return NULL;
}

void strand_forget_lock(const void *lock)
{
    struct host *host = this_host();
    struct held_lock *entry = find(host, lock);
    if (entry)
        *entry = host->locks[--host->lock_count];
}

bool lock_is_with_other_strand(const void *lock)
{
    struct host *host = this_host();
    const struct held_lock *entry = find(host, lock);
    return entry && entry->holder != host->current;
}

void strand_return_to_opener(void)
{
    struct member *member = this_member();
    if (member && member_is_away(member) && away_host_has_recovered(member) && away_may_end(member))
        away_end(member, true);
}
