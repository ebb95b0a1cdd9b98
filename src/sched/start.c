// The one file that knows all the folders of the scheduler, and so ties them together.
#include "sched/start.h"

#include "base/fork_gate.h"
#include "base/system.h"
#include "sched/blocking/descriptors.h"
#include "sched/blocking/proxy.h"
#include "sched/blocking/tests.h"
#include "sched/core/ancestry.h"
#include "sched/core/announce.h"
#include "sched/core/hooks.h"
#include "sched/core/interrupt.h"
#include "sched/core/standstill.h"
#include "sched/nested/first_member.h"
#include "sched/nested/helper.h"
#include "sched/nested/lend.h"
#include "sched/nested/places.h"
#include "sched/nested/rescue.h"
#include "sched/parallel.h"
#include "sched/spare/monitor.h"
#include "sched/spare/spare.h"
#include "sched/task/depend.h"
#include "sched/task/lock.h"
#include "sched/task/section.h"
#include "sched/team/kept.h"
#include "sched/team/settings.h"
#include "sched/team/team_pool.h"

#include <pthread.h>

static atomic_bool has_started, watches_forks;
// While the calling thread forks: the parent.
static _Thread_local long forking_process;

static void dismiss_own_threads(void)
{
    helpers_dismiss();
    monitor_dismiss();
}

static void release_worker(struct worker *worker, bool is_last)
{
    team_pool_release(worker);
    if (is_last) // ours must not keep the process alive
        dismiss_own_threads();
}

const struct sched_hooks sched_hooks = {
    .prefetch_dependences = dependences_prefetch,
    .show_successors = dependences_show_successors,
    .release_dependences = dependences_release,
    .free_dependences = dependences_free,
    .sections_want_interrupt = sections_want_interrupt,
    .check_sections = sections_check,
    .resume_sections = sections_resume_now,
    .count_lock_of_spare = spare_count_lock,
    .wants_switch = lend_wants_switch,
    .switch_while_waiting = lend_while_waiting,
    .lend_at_dock = lend_at_dock,
    .run_invited = lend_to_invited,
    .passed_barrier = lend_after_barrier,
    .wake_microthread = microthread_wake,
    .leave_borrowed_thread = microthread_leave_thread,
    .touch_thread = member_touch_thread,
    .act_as_opener = act_as_opener,
    .nested_wants_interrupt = lend_wants_interrupt,
    .nested_at_safe_point = lend_at_safe_point,
    .look_at_microthreads = rescue_look_at,
    .release_worker = release_worker,
};

static void before_fork(void)
{
    if (has_started)
        forking_process = system_call(SYS_getpid, 0, 0, 0, 0);
}

static void after_fork_in_parent(void)
{
    forking_process = 0;
}

static void after_fork(void)
{
    if (!forking_process)
        return;
    forking_process = 0;
    sched_facts.forks++;
    // The parent runs the region's other tasks, and the child must not repeat them while it sleeps or blocks.
    for (struct member *member = this_member(); member && member != member->worker->initial; member = member->outer) {
        member->is_forked = true;
        member->context->lock_owner = NULL;
        member->context->owned_locks = 0;
    }
    pool_after_fork();
    contexts_after_fork();
    locks_after_fork();
    ancestry_after_fork();
    team_pool_after_fork();
    workers_after_fork();
    helpers_after_fork();
    proxies_after_fork();
    descriptors_after_fork();
    tests_after_fork();
    monitor_after_fork();
    preempt_after_fork();
    trace_after_fork();
    tool_after_fork();
}

void sched_catch_up_with_fork(void)
{
    if (unlikely(forking_process) && forking_process != system_call(SYS_getpid, 0, 0, 0, 0))
        after_fork();
}

// The first OpenMP call would be too late: a fork that has begun ignores new handlers, and before glibc 2.36 whoever
// adds one waits for that fork. Only a call from another library's constructor comes sooner.
__attribute__((constructor)) static void watch_forks(void)
{
    if (!atomic_exchange(&watches_forks, true))
        pthread_atfork(before_fork, after_fork_in_parent, after_fork);
    fork_gate_watch_forks(); // the last handler to be added is the first to prepare
}

static void *exchange_member(void *member)
{
    struct member *previous = this_member();
    THREAD_LOCAL_WRITE(running_member, member);
    return previous;
}

void sched_start_tool(ompt_start_function *linked)
{
    tool_start(linked, &(struct tool_hooks){.exchange_member = exchange_member, .close_teams = kept_close});
}

void sched_start(void (*refresh_objects)(void))
{
    sched_facts.refresh_objects = refresh_objects;
    sched_facts.processors = (unsigned)LIBGOMP(omp_get_num_procs)();
    settings_start();
    places_start();
    regions_start();
    workers_start();
    spin_start();
    preempt_start(&(struct preempt_hooks){.is_wanted = interrupt_is_wanted,
                                          .at_safe_point = interrupt_at_safe_point,
                                          .in_bare_code = standstill_serve_interrupt,
                                          .tolerates_tls = interrupt_tolerates_tls,
                                          .outranked_body = outranked_body,
                                          .pass_on = pass_request_on_from_hook,
                                          .start_keeper = monitor_start,
                                          .holds_ended = claim_release_running});
    watch_forks();
    has_started = true;
}

void sched_pause(void)
{
    contexts_release(this_worker());
    contexts_unmap_free();
    dismiss_own_threads();
}
