// Where lodgers run: stealing, handing on, places, gangs and helper threads.
#pragma once

#include "base/clock.h"
#include "sched/nested/strand.h"

enum { SPINS_BEFORE_STEALING = 128 };

// A host whose ready strands have had no turn for this long loses those that can move, whatever their gang or place.
#define STUCK_AFTER (20 * MILLISECOND)

// A root's hosts by index: its members, then the helpers. Null where there is none, or one that serves another root.
unsigned root_host_count(struct team *root);
struct host *root_host(struct team *root, unsigned index);
// The urgency of the root's member on this host.
int root_priority_on(struct host *host);

// Finds hosts for the members of a new team, save the first.
void balance_launch(struct host *own, struct team *team, unsigned size);
// Wakes or hires up to `count` hosts, which then steal.
void balance_wake(struct team *root, unsigned count);
// A spinning thief lets a host run its own brief members, which is cheaper than passing them on.
enum steal { STEAL_AT_ONCE, STEAL_AFTER_GRACE, STEAL_FROM_STUCK };
// Takes lodgers from another host. Returns whether it found any.
bool balance_steal(struct host *thief, struct team *root, enum steal when);
// Strands have competed for this host for a whole slice: hands one to a host that runs lesser work.
void balance_shed(struct host *host);
// Moves the best ready lodger that may leave to a thread of its own, if there is one. It asks under the host's lock.
bool balance_evict(struct host *host, bool (*may_leave)(const struct strand *));

// gang.c

uint32_t gang_next_order(struct team *root, unsigned depth);
// Gives the members distinct hosts. Those that it has found none for keep a null host.
void gang_seat(struct host *own, struct team *team, unsigned size);

// helper.c

unsigned helper_count(void);
struct host *helper_at(unsigned index);
// Adds a helper to the root, unless its hosts fill the processors.
struct host *helper_hire(struct team *root);
// Starts a thread for a lodger that is switched out and in no queue. It ends when the lodger does.
void helper_dedicate(struct host *from, struct strand *lodger);
// Detached, and on no place in particular. Says so if it fails.
bool helper_start_thread(void *(*function)(void *), void *argument);
// Ends the threads of the helpers that are idle, and the watcher's unless a region is open.
void helpers_dismiss(void);
void helpers_after_fork(void);

// watch.c

void watch_add_host(struct host *host);
// For an opener that has added its duty.
void watch_prepare(void);
// For whoever has given another host a lodger. In a wrapped call that host gets no tick, and could start no watcher.
void watch_if_blocked(struct host *host);
// Whether no watcher runs, and the calling thread has long kept ready strands waiting. It only reads.
bool watch_is_needed(void);
// Starts the watcher unless it runs. For a host with duties.
void watch_begin(void);
void watch_dismiss(void);
void watch_after_fork(void);
