// The events from which the timeline and the graph are made. One area of ULMT_RECORD_MB holds them; a thread takes a
// chunk of it at a time, and so shares nothing while it records. When the chunks run out, all threads stop.
#pragma once

#include "trace/memory.h"
#include "trace/trace.h"

enum event_kind { EVENT_TASK, EVENT_IMPLICIT_TASK, EVENT_STRETCH, EVENT_DEPENDENCE };

// Tasks are known by ids. This one stands for none, and for those that came after recording had stopped.
enum { NO_TASK = 0 };

// How a stretch ends, if not by a stop_cause: with its task, or with the process.
enum { ENDING_FINISHED = STOP_KINDS, ENDING_UNFINISHED, ENDING_KINDS };

struct event {
    union {
        struct {
            uint32_t parent;
            int32_t priority;
        } created;
        struct {
            uint64_t begin, end;
        } stretch;
        uint32_t predecessor;
    };
    uint32_t task;
    uint16_t construct_row;
    uint8_t kind;
    uint8_t ending; // of a stretch
};

enum { CHUNK_SIZE = 8192, CHUNK_EVENTS = CHUNK_SIZE / sizeof(struct event) - 1 };

struct event_chunk {
    OWN_CACHE_LINE _Atomic uint32_t count;
    uint32_t thread;
    struct event events[CHUNK_EVENTS];
};

// A thread's end of the recording.
struct event_log {
    struct event_chunk *chunk;
    uint32_t thread;
    uint32_t next_id, ids_left;
};

extern HIDDEN atomic_bool events_wanted;

// Also forgets earlier events; every log must then be cleared.
void events_start(void);
// Recording ran out of room.
bool events_truncated(void);

bool events_take_chunk(struct event_log *log);
void events_take_ids(struct event_log *log);

ALWAYS_INLINE bool events_on(void)
{
    return load_relaxed(&events_wanted);
}

ALWAYS_INLINE uint32_t events_new_id(struct event_log *log)
{
    if (unlikely(!log->ids_left))
        events_take_ids(log);
    log->ids_left--;
    return log->next_id++;
}

ALWAYS_INLINE void events_add(struct event_log *log, struct event event)
{
    if (unlikely(!log->chunk || load_relaxed(&log->chunk->count) == CHUNK_EVENTS) && !events_take_chunk(log))
        return;
    uint32_t count = load_relaxed(&log->chunk->count);
    log->chunk->events[count] = event;
    __builtin_prefetch((char *)&log->chunk->events[count] + 2 * CACHE_LINE, 1);
    store_release(&log->chunk->count, count + 1); // pairs with events_next
}

// Reading, which other threads need not stop for. A thread's events come in their order.

struct event_cursor {
    size_t chunk;
    uint32_t index;
    uint32_t thread; // of the event last returned
};

// Stops recording. Returns a number above every id given so far.
uint32_t events_stop(void);
// Start with a zeroed cursor. Returns NULL after the last.
struct event *events_next(struct event_cursor *cursor);
