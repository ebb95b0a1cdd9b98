// The calls of ulmt.h: they check their arguments, and do nothing if libulmt has stood down.
#pragma GCC visibility push(default)
#include <ulmt.h>
#pragma GCC visibility pop

#include "base/clock.h"
#include "interpose/libc/real.h"
#include "loader/runtime.h"
#include "preempt/preempt.h"
#include "sched/blocking/tests.h"
#include "sched/core/announce.h"
#include "sched/core/binding.h"
#include "sched/core/run.h"
#include "sched/task/section.h"
#include "sched/task/spawn.h"

#include <string.h>

enum { HOLD_SECTIONS = HOLD_ANY & ~HOLD_LOCKS };

int ulmt_is_active(void)
{
    return current_member() != NULL;
}

int ulmt_interrupt_source(void)
{
    static const char *const names[] = {[ULMT_SOURCE_SIGNAL] = "signal",
                                        [ULMT_SOURCE_KMOD] = "kmod",
                                        [ULMT_SOURCE_IBS] = "ibs",
                                        [ULMT_SOURCE_TIMER] = "timer"};
    const char *name = current_member() ? preempt_source_name() : "off";
    for (int source = ULMT_SOURCE_SIGNAL; source <= ULMT_SOURCE_TIMER; source++)
        if (strncmp(name, names[source], strlen(names[source])) == 0)
            return source;
    return ULMT_SOURCE_NONE;
}

int ulmt_preempt_disable(void)
{
    if (unlikely(!current_member()))
        return ULMT_OK;
    if (unlikely((preempt_holds_now() & HOLD_SECTIONS) == HOLD_SECTIONS))
        return ULMT_ERROR_STATE;
    own_thread_before(TOUCH_LASTING);
    claim_for_lock(this_member());
    preempt_hold(HOLD_SECTION);
    claim_release_running();
    return ULMT_OK;
}

int ulmt_preempt_enable(void)
{
    if (unlikely(!(preempt_holds_now() & HOLD_SECTIONS)))
        return current_member() ? ULMT_ERROR_STATE : ULMT_OK;
    preempt_release(HOLD_SECTION);
    return ULMT_OK;
}

int ulmt_trust_task(void)
{
    struct member *member = current_member();
    return !member || trust_running_task(member) ? ULMT_OK : ULMT_ERROR_STATE;
}

int ulmt_gang_begin(void)
{
    struct member *member = current_member();
    if (member)
        member->context->gang_requests++;
    return ULMT_OK;
}

int ulmt_gang_end(void)
{
    struct member *member = current_member();
    if (member && !member->context->gang_requests)
        return ULMT_ERROR_STATE;
    if (member)
        member->context->gang_requests--;
    return ULMT_OK;
}

int ulmt_get_priority(void)
{
    struct member *member = current_member();
    return member ? member->task->priority : 0;
}

int ulmt_set_priority(int priority)
{
    if (priority < 0)
        return ULMT_ERROR_ARGUMENT;
    struct member *member = current_member();
    if (!member)
        return ULMT_OK;
    if (task_flags(member->task) & TASK_IMPLICIT)
        return ULMT_ERROR_STATE;
    set_running_priority(member, priority < libgomp.max_task_priority ? priority : libgomp.max_task_priority);
    if (member->task->priority && !member->team->is_initial)
        ask_for_more(member);
    publish_running(member);
    recheck_rank(member);
    return ULMT_OK;
}

int ulmt_suspend_until(int (*test)(void *), void *argument)
{
    if (!test)
        return ULMT_ERROR_ARGUMENT;
    if (!task_may_give_way())
        return ULMT_MUST_BLOCK;
    int saved_errno = libc_errno();
    bool has_passed = task_wait_for_test(test, argument);
    libc_fail(saved_errno);
    return has_passed ? ULMT_OK : ULMT_MUST_BLOCK;
}

int ulmt_run_interruptible(void (*function)(void *), int (*check)(void *), void *argument, unsigned period_us)
{
    static const int statuses[] = {
        [SECTION_RETURNED] = ULMT_OK, [SECTION_ABANDONED] = ULMT_ABANDONED, [SECTION_REFUSED] = ULMT_ERROR_STATE};
    if (!function || !check)
        return ULMT_ERROR_ARGUMENT;
    struct member *member = current_member();
    if (member)
        return statuses[section_run(member,
                                    &(struct section_work){function, check, argument, period_us * MICROSECOND})];
    function(argument);
    return ULMT_OK;
}

ulmt_handle_t ulmt_current_handle(void)
{
    struct member *member = this_member();
    return member ? section_handle(member) : 0;
}

int ulmt_request_check(ulmt_handle_t handle)
{
    section_request(handle);
    return ULMT_OK;
}
