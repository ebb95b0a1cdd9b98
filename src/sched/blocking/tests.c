// A task repeats its own test while its member has nothing else to do and would spin. After that one proxy repeats the
// tests of all, in rounds. The pause after a round grows with the time since anything happened, and with what the round
// has cost, so that the proxy takes a few percent of a core however many tasks wait. Those that have waited long go
// into a round of their own, where their number delays neither newcomers nor urgent tasks. After a test that has worked
// there is no pause.
#include "sched/blocking/tests.h"

#include "base/futex.h"
#include "base/timing.h"
#include "sched/blocking/proxy.h"
#include "sched/blocking/timed_test.h"
#include "sched/core/idle.h"
#include "sched/core/worker.h"

enum {
    // In multiples of a round's cost.
    LEAST_PAUSE = 4,
    MOST_PAUSE = 40,
};

struct waiter {
    struct blocked blocked;
    struct timed_test timed;
    struct link link;
    struct waiter *next_arrival;
    uint64_t news_at;
    bool is_urgent;
};

struct round {
    struct list waiters;
    uint64_t news_at, work_at, due;
};

static void test_all(void *unused);

static struct service tester = {.serve = test_all};
static _Atomic(struct waiter *) arrivals; // newest first
static atomic_uint is_dozing;             // for longer than a newcomer should wait

static void add_to_round(struct round *round, struct waiter *waiter, struct link *successor, uint64_t due)
{
    round->due = round->waiters.first ? earlier_of(round->due, due) : due;
    list_insert_before(&round->waiters, successor, &waiter->link);
}

static void take_arrivals(struct round *fresh, uint64_t now)
{
    struct link *successor = NULL;
    for (struct waiter *waiter = atomic_exchange(&arrivals, NULL); waiter; waiter = waiter->next_arrival) {
        add_to_round(fresh, waiter, successor, now);
        successor = &waiter->link;
        waiter->news_at = fresh->news_at = now;
    }
}

static void move_to_round(struct round *from, struct round *to, struct waiter *waiter, uint64_t due)
{
    list_remove(&from->waiters, &waiter->link);
    add_to_round(to, waiter, NULL, due);
}

static void run_round(struct round *round, struct round *fresh, struct round *old)
{
    uint64_t start = clock_now(), now = start, failures = 0;
    if (!round->waiters.first || start < round->due)
        return;
    for (struct link *link = round->waiters.first, *next; link; link = next) {
        struct waiter *waiter = CONTAINER_OF(link, struct waiter, link);
        next = link->next;
        // One burst will do, since any of MPI's tests works on all messages.
        enum test_outcome outcome = timed_test_run(&waiter->timed, link == round->waiters.first, &now);
        if (outcome == TEST_PASSED) {
            list_remove(&round->waiters, link);
            blocked_wake(blocked_release(&waiter->blocked));
            round->news_at = now = clock_now();
        } else if (outcome == TEST_WORKED) {
            waiter->news_at = fresh->news_at = fresh->work_at = now;
            if (round == old)
                move_to_round(old, fresh, waiter, now);
        } else if (round == fresh && !waiter->is_urgent && now - waiter->news_at >= FRESH_TIME) {
            move_to_round(fresh, old, waiter, old->waiters.first ? NEVER : now + LONGEST_TEST_PAUSE);
        } else {
            failures++;
        }
    }
    uint64_t cost = earlier_of(now - start, failures * TEST_COST);
    uint64_t pause = earlier_of((now - round->news_at) / 4, later_of(LONGEST_TEST_PAUSE, MOST_PAUSE * cost));
    bool expects_work = now - round->work_at < 2 * FIRST_TEST_PAUSE;
    round->due = expects_work ? now : now + later_of(pause, later_of(FIRST_TEST_PAUSE, LEAST_PAUSE * cost));
}

static uint64_t due_of(const struct round *round)
{
    return round->waiters.first ? round->due : NEVER;
}

static void doze_until(uint64_t due)
{
    bool is_long = due > clock_now() + 2 * FIRST_TEST_PAUSE;
    atomic_store(&is_dozing, is_long); // against a newcomer: it sees us doze, or we see it
    if (!is_long || !atomic_load(&arrivals))
        futex_wait(&is_dozing, is_long, due);
    store_relaxed(&is_dozing, false);
}

static void test_all(void *unused)
{
    (void)unused;
    struct round fresh = {0}, old = {0};
    for (;;) {
        uint64_t now = clock_now();
        take_arrivals(&fresh, now);
        run_round(&fresh, &fresh, &old);
        run_round(&old, &fresh, &old);
        uint64_t due = earlier_of(due_of(&fresh), due_of(&old));
        if (due == NEVER && now >= later_of(fresh.news_at, old.news_at) + SPARE_IDLE_LIFE && service_may_end(&tester))
            return;
        if (due > clock_now())
            doze_until(due == NEVER ? now + SPARE_IDLE_LIFE : due);
    }
}

// A test may take a lock, and so come back on another member.
static bool spin_for_test(const struct waiter *waiter)
{
    struct spin spin = spin_begin();
    for (uint64_t end = clock_now() + LONGEST_SPIN; clock_now() < end;) {
        struct member *member = this_member();
        if (member_is_spare(member) || work_in_sight(member) || !idle_spin_step(member, &spin, PAUSES_PER_STEP))
            return false;
        if (waiter->timed.test(waiter->timed.argument))
            return true;
    }
    return false;
}

static bool leave_to_proxy(struct waiter *waiter)
{
    if (!task_can_give_way() || !service_join(&tester))
        return false;
    blocked_prepare(&waiter->blocked);
    waiter->is_urgent = this_member()->task->urgency > 0;
    waiter->next_arrival = load_relaxed(&arrivals);
    while (!atomic_compare_exchange_weak(&arrivals, &waiter->next_arrival, waiter))
        continue;
    if (atomic_load(&is_dozing) && atomic_exchange(&is_dozing, false))
        futex_wake(&is_dozing, 1);
    blocked_wait(&waiter->blocked, 0);
    service_leave(&tester);
    return true;
}

bool task_wait_for_test(int (*test)(void *), void *argument)
{
    struct waiter waiter = {.timed = timed_test_new(test, argument)};
    // The frames get their look only when the task is to be suspended, since most waits are over sooner.
    if (aside_refusal(this_member(), AT_SAFE_POINT, NULL) != NO_REFUSAL)
        return false;
    return test(argument) || spin_for_test(&waiter) || leave_to_proxy(&waiter);
}

void tests_after_fork(void)
{
    arrivals = NULL;
    is_dozing = false;
    service_after_fork(&tester);
}
