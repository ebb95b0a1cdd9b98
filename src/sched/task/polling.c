#include "sched/task/polling.h"

#include "base/system.h"
#include "preempt/activity.h"
#include "sched/core/aside.h"
#include "sched/core/awaited.h"
#include "sched/core/dispatch.h"
#include "sched/core/on_spare.h"
#include "sched/core/pinned.h"
#include "sched/core/wait.h"
#include "sched/core/watch.h"
#include "sched/core/worker.h"

// A tied task that polls for one that cannot start would do so for ever, and in silence. Called now and then.
static void advise_tied_poller(struct member *member)
{
    static atomic_bool has_advised;
    struct poller *poller = &member->poller;
    struct task *task = member->task;
    if (options.quiet || load_relaxed(&has_advised) || (task_flags(task) & (TASK_IMPLICIT | TASK_BOUND)))
        return;
    pid_t thread = preempt_thread_id(member->worker->target);
    uint64_t now = clock_now(), polls = load_relaxed(&member->polls);
    bool is_same_run = poller->task == task && poller->completions == load_relaxed(&member->completions);
    if (!tasks_in_sight(member)) {
        poller->task = NULL;
    } else if (!is_same_run || now - poller->since >= POLLING_ADVICE_DELAY) {
        uint64_t time = thread_processor_time(thread);
        char name[256];
        if (is_same_run &&
            time - poller->processor_time <= (polls - poller->polls) * POLL_COST + POLLING_ADVICE_SLACK &&
            aside_refusal(member, AT_SAFE_POINT, NULL) == NO_REFUSAL && !atomic_exchange(&has_advised, true))
            say("%s has only slept or yielded for a second while other tasks stand ready; a tied task keeps its "
                "thread, so if it waits for them, mark it untied or set ULMT_TIED=relaxed",
                symbol_name((const void *)task->body, name, sizeof name));
        *poller = (struct poller){task, now, time, polls, load_relaxed(&member->completions)};
    }
}

// What the task polls for may be the work of a thread that has no processor.
static void offer_processor(struct member *member)
{
    if (!(workers_are_crowded() || member_is_spare(member)) || clock_now() < member->worker->next_offer)
        return;
    system_call(SYS_sched_yield, 0, 0, 0, 0);
    member->worker->next_offer = clock_now() + YIELD_PERIOD;
}

// No spare can run a bound task, so a descendant that started now and waited for it would do so for ever. It takes that
// risk only if it seems to be waiting for one itself.
static bool keeps_thread(struct member *member, bool is_polling)
{
    return (task_flags(member->task) & TASK_BOUND) &&
           (!task_has_descendants(member->task) || (!is_polling && options.tied != TIED_RELAXED));
}

void task_yield(struct member *member)
{
    struct context *context = member->context;
    bool is_polling = keeps_polling(member);
    if (is_polling)
        offer_processor(member);
    if (is_polling && !task_gives_way(member->task))
        advise_tied_poller(member);
    if (unlikely(member_is_spare(member))) {
        if (on_spare_should_leave(member))
            on_spare_leave(member, READY_BEHIND_COLD);
        return;
    }
    if (!load_relaxed(&member->team->has_asked) || !work_in_sight(member) || keeps_thread(member, is_polling))
        return;
    int urgency = context_urgency(member->team, context, member->task);
    suspension_begin(member, SCOPE_YIELD, AT_CALL);
    struct step step = is_polling ? pick_neglected_step(member) : (struct step){0};
    if (!is_step(step))
        step = pick_step(member, urgency, SEARCH_QUICK);
    if (!is_step(step)) {
        suspension_end(member);
        return;
    }
    int64_t queued = queue_plain_count(&member->queue) + (int64_t)member->queue.levels.count;
    context->turn = member->cold_starts + (uint64_t)queued + 1;
    suspension_switch_ready(member, step, READY_BEHIND_COLD, STOP_YIELD);
}

void task_yield_to_neglected(struct member *member)
{
    if (member_is_spare(member))
        return;
    suspension_begin(member, SCOPE_SLEEP, AT_SAFE_POINT);
    struct step step = pick_neglected_step(member);
    if (is_step(step))
        suspension_switch_ready(member, step, READY_LAST, STOP_YIELD);
    else
        suspension_end(member);
}

static bool is_interrupted(struct wait *wait)
{
    (void)wait;
    return atomic_load(&this_member()->context->is_interrupted);
}

enum sleep_outcome task_sleep_until(uint64_t deadline)
{
    struct member *member = this_member();
    if (!member || !member->task || member->is_forked)
        return SLEEP_MUST_BLOCK;
    struct context *context = member->context;
    bool is_polling = keeps_polling(member);
    if (!task_gives_way(member->task) || !load_relaxed(&member->team->has_asked) ||
        aside_refusal(member, AT_CALL, NULL) != NO_REFUSAL) {
        if (!task_gives_way(member->task) && !preempt_caller_is_in_handler())
            advise_tied_poller(member);
        return SLEEP_MUST_BLOCK;
    }
    if (context->expects_jump || preempt_is_in_unannounced_child())
        return SLEEP_MUST_BLOCK;
    if (is_polling)
        task_yield_to_neglected(member);
    store_relaxed(&context->is_interrupted, false);
    wait_until(&(struct wait){is_interrupted, .deadline = deadline, .scope = SCOPE_SLEEP, .cause = STOP_SLEEP});
    return load_relaxed(&context->is_interrupted) ? SLEEP_WAS_INTERRUPTED : SLEEP_IS_OVER;
}
