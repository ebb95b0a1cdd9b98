#include "trace/recorder.h"

#include "base/message.h"
#include "base/options.h"

#include <linux/perf_event.h>
#include <stdio.h>
#include <string.h>

struct counts unowned_counts;
tally unowned_causes[EFFECT_KINDS][CAUSE_ROWS];

static _Atomic(struct recorder *) first;

struct recorder *recorder_after(const struct recorder *recorder)
{
    return load_acquire(recorder ? &recorder->next : &first); // pairs with append
}

static struct recorder *append(void)
{
    struct recorder *recorder = pages_map(sizeof *recorder);
    if (!recorder)
        fatal("out of memory for a thread's statistics");
    store_relaxed(&recorder->taken, true);
    _Atomic(struct recorder *) *link = &first;
    for (struct recorder *other = NULL; !atomic_compare_exchange_strong(link, &other, recorder); other = NULL) {
        link = &other->next;
        recorder->number++;
    }
    recorder->log.thread = recorder->number;
    return recorder;
}

static struct recorder *take_any(void)
{
    FOR_EACH_RECORDER (recorder)
        if (!load_relaxed(&recorder->taken) && !atomic_exchange(&recorder->taken, true))
            return recorder;
    return append();
}

struct recorder *recorder_acquire(void)
{
    if (!tracing)
        return NULL;
    struct recorder *recorder = take_any();
    if (options.stats) {
        hardware_open(&recorder->hardware[HARDWARE_CYCLES], PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES);
        hardware_open(&recorder->hardware[HARDWARE_INSTRUCTIONS], PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS);
    }
    return recorder;
}

static void close_hardware(struct recorder *recorder)
{
    for (int kind = 0; kind < HARDWARE_KINDS; kind++)
        hardware_close(&recorder->hardware[kind]);
}

void recorder_release(struct recorder *recorder)
{
    if (!recorder)
        return;
    recorder_turn_to(recorder, ACTIVITY_OUTSIDE, trace_clock());
    close_hardware(recorder);
    store_release(&recorder->taken, false); // pairs with take_any
}

void trace_thread_joined(struct recorder *recorder, bool is_outermost, unsigned number)
{
    if (load_relaxed(&recorder->role) < ROLE_OUTERMOST)
        store_relaxed(&recorder->role, is_outermost ? ROLE_OUTERMOST + number : ROLE_NESTED);
}

const char *recorder_name(const struct recorder *recorder, char buffer[LONGEST_THREAD_NAME])
{
    unsigned role = load_relaxed(&recorder->role);
    if (role < ROLE_OUTERMOST)
        return role == ROLE_NESTED ? "nested thread" : "spare";
    (void)snprintf(buffer, LONGEST_THREAD_NAME, "thread %u", role - ROLE_OUTERMOST);
    return buffer;
}

void recorders_note_end(void)
{
    FOR_EACH_RECORDER (recorder) {
        struct last_moment *last = &recorder->last;
        last->longest_path = load_relaxed(&recorder->longest_path);
        last->running_path = load_relaxed(&recorder->running_path);
        last->running_id = load_relaxed(&recorder->running_id);
        for (int kind = 0; kind < ACTIVITY_KINDS; kind++)
            last->time[kind] = load_acquire(&recorder->time[kind]); // pairs with recorder_turn_to
        last->activity = load_relaxed(&recorder->activity);
        last->since = load_relaxed(&recorder->since);
    }
}

uint64_t recorders_longest_path(uint64_t now)
{
    tally longest = 0;
    FOR_EACH_RECORDER (recorder) {
        const struct last_moment *last = &recorder->last;
        tally_raise(&longest, last->longest_path);
        if (last->activity == ACTIVITY_USER)
            tally_raise(&longest, last->running_path + ticks_between(last->since, now));
    }
    return longest;
}

void recorders_clear(void)
{
    memset(&unowned_counts, 0, sizeof unowned_counts);
    memset(unowned_causes, 0, sizeof unowned_causes);
    FOR_EACH_RECORDER (recorder) {
        close_hardware(recorder);
        for (unsigned row = 0; row < TIMING_ROWS; row++)
            if (recorder->timings[row])
                pages_unmap(recorder->timings[row], sizeof(struct timings));
        memset(recorder, 0, offsetof(struct recorder, next));
        recorder->log.thread = recorder->number;
        store_relaxed(&recorder->since, trace_clock());
    }
}
