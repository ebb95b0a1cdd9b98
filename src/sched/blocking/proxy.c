#include "sched/blocking/proxy.h"

#include "base/futex.h"
#include "base/memory.h"
#include "base/timing.h"
#include "preempt/cut.h"
#include "preempt/signals.h"
#include "sched/blocking/broken_pipe.h"
#include "sched/core/worker.h"
#include "sched/spare/spare.h"

#include <string.h>

// Their stacks take mappings too, of which the program must keep some.
enum { TASK_STACKS_PER_PROXY = 4 };

struct proxy {
    struct link link; // among the idle, or the records without a thread
    bool is_idle, must_end;
    atomic_uint has_work;
    void (*work)(void *);
    void *argument;
};

static struct pool_of_proxies {
    struct spinlock lock;
    struct list idle, ended;
    atomic_size_t count;
} proxies;

static bool leave_idle(struct proxy *self)
{
    spinlock_take(&proxies.lock);
    bool was_idle = self->is_idle;
    if (was_idle)
        list_remove(&proxies.idle, &self->link);
    self->is_idle = false;
    spinlock_drop(&proxies.lock);
    return was_idle;
}

static void enter_list(struct list *list, struct proxy *proxy)
{
    spinlock_take(&proxies.lock);
    proxy->is_idle = list == &proxies.idle;
    list_append(list, &proxy->link);
    spinlock_drop(&proxies.lock);
}

static bool await_work(struct proxy *self)
{
    for (uint64_t end = clock_now() + SPARE_IDLE_LIFE; !atomic_exchange(&self->has_work, false);) {
        if (clock_now() >= end && leave_idle(self))
            return false;
        futex_wait(&self->has_work, false, clock_now() < end ? end : NEVER);
    }
    return true;
}

static void *serve(void *record)
{
    struct proxy *self = record;
    spares_ask_for_quick_wake_ups();
    while (!self->must_end && await_work(self)) {
        self->work(self->argument);
        if (!self->must_end)
            enter_list(&proxies.idle, self);
    }
    enter_list(&proxies.ended, self);
    atomic_fetch_sub(&proxies.count, 1);
    return NULL;
}

static struct proxy *take_last(struct list *list)
{
    spinlock_take(&proxies.lock);
    struct proxy *proxy = list->last ? CONTAINER_OF(list->last, struct proxy, link) : NULL;
    if (proxy) {
        list_remove(list, &proxy->link);
        proxy->is_idle = false;
    }
    spinlock_drop(&proxies.lock);
    return proxy;
}

// Null if there is none to be had. May return on another thread.
static struct proxy *reserve(void)
{
    struct proxy *proxy = take_last(&proxies.idle);
    if (proxy)
        return proxy;
    if (load_relaxed(&proxies.count) >= stacks_allowed() / TASK_STACKS_PER_PROXY) {
        SAY_ONCE("%zu tasks are blocked in calls that take a thread each; further ones block their team's threads",
                 load_relaxed(&proxies.count));
        return NULL;
    }
    if (!(proxy = take_last(&proxies.ended)))
        proxy = allocate_lasting(sizeof *proxy);
    proxy->must_end = false;
    spare_shed_lightness();
    int error = spare_start_thread(serve, proxy);
    if (error) {
        SAY_ONCE("cannot start a thread to wait in a task's place (%s), so the task blocks its own", strerror(error));
        enter_list(&proxies.ended, proxy);
        return NULL;
    }
    atomic_fetch_add(&proxies.count, 1);
    return proxy;
}

static void send_to(struct proxy *proxy, void (*work)(void *), void *argument)
{
    proxy->work = work;
    proxy->argument = argument;
    atomic_store(&proxy->has_work, true);
    futex_wake(&proxy->has_work, 1);
}

struct errand {
    struct blocked blocked;
    void (*make)(void *);
    void *argument;
    struct proxy *proxy;
    uint64_t mask; // the task's
    _Atomic pid_t thread;
    atomic_bool is_settled; // by the end of the call, or by the task's decision to cut it short
};

static void run_errand(void *record)
{
    struct errand *errand = record;
    // A terminal tests whether the first two are blocked.
    uint64_t as_for_task = signal_bit(SIGTTIN) | signal_bit(SIGTTOU) | signal_bit(options.signal);
    uint64_t usual = signals_change_mask(SIG_UNBLOCK, as_for_task & ~errand->mask);
    atomic_store(&errand->thread, cut_allow());
    errand->make(errand->argument);
    broken_pipe_collect(usual, errand->blocked.context);
    // A signal may still be on its way, and must not end another task's call.
    errand->proxy->must_end = atomic_exchange(&errand->is_settled, true);
    blocked_wake(blocked_release(&errand->blocked));
}

enum wait_end proxy_call(void (*make)(void *), void *argument, uint64_t deadline)
{
    struct errand errand = {.make = make, .argument = argument, .proxy = reserve()};
    if (!errand.proxy)
        return WAIT_REFUSED;
    errand.mask = preempt_thread_mask(this_worker()->target);
    blocked_prepare(&errand.blocked);
    send_to(errand.proxy, run_errand, &errand);
    enum wait_end end = blocked_wait(&errand.blocked, deadline);
    bool cuts = end != WAIT_RELEASED && !(errand.mask & signal_bit(options.signal)) &&
                !atomic_exchange(&errand.is_settled, true);
    // Again and again, since the call may not have begun.
    while (!atomic_load(&errand.blocked.is_released))
        blocked_wait(&errand.blocked, cuts && cut_call(atomic_load(&errand.thread)) ? clock_now() + CUT_PERIOD : 0);
    return end;
}

static void do_nothing(void *unused)
{
    (void)unused;
}

bool service_join(struct service *service)
{
    atomic_fetch_add(&service->clients, 1); // against service_may_end: it sees us, or we see it stop
    if (likely(atomic_load(&service->runs)))
        return true;
    // First, since others rely on the service from the moment that it is said to run.
    struct proxy *proxy = reserve();
    if (proxy)
        send_to(proxy, atomic_exchange(&service->runs, true) ? do_nothing : service->serve, NULL);
    else
        service_leave(service);
    return proxy;
}

void service_leave(struct service *service)
{
    atomic_fetch_sub(&service->clients, 1);
}

bool service_may_end(struct service *service)
{
    if (atomic_load(&service->clients))
        return false;
    atomic_store(&service->runs, false);
    return !atomic_load(&service->clients) || atomic_exchange(&service->runs, true);
}

void service_after_fork(struct service *service)
{
    *service = (struct service){.serve = service->serve};
}

void proxies_after_fork(void)
{
    proxies = (struct pool_of_proxies){0};
}
