// A descriptor is armed for one event at a time, whenever someone waits who could be woken. It is never taken out of
// the set: an event that nobody wants is dropped, and every wait is followed by an attempt that may fail.
//
// A thread that is blocked in a call keeps the file open, and programs rely on that: they shut a socket down to wake
// its reader, and close it at once. So a descriptor that is closed while in use is first copied. (Turned down: a copy
// for every wait, which would double the descriptors of a busy service.)
#include "sched/blocking/descriptors.h"

#include "base/memory.h"
#include "base/system.h"
#include "base/timing.h"
#include "preempt/preempt.h"
#include "sched/blocking/proxy.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>

enum {
    PER_PAGE = 512,
    PAGES = 4096,
    AT_ONCE = 64,
    // Out of the way of programs that count on the lowest free number, and still in the kernel's first table.
    LEAST_OWN_NUMBER = 60,
    GONE = -1,
    ALWAYS_REPORTED = EPOLLERR | EPOLLHUP,
};

// Never freed, since events and signal handlers come late.
struct descriptor {
    atomic_int number; // GONE, or else `home`
    int home;          // its place in the table
    atomic_uint users;
    atomic_bool is_troubled;
    bool is_copy;
    bool is_turn_taken[LINES];
    uint32_t wanted[LINES]; // at least what those in the line want
    struct sorted lines[LINES];
    struct descriptor *next, *next_free;
};

typedef _Atomic(struct descriptor *) slot_t;

static void poll_all(void *unused);

static struct service poller = {.serve = poll_all};
static struct spinlock lock; // for all of these
static _Atomic(slot_t *) pages[PAGES];
static struct descriptor *all, *unused_records;
static uint64_t tickets;
static atomic_long process; // a child of vfork shares our memory but not our descriptors
static atomic_int set = GONE, bell = GONE;

static int copy_of(int number)
{
    return (int)system_call(SYS_fcntl, number, F_DUPFD_CLOEXEC, LEAST_OWN_NUMBER, 0);
}

static void close_own(int number)
{
    if (number >= 0)
        system_call(SYS_close, number, 0, 0, 0);
}

// Unless another thread has been quicker.
static void keep_own(atomic_int *own, long fresh)
{
    int copy = copy_of((int)fresh);
    close_own((int)fresh);
    if (copy >= 0 && !atomic_compare_exchange_strong(own, &(int){GONE}, copy))
        close_own(copy);
}

static bool is_in_table(int number)
{
    return (unsigned)number < PAGES * PER_PAGE;
}

// Takes no lock.
static struct descriptor *find(int number)
{
    slot_t *page = is_in_table(number) ? load_acquire(&pages[number / PER_PAGE]) : NULL;
    return page ? load_acquire(&page[number % PER_PAGE]) : NULL;
}

static void recycle(struct descriptor *descriptor)
{
    descriptor->next_free = unused_records;
    unused_records = descriptor;
}

// A record that loses its place lasts as long as it has users.
static void place(int number, struct descriptor *descriptor)
{
    if (!pages[number / PER_PAGE])
        pages[number / PER_PAGE] = allocate_lasting(PER_PAGE * sizeof(slot_t));
    struct descriptor *old = atomic_exchange(&pages[number / PER_PAGE][number % PER_PAGE], descriptor);
    if (old && !old->users)
        recycle(old);
}

static struct descriptor *record_for(int number)
{
    struct descriptor *descriptor = find(number);
    if (!descriptor || (descriptor->number == GONE && descriptor->users)) {
        if ((descriptor = unused_records)) {
            unused_records = descriptor->next_free;
        } else {
            descriptor = allocate_lasting(sizeof *descriptor);
            descriptor->next = all;
            all = descriptor;
        }
        place(number, descriptor);
    }
    descriptor->number = descriptor->home = number;
    return descriptor;
}

static bool arm_number(int number, uint32_t events, struct descriptor *descriptor)
{
    struct epoll_event event = {.events = events | EPOLLONESHOT, .data.ptr = descriptor};
    long result = system_call(SYS_epoll_ctl, set, EPOLL_CTL_MOD, number, (long)&event);
    return !result || (result == -ENOENT && !system_call(SYS_epoll_ctl, set, EPOLL_CTL_ADD, number, (long)&event));
}

// Arms it for those who could be woken. False if the kernel refuses.
static bool arm(struct descriptor *descriptor)
{
    uint32_t events = 0;
    for (enum line line = 0; line < LINES; line++) {
        if (!descriptor->lines[line].root)
            descriptor->wanted[line] = 0;
        if (!descriptor->is_turn_taken[line])
            events |= descriptor->wanted[line];
    }
    return !events || arm_number(descriptor->number, events, descriptor);
}

// The poller is to wake all who wait for the descriptor. Safe in a handler, which can wake nobody itself.
static void ring_for(struct descriptor *descriptor)
{
    descriptor->is_troubled = true;
    if (bell == GONE)
        keep_own(&bell, system_call(SYS_eventfd2, 1, EFD_CLOEXEC, 0, 0));
    arm_number(bell, EPOLLIN, NULL);
}

static void arm_for_others(struct descriptor *descriptor)
{
    if (!arm(descriptor))
        ring_for(descriptor);
}

// Contexts are woken outside the lock: that may take the loader's.
struct woken {
    struct context **contexts;
    size_t count, room;
};

static void leave_line(struct descriptor_use *use)
{
    if (use->is_in_line)
        sorted_remove(&use->descriptor->lines[use->line], &use->node);
    use->is_in_line = false;
}

static void release(struct descriptor_use *use, struct woken *woken)
{
    if (woken->count == woken->room) {
        struct context **old = woken->contexts;
        woken->contexts = allocate_zeroed((woken->room = 2 * woken->room + AT_ONCE) * sizeof(struct context *));
        for (size_t i = 0; i < woken->count; i++)
            woken->contexts[i] = old[i];
        free(old);
    }
    leave_line(use);
    woken->contexts[woken->count++] = blocked_release(use->blocked);
}

static struct descriptor_use *use_of(struct link *link)
{
    return link ? CONTAINER_OF(link, struct descriptor_use, node.link) : NULL;
}

static void release_watchers(struct descriptor *descriptor, uint32_t events, struct woken *woken)
{
    descriptor->wanted[LINE_WATCHERS] = 0;
    for (struct descriptor_use *use = use_of(descriptor->lines[LINE_WATCHERS].list.first), *next; use; use = next) {
        next = use_of(use->node.link.next);
        if ((use->events | ALWAYS_REPORTED) & events)
            release(use, woken);
        else
            descriptor->wanted[LINE_WATCHERS] |= use->events | ALWAYS_REPORTED;
    }
}

static void serve_event(struct descriptor *descriptor, uint32_t events, struct woken *woken)
{
    for (enum line line = 0; line < LINE_WATCHERS; line++) {
        struct descriptor_use *first = use_of(descriptor->lines[line].list.first);
        if (first && !descriptor->is_turn_taken[line] && (descriptor->wanted[line] & events)) {
            first->has_turn = descriptor->is_turn_taken[line] = true;
            release(first, woken);
        }
    }
    if (descriptor->wanted[LINE_WATCHERS] & events)
        release_watchers(descriptor, events, woken);
    arm_for_others(descriptor);
}

// Each then finds out for itself what is wrong.
static void release_troubled(bool is_set_gone, struct woken *woken)
{
    for (struct descriptor *descriptor = all; descriptor; descriptor = descriptor->next)
        if (atomic_exchange(&descriptor->is_troubled, false) || is_set_gone)
            for (struct sorted *line = descriptor->lines; line < descriptor->lines + LINES; line++)
                while (line->root)
                    release(use_of(line->list.first), woken);
}

static bool has_set(void)
{
    if (set == GONE)
        keep_own(&set, system_call(SYS_epoll_create1, EPOLL_CLOEXEC, 0, 0, 0));
    return set != GONE;
}

// Returns whether there was any event.
static bool poll_once(struct woken *woken)
{
    struct epoll_event events[AT_ONCE];
    long count = system_call(SYS_epoll_wait, set, (long)events, AT_ONCE, SPARE_IDLE_LIFE / MILLISECOND);
    bool is_set_gone = count < 0 && count != -EINTR; // the program has closed all descriptors
    spinlock_take(&lock);
    if (is_set_gone) {
        set = bell = GONE;
        has_set();
    }
    if (count <= 0) // in case the bell has failed
        release_troubled(is_set_gone, woken);
    for (long i = 0; i < count; i++) {
        if (events[i].data.ptr)
            serve_event(events[i].data.ptr, events[i].events, woken);
        else
            release_troubled(false, woken);
    }
    spinlock_drop(&lock);
    for (size_t i = 0; i < woken->count; i++)
        blocked_wake(woken->contexts[i]);
    woken->count = 0;
    return count > 0;
}

static void poll_all(void *unused)
{
    (void)unused;
    struct woken woken = {0};
    while (poll_once(&woken) || !service_may_end(&poller))
        continue;
    free(woken.contexts);
}

bool descriptor_enter(struct descriptor_use *use, int number)
{
    if (!is_in_table(number))
        return false;
    if (!load_relaxed(&process))
        process = system_call(SYS_getpid, 0, 0, 0, 0);
    spinlock_take(&lock);
    use->descriptor = record_for(number);
    use->descriptor->users++;
    use->node.key = (struct sorted_key){INT32_MAX - this_member()->task->urgency, tickets++};
    spinlock_drop(&lock);
    return true;
}

// Returns whether it had it.
static bool drop_turn(struct descriptor_use *use)
{
    bool had_turn = use->has_turn;
    if (had_turn)
        use->has_turn = use->descriptor->is_turn_taken[use->line] = false;
    return had_turn;
}

void descriptor_pass_turn(struct descriptor_use *use)
{
    spinlock_take(&lock);
    if (drop_turn(use))
        arm_for_others(use->descriptor);
    spinlock_drop(&lock);
}

void descriptor_leave(struct descriptor_use *use)
{
    struct descriptor *descriptor = use->descriptor;
    int copy = GONE;
    spinlock_take(&lock);
    if (drop_turn(use))
        arm_for_others(descriptor);
    if (!--descriptor->users) {
        copy = descriptor->is_copy ? descriptor->number : GONE;
        descriptor->is_copy = false;
        if (find(descriptor->home) != descriptor)
            recycle(descriptor);
    }
    spinlock_drop(&lock);
    close_own(copy); // which may linger
}

int descriptor_number(const struct descriptor_use *use)
{
    return use->descriptor->number;
}

bool descriptor_is_shared(const struct descriptor_use *use)
{
    return use->descriptor->users > 1;
}

static bool get_in_line(struct descriptor_use *use, struct blocked *blocked)
{
    struct descriptor *descriptor = use->descriptor;
    drop_turn(use);
    use->blocked = blocked;
    use->is_in_line = true;
    sorted_insert(&descriptor->lines[use->line], &use->node, use->node.key, false);
    descriptor->wanted[use->line] |= use->events | ALWAYS_REPORTED;
    if (descriptor->number != GONE && arm(descriptor))
        return true;
    leave_line(use);
    arm_for_others(descriptor); // we may have had the turn
    return false;
}

enum wait_end descriptors_wait(struct descriptor_use *uses, size_t count, uint64_t deadline)
{
    if (!has_set() || !service_join(&poller))
        return WAIT_REFUSED;
    struct blocked blocked;
    blocked_prepare(&blocked);
    spinlock_take(&lock);
    bool is_armed = true;
    for (size_t i = 0; i < count && is_armed; i++)
        is_armed = get_in_line(&uses[i], &blocked);
    spinlock_drop(&lock);
    enum wait_end end = is_armed ? blocked_wait(&blocked, deadline) : WAIT_REFUSED;
    spinlock_take(&lock);
    for (size_t i = 0; i < count; i++)
        leave_line(&uses[i]);
    spinlock_drop(&lock);
    service_leave(&poller);
    return end;
}

static bool move_to_copy(struct descriptor *descriptor)
{
    int copy = copy_of(descriptor->number);
    if (!is_in_table(copy)) {
        close_own(copy);
        return false;
    }
    place(descriptor->home, NULL);
    place(copy, descriptor);
    descriptor->number = descriptor->home = copy;
    descriptor->is_copy = true;
    arm_for_others(descriptor);
    return true;
}

static void give_up(struct descriptor *descriptor)
{
    descriptor->number = GONE;
    ring_for(descriptor);
}

bool descriptors_were_used(void)
{
    return load_relaxed(&process);
}

void descriptor_before_close(int number)
{
    struct descriptor *descriptor = find(number);
    if (likely(!descriptor || !descriptor->users) || process != system_call(SYS_getpid, 0, 0, 0, 0))
        return;
    // A handler closes it to end the call that it has interrupted, whose restart then fails.
    if (preempt_caller_is_in_handler()) {
        give_up(descriptor);
        return;
    }
    spinlock_take(&lock);
    descriptor = find(number);
    if (descriptor && descriptor->users && descriptor->number != GONE && !move_to_copy(descriptor))
        give_up(descriptor);
    spinlock_drop(&lock);
}

// The set is the parent's, and the waiters' tasks never go on here.
void descriptors_after_fork(void)
{
    for (struct descriptor *descriptor = all; descriptor; descriptor = descriptor->next)
        if (descriptor->is_copy)
            close_own(descriptor->number);
    for (size_t page = 0; all && page < PAGES; page++)
        store_relaxed(&pages[page], NULL);
    set = bell = GONE; // left open, since the program may have closed them and used their numbers
    all = unused_records = NULL;
    process = 0;
    lock = (struct spinlock){0};
    service_after_fork(&poller);
}
