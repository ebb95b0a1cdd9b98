// Every time constant of the library, with its reason. None of them lifts a safety rule: they only say how soon.
#pragma once

#include "base/clock.h"

// Waiting (sched/core/spin.c)

// A partner that runs is seldom later than this in a brief region.
#define FIRST_YIELD (2 * MICROSECOND)
// A wake-up takes up to 50 µs: a few percent of the longest spin, and all of the shortest.
#define LONGEST_SPIN MILLISECOND
#define SHORTEST_SPIN (50 * MICROSECOND)
// Below the kernel's shortest time slice, and above the turn of a thread that soon waits again.
#define LOST_SLICE (500 * MICROSECOND)
// A member that new tasks do not wake, since it may take few of them, looks for itself this often.
#define DEAF_PERIOD MILLISECOND
// A doacross post and the push of a task have no fence, and can miss a member that is just falling asleep. The next one
// makes up for that, and this does if there is none.
#define SECOND_LOOK MILLISECOND
// A task that polls with taskyield offers its processor this often. A system call at each would double their cost.
#define YIELD_PERIOD (20 * MICROSECOND)
// Long enough for the holder of a spin lock, or of the fork gate, to be given the processor that it has lost.
#define SPINLOCK_NAP (20 * MICROSECOND)
#define FORK_GATE_NAP (200 * MICROSECOND)

// Interrupts

// A creator that outranks itself usually waits for the new task a moment later, and then runs it without a switch.
#define OWN_TASK_GRACE (50 * MICROSECOND)
// Time for a thread to get out of the library, where it cannot be interrupted.
#define LIBRARY_EXIT_TIME (20 * MICROSECOND)
// A refused interrupt is tried again, a quarter later each time. The first is a few times the cost of a signal, and the
// longest keeps the cost to code that stays out of reach below a percent.
#define FIRST_RETRY (30 * MICROSECOND)
#define LONGEST_RETRY MILLISECOND
// With a return hook in place, retries only cover a call that never returns.
#define FIRST_RETRY_BEHIND_HOOK (200 * MICROSECOND)
#define LONGEST_RETRY_BEHIND_HOOK (10 * MILLISECOND)
// The same for a thread that was found blocked, where each try reads /proc.
#define FIRST_RESEND (50 * MICROSECOND)
#define LONGEST_RESEND (5 * MILLISECOND)
// The same for the check of an interruptible function that cannot be abandoned just now; these double.
#define FIRST_CHECK_RETRY (50 * MICROSECOND)
#define LONGEST_CHECK_RETRY (2 * MILLISECOND)
// A thread that cannot leave its task makes way for an urgent one as long as a task that was set aside waits for a
// spare.
#define LONGEST_STANDSTILL (10 * MILLISECOND)
// Whoever interrupts looks for new objects at most this often, since that takes the loader's lock.
#define OBJECT_REFRESH_PERIOD MILLISECOND

// The creator's bounds (sched/task/throttle.c)

// A creator with too many children counts them again after this time at first: a few hundred small tasks' worth.
#define FIRST_HELPING_PERIOD (500 * MICROSECOND)
// If none of them completes for so long, they may be waiting for one that it has yet to create.
#define CREATOR_STALL SECOND

// The monitor. It counts looks, not time, since time also passes while the process is stopped.

// About a time slice of the kernel's; a look then costs a few thousandths of a core.
#define LOOK_PERIOD (5 * MILLISECOND)
enum {
    LOOKS_UNTIL_STRANDED = 3,     // 10 to 15 ms: ready work has outlasted any brief task, and gets a thread
    LOOKS_UNTIL_STALLED = 20,     // 100 ms: for what more urgent work keeps waiting, and for doubling the bounds
    LOOKS_BEFORE_SLEEPING = 50,   // waking the monitor would delay each of a service's urgent tasks by microseconds
    LOOKS_BEFORE_REPORTING = 400, // 2 s: a person would begin to wonder
};
// A task that uses less processor time than this between yields or sleeps does nothing but poll.
#define POLL_COST (50 * MICROSECOND)
// A task that is blocked at a POSIX lock lets go of its member's number about as soon as the holder could get a spare.
#define LOCK_PATIENCE (10 * MILLISECOND)
// Starting a thread once a second costs nothing worth keeping it for.
#define SPARE_IDLE_LIFE SECOND
// The shortest slice that Linux grants, and the least timer slack worth asking for: the monitor must wake on time.
#define MONITOR_SLICE (100 * MICROSECOND)
#define MONITOR_TIMER_SLACK MICROSECOND

// Blocked calls (sched/blocking)

// Tests are repeated a quarter later each time, from a few times the cost of waking a thread to a percent of a core.
#define FIRST_TEST_PAUSE (50 * MICROSECOND)
#define LONGEST_TEST_PAUSE MILLISECOND
// A test that finds nothing to do seldom takes so long, even from cold caches, and one that copies a piece of a message
// does.
#define TEST_COST (3 * MICROSECOND)
// The same just after another test. A round begins with a burst of those, about as long as it takes to wake for it.
#define WARM_TEST_COST (MICROSECOND / 4)
#define TEST_BURST (4 * MICROSECOND)
// A test can be quick by chance, as when another thread has MPI's lock, so the shortest time doubles this often.
#define QUICKEST_TEST_LIFE (40 * MILLISECOND)
// Then a burst looks for a quick test for so long: enough to empty MPI's queue of pieces, at under a percent of a core.
#define QUICK_TEST_SEARCH (250 * MICROSECOND)
// By then a waiter's pauses have grown to the longest.
#define FRESH_TIME (4 * MILLISECOND)
// A proxy that is to give up its call may have been about to begin it.
#define CUT_PERIOD MILLISECOND

// Nested teams

// The opener's thread often runs a member sooner than another thread could fetch it.
#define STEAL_GRACE (2 * MICROSECOND)

// The outputs of a run that a signal has ended (trace/ending.c)

// A reader that has taken nothing for so long is stuck, and a person would begin to wonder.
#define WRITER_PATIENCE (2 * SECOND)
// Each further line for that reader costs this much.
#define WRITER_LOOK_PERIOD (50 * MILLISECOND)
// The other threads have about this long to stop, which is enough for a crowd of them to get a processor each.
#define STOPPING_PATIENCE (100 * MILLISECOND)
#define STOPPING_NAP (2 * MILLISECOND)
// Time for another thread to get a processor, and take a signal that the process has sent to itself.
#define OWN_KILL_GRACE (200 * MILLISECOND)

// In cycles of the time-stamp counter, where reading the clock would cost too much.

enum {
    // A creator counts other members' queues at most this often, since that takes their cache lines.
    CYCLES_BETWEEN_COUNTS = 20000,
    // No dlopen is as quick as this, and a look at the objects would add several percent to the briefest regions.
    CYCLES_BETWEEN_OBJECT_LOOKS = 16384,
};

// Advice. A line is printed only when the cause has lasted long enough to matter to a person.

#define UNKNOWN_FRAME_ADVICE_DELAY (100 * MILLISECOND)
#define POLLING_ADVICE_DELAY SECOND
// What the poller's thread may spend on other things in that time, such as its signals.
#define POLLING_ADVICE_SLACK MILLISECOND
