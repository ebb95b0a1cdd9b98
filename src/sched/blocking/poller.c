// One proxy waits for all descriptors, in an epoll set. A descriptor is armed for one event at a time, whenever someone
// waits who could be woken. It is never taken out of the set: an event that nobody wants is dropped, and every wait is
// followed by an attempt that may fail.
#include "base/memory.h"
#include "base/timing.h"
#include "sched/blocking/descriptor_record.h"
#include "sched/blocking/proxy.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>

enum { AT_ONCE = 64, ALWAYS_REPORTED = EPOLLERR | EPOLLHUP };

static void poll_all(void *unused);

static struct service poller = {.serve = poll_all};
static atomic_int set = GONE, bell = GONE; // which is always ready, and armed to call the poller
static atomic_bool has_lost_set;

// Unless another thread has been quicker.
static void keep_own(atomic_int *own, long fresh)
{
    int copy = copy_descriptor((int)fresh, LEAST_OWN_NUMBER);
    close_own((int)fresh);
    if (copy >= 0 && !atomic_compare_exchange_strong(own, &(int){GONE}, copy))
        close_own(copy);
}

static bool has_set(void)
{
    if (set == GONE)
        keep_own(&set, system_call(SYS_epoll_create1, EPOLL_CLOEXEC, 0, 0, 0));
    if (bell == GONE)
        keep_own(&bell, system_call(SYS_eventfd2, 1, EFD_CLOEXEC, 0, 0));
    return set != GONE && bell != GONE;
}

static bool arm_in(int in_set, int number, uint32_t events, struct descriptor *descriptor)
{
    struct epoll_event event = {.events = events | EPOLLONESHOT, .data.ptr = descriptor};
    long result = system_call(SYS_epoll_ctl, in_set, EPOLL_CTL_MOD, number, (long)&event);
    return !result || (result == -ENOENT && !system_call(SYS_epoll_ctl, in_set, EPOLL_CTL_ADD, number, (long)&event));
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
    return !events || arm_in(set, descriptor->number, events, descriptor);
}

void poller_ring_for(struct descriptor *descriptor)
{
    descriptor->is_troubled = true;
    arm_in(set, bell, EPOLLIN, NULL);
}

void poller_rearm(struct descriptor *descriptor)
{
    if (!arm(descriptor))
        poller_ring_for(descriptor);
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
    poller_rearm(descriptor);
}

// Each then finds out for itself what is wrong.
static void release_troubled(bool are_all, struct woken *woken)
{
    for (struct descriptor *descriptor = all_descriptors; descriptor; descriptor = descriptor->next)
        if (atomic_exchange(&descriptor->is_troubled, false) || are_all)
            for (struct sorted *line = descriptor->lines; line < descriptor->lines + LINES; line++)
                while (line->root)
                    release(use_of(line->list.first), woken);
}

// Returns whether there was any event.
static bool poll_once(struct woken *woken)
{
    struct epoll_event events[AT_ONCE] = {0};
    int polled = set;
    long count = system_call(SYS_epoll_wait, polled, (long)events, AT_ONCE, SPARE_IDLE_LIFE / MILLISECOND);
    if (count < 0 && count != -EINTR) { // closed by a system call that we do not see
        if (polled != GONE && atomic_compare_exchange_strong(&set, &polled, GONE))
            bell = GONE;
        has_lost_set = true;
    }
    spinlock_take(&descriptors_lock);
    bool is_lost = atomic_exchange(&has_lost_set, false);
    if (is_lost || count <= 0) // the bell may have been closed
        release_troubled(is_lost, woken);
    for (long i = 0; i < count; i++) {
        if (events[i].data.ptr)
            serve_event(events[i].data.ptr, events[i].events, woken);
        else
            release_troubled(false, woken);
    }
    spinlock_drop(&descriptors_lock);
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

// Returns whether it had it.
static bool drop_turn(struct descriptor_use *use)
{
    bool had_turn = use->has_turn;
    if (had_turn)
        use->has_turn = use->descriptor->is_turn_taken[use->line] = false;
    return had_turn;
}

void poller_pass_turn(struct descriptor_use *use)
{
    if (drop_turn(use))
        poller_rearm(use->descriptor);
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
    poller_rearm(descriptor); // we may have had the turn
    return false;
}

enum wait_end descriptors_wait(struct descriptor_use *uses, size_t count, uint64_t deadline)
{
    if (!has_set() || !service_join(&poller))
        return WAIT_REFUSED;
    struct blocked blocked;
    blocked_prepare(&blocked);
    spinlock_take(&descriptors_lock);
    bool is_armed = true;
    for (size_t i = 0; i < count && is_armed; i++)
        is_armed = get_in_line(&uses[i], &blocked);
    spinlock_drop(&descriptors_lock);
    enum wait_end end = is_armed ? blocked_wait(&blocked, deadline) : WAIT_REFUSED;
    spinlock_take(&descriptors_lock);
    for (size_t i = 0; i < count; i++)
        leave_line(&uses[i]);
    spinlock_drop(&descriptors_lock);
    service_leave(&poller);
    return end;
}

bool poller_has_number_in(unsigned first, unsigned last)
{
    return number_is_in(set, first, last) || number_is_in(bell, first, last);
}

// As when the program closes all descriptors. The next wait makes new ones.
void poller_forget_numbers(unsigned first, unsigned last)
{
    int old_set = set, old_bell = bell;
    if (number_is_in(old_set, first, last))
        set = GONE;
    if (number_is_in(old_bell, first, last))
        bell = GONE;
    has_lost_set = true;
    arm_in(old_set, old_bell, EPOLLIN, NULL);
}

// The set is the parent's.
void poller_after_fork(void)
{
    set = bell = GONE; // left open, since a system call that we do not see may have closed them
    service_after_fork(&poller);
}
