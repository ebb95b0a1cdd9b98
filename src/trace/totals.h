// Sums over all threads. Threads that still run may add to their part meanwhile.
#pragma once

#include "trace/recorder.h"

extern HIDDEN const char *const counter_keys[COUNTER_KINDS];
extern HIDDEN const char *const refusal_keys[REFUSAL_KINDS];
extern HIDDEN const char *const stop_keys[ENDING_KINDS];

// What has causes is as causes_gather found it.
void totals_counts(struct counts *sum);
// These return false, and leave `sum` alone, if no task of that row has started.
bool totals_construct(unsigned row, struct timings *sum);
bool totals_priority(unsigned row, struct timings *sum);
void totals_lock(unsigned row, struct lock_waits *sum);

// These are in nanoseconds, and include the activities under way.
uint64_t totals_thread_time(const struct recorder *recorder, enum activity activity);
uint64_t totals_time(enum activity activity);

uint64_t totals_span(void);
// Work over span, in thousandths.
uint64_t totals_parallelism(void);
