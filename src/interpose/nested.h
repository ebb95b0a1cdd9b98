// Nested regions on micro-threads: which regions those are, their size, and their places.
#pragma once

#include "interpose/region.h"

// Once, with libgomp's functions known.
void nested_start(void);

// Whether a region that the member opens runs on micro-threads. If not, the statistics note why.
bool nested_takes_region(struct member *opener, void (*body)(void *), unsigned threads);
// Opens the team, with `*threads` members or as many as the thread limit leaves. `flags` are those of GOMP_parallel.
struct team *nested_open_team(struct member *opener, const struct settings *settings, unsigned *threads,
                              unsigned flags);
void nested_close_team(struct team *team);
// For each member of a team on libgomp's threads.
void nested_note_place(struct member *member);
// Whether libgomp's threads know of a `teams` construct around the member that ours would not.
bool nested_is_in_league(const struct member *member);
// libgomp's thread limit, for this member.
unsigned nested_thread_limit(const struct member *member);
