// A thread that is blocked in a call keeps the file open, and programs rely on that: they shut a socket down to wake
// its reader, and close it at once. So a descriptor that is closed while a suspended call uses it is first copied.
// (Turned down: a copy for every wait, which would double the descriptors of a busy service.)
#include "base/memory.h"
#include "preempt/activity.h"
#include "preempt/preempt.h"
#include "sched/blocking/descriptor_record.h"

enum { PER_PAGE = 512, PAGES = 4096 };

typedef _Atomic(struct descriptor *) slot_t;

struct spinlock descriptors_lock;
struct descriptor *all_descriptors;
static struct descriptor *unused_records;
static _Atomic(slot_t *) pages[PAGES];
static uint64_t tickets;
static atomic_long process; // a child of vfork shares our memory but not our descriptors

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
    descriptor->next_unused = unused_records;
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
            unused_records = descriptor->next_unused;
        } else {
            descriptor = allocate_lasting(sizeof *descriptor);
            descriptor->next = all_descriptors;
            all_descriptors = descriptor;
        }
        place(number, descriptor);
    }
    descriptor->number = descriptor->home = number;
    return descriptor;
}

bool descriptor_enter(struct descriptor_use *use, int number)
{
    if (!is_in_table(number))
        return false;
    if (!load_relaxed(&process))
        process = system_call(SYS_getpid, 0, 0, 0, 0);
    store_relaxed(&use->number_in_call, GONE);
    spinlock_take(&descriptors_lock);
    use->descriptor = record_for(number);
    use->descriptor->users++;
    list_append(&use->descriptor->uses, &use->link);
    use->node.key = (struct sorted_key){INT32_MAX - this_member()->task->urgency, tickets++};
    spinlock_drop(&descriptors_lock);
    return true;
}

void descriptor_pass_turn(struct descriptor_use *use)
{
    spinlock_take(&descriptors_lock);
    poller_pass_turn(use);
    spinlock_drop(&descriptors_lock);
}

void descriptor_leave(struct descriptor_use *use)
{
    struct descriptor *descriptor = use->descriptor;
    int copy = GONE;
    spinlock_take(&descriptors_lock);
    poller_pass_turn(use);
    list_remove(&descriptor->uses, &use->link);
    if (!--descriptor->users) {
        copy = descriptor->is_copy ? descriptor->number : GONE;
        descriptor->is_copy = false;
        if (find(descriptor->home) != descriptor)
            recycle(descriptor);
    }
    spinlock_drop(&descriptors_lock);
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

int descriptor_begin_call(struct descriptor_use *use, bool may_block)
{
    store_relaxed(&use->blocking_thread, may_block ? (pid_t)system_call(SYS_gettid, 0, 0, 0, 0) : 0);
    // Against move_to_copy: it sees which number we use, or we see the new one.
    for (int number; (number = descriptor_number(use)) != use->number_in_call;)
        use->number_in_call = number;
    return use->number_in_call;
}

void descriptor_end_call(struct descriptor_use *use)
{
    store_release(&use->number_in_call, GONE);
}

// The kernel has looked the number up once the call has ended, or is blocked.
static void await_calls(const struct descriptor *descriptor, int number)
{
    for (struct link *link = descriptor->uses.first; link; link = link->next) {
        const struct descriptor_use *use = CONTAINER_OF(link, struct descriptor_use, link);
        for (unsigned round = 0; use->number_in_call == number; round++) {
            pid_t thread = load_relaxed(&use->blocking_thread);
            if (thread && thread_may_be_blocked(thread))
                break;
            spinlock_back_off(round);
        }
    }
}

// Those who wait then fail with EBADF.
static void give_up(struct descriptor *descriptor)
{
    descriptor->number = GONE;
    poller_ring_for(descriptor);
}

static int copy_outside(int number, unsigned first, unsigned last)
{
    int copy = copy_descriptor(number, LEAST_OWN_NUMBER);
    if (!number_is_in(copy, first, last))
        return copy;
    close_own(copy);
    return last < INT32_MAX ? copy_descriptor(number, (int)last + 1) : GONE;
}

static void move_to_copy(struct descriptor *descriptor, unsigned first, unsigned last)
{
    int number = descriptor->home, copy = copy_outside(number, first, last);
    if (is_in_table(copy)) {
        place(number, NULL);
        place(copy, descriptor);
        descriptor->number = descriptor->home = copy;
        descriptor->is_copy = true;
        poller_rearm(descriptor);
    } else {
        close_own(copy);
        give_up(descriptor);
    }
    await_calls(descriptor, number);
}

static bool is_own_process(void)
{
    return process == system_call(SYS_getpid, 0, 0, 0, 0);
}

static void keep_open(int number, unsigned first, unsigned last)
{
    // A handler closes it to end the call that it has interrupted, whose restart then fails.
    bool is_in_handler = preempt_caller_is_in_handler();
    if (!is_in_handler)
        spinlock_take(&descriptors_lock);
    struct descriptor *descriptor = find(number);
    if (descriptor && is_in_handler)
        give_up(descriptor);
    else if (descriptor && descriptor->users && descriptor->number != GONE)
        move_to_copy(descriptor, first, last);
    if (!is_in_handler)
        spinlock_drop(&descriptors_lock);
}

// A call that has begun to wait in between has lost its file, and counts as one that came after the close.
static void wake_latecomers(int number, unsigned first, unsigned last)
{
    (void)first, (void)last;
    struct descriptor *descriptor = find(number);
    if (descriptor)
        poller_ring_for(descriptor);
}

static void visit_used(unsigned first, unsigned last, void (*visit)(int number, unsigned first, unsigned last))
{
    if (likely(!atomic_load(&process)))
        return;
    for (unsigned number = first; number <= last && is_in_table((int)number);) {
        const struct descriptor *descriptor = find((int)number);
        if (unlikely(descriptor && descriptor->users) && is_own_process())
            visit((int)number, first, last);
        number += pages[number / PER_PAGE] ? 1 : PER_PAGE - number % PER_PAGE;
    }
    if (unlikely(poller_has_number_in(first, last)) && is_own_process())
        poller_forget_numbers(first, last);
}

void descriptors_before_close(unsigned first, unsigned last)
{
    visit_used(first, last, keep_open);
}

void descriptors_after_close(unsigned first, unsigned last)
{
    visit_used(first, last, wake_latecomers);
}

// The waiters' tasks never go on here.
void descriptors_after_fork(void)
{
    for (struct descriptor *descriptor = all_descriptors; descriptor; descriptor = descriptor->next)
        if (descriptor->is_copy)
            close_own(descriptor->number);
    for (size_t page = 0; all_descriptors && page < PAGES; page++)
        store_relaxed(&pages[page], NULL);
    all_descriptors = unused_records = NULL;
    process = 0;
    descriptors_lock = (struct spinlock){0};
    poller_after_fork();
}
