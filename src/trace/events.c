#include "trace/events.h"

#include "base/message.h"
#include "base/options.h"

enum { IDS_AT_A_TIME = 256, CHUNKS_PER_MIB = (1 << 20) / CHUNK_SIZE };

_Static_assert(sizeof(struct event) == 24 && sizeof(struct event_chunk) == CHUNK_SIZE, "docs/observing.md has these");

OWN_CACHE_LINE atomic_bool events_wanted;

static struct {
    OWN_CACHE_LINE _Atomic size_t taken; // may run past the capacity
    _Atomic uint32_t next_id;
    size_t capacity;
    struct event_chunk *chunks;
} area;

// Page faults would be a third of the cost of recording. A short recording is spared the pause for a huge page.
static void prefer_huge_pages(void)
{
    size_t small = 2 * (size_t)CHUNKS_PER_MIB;
    if (area.capacity > small)
        system_call(SYS_madvise, (long)&area.chunks[small], (long)((area.capacity - small) * CHUNK_SIZE), MADV_HUGEPAGE,
                    0);
}

void events_start(void)
{
    if (area.chunks)
        pages_unmap(area.chunks, area.capacity * CHUNK_SIZE);
    area.capacity = (size_t)options.record_mb * CHUNKS_PER_MIB;
    area.chunks = pages_map(area.capacity * CHUNK_SIZE);
    store_relaxed(&area.taken, 0);
    store_relaxed(&area.next_id, NO_TASK + 1);
    store_relaxed(&events_wanted, area.chunks != NULL);
    if (!area.chunks) {
        say("cannot reserve ULMT_RECORD_MB=%d of memory; no events are recorded", options.record_mb);
        area.capacity = 0;
        store_relaxed(&area.taken, 1);
    }
    prefer_huge_pages();
}

bool events_truncated(void)
{
    return load_relaxed(&area.taken) > area.capacity;
}

bool events_take_chunk(struct event_log *log)
{
    size_t index = atomic_fetch_add(&area.taken, 1);
    if (index >= area.capacity) {
        if (atomic_exchange(&events_wanted, false))
            say("recording has stopped at ULMT_RECORD_MB=%d; the timeline and the graph end here", options.record_mb);
        return false;
    }
    log->chunk = &area.chunks[index];
    log->chunk->thread = log->thread;
    return true;
}

void events_take_ids(struct event_log *log)
{
    log->next_id = atomic_fetch_add(&area.next_id, IDS_AT_A_TIME);
    log->ids_left = IDS_AT_A_TIME;
}

uint32_t events_stop(void)
{
    atomic_store(&events_wanted, false);
    return atomic_load(&area.next_id);
}

struct event *events_next(struct event_cursor *cursor)
{
    for (; cursor->chunk < area.capacity && cursor->chunk < load_relaxed(&area.taken); cursor->chunk++) {
        struct event_chunk *chunk = &area.chunks[cursor->chunk];
        if (cursor->index < load_acquire(&chunk->count)) {
            cursor->thread = chunk->thread;
            return &chunk->events[cursor->index++];
        }
        cursor->index = 0;
    }
    return NULL;
}
