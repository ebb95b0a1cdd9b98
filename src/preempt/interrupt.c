// The life of an interrupt: request, signal, refusals and retries, and at last the scheduler's hook.
//
// The handler runs on the task's stack, so the signal frame is the saved context, with all vector state. It runs with
// the signal blocked, which it lifts just for the hook: were it never blocked, ticks that come faster than they are
// delivered (under a debugger or an emulator) would pile up frames without end.
#include "base/fork_gate.h"
#include "base/message.h"
#include "base/spinlock.h"
#include "base/system.h"
#include "base/timing.h"
#include "ctx/fiber.h"
#include "preempt/alarm.h"
#include "preempt/code.h"
#include "preempt/cut.h"
#include "preempt/object_map.h"
#include "preempt/overflow.h"
#include "preempt/return_hook.h"
#include "preempt/safe_point.h"
#include "preempt/signals.h"
#include "preempt/source_signal.h"
#include "preempt/sources.h"

#include <errno.h>

enum { MOST_IDLE_TICKS = 8, REFUSALS_BEFORE_EXPLAINING = 20 };

THREAD_LOCAL int32_t preempt_holds;

static struct preempt_hooks hooks;
static atomic_bool is_armed;
static struct spinlock arming;

// Each retry comes later than the last: code that stays out of reach should not also run slowly.
static void plan_retry(struct target *self, const ucontext_t *context)
{
    uintptr_t *way_out = safe_point_way_out(context);
    bool is_hooked = way_out && return_hook_place(way_out, signal_for_kicks());
    uint64_t first = is_hooked ? FIRST_RETRY_BEHIND_HOOK : FIRST_RETRY;
    uint64_t delay = self->retry_delay + self->retry_delay / 4;
    self->retry_delay =
        earlier_of(delay > first ? delay : first, is_hooked ? LONGEST_RETRY_BEHIND_HOOK : LONGEST_RETRY);
    self->retry_due = clock_now() + self->retry_delay;
}

// A safe point may never come, so this is said from the handler. Time alone also passes while the thread has no
// processor.
static void explain_unknown_frame(struct target *self, const ucontext_t *context)
{
    static atomic_bool has_explained;
    const void *body = options.quiet || load_relaxed(&has_explained) ? NULL : hooks.outranked_body();
    self->unknown_frames = body ? self->unknown_frames + 1 : 0;
    if (self->unknown_frames == 1)
        self->unknown_since = clock_now();
    if (self->unknown_frames < REFUSALS_BEFORE_EXPLAINING ||
        clock_now() - self->unknown_since < UNKNOWN_FRAME_ADVICE_DELAY)
        return;
    // Finding the name takes locks of libc.
    if (!object_is_programs(code_at(context->uc_mcontext.gregs[REG_RIP]).kind) || !fork_gate_enter())
        return;
    char name[256];
    if (!atomic_exchange(&has_explained, true))
        say("an urgent task waits for %s, which is not preempted because it runs code without unwind tables, or a "
            "coroutine; unless that is assembly, build it with -fasynchronous-unwind-tables",
            symbol_name(body, name, sizeof name));
    fork_gate_leave();
}

// Whether the signal finds anything to do.
static bool collect_causes(struct target *self)
{
    bool is_due = self->retry_delay;
    if (atomic_exchange(&self->is_requested, false)) {
        self->retry_delay = 0;
        is_due = true;
    }
    if (self->alarm_due != NEVER && self->alarm_due <= clock_now()) {
        self->alarm_due = NEVER;
        is_due = true;
    }
    // Even past its time the timer may still be set, since the kernel counted from a later moment than we did. A time
    // that is never wanted has it set again or cancelled.
    if (self->timer_due != NEVER)
        self->timer_due = 0;
    return is_due;
}

// A timer would wake a thread that has gone back to libgomp or to serial code for nothing.
static bool has_use_for_ticks(struct target *self)
{
    const struct fiber *fiber = fiber_running();
    bool is_busy = self->retry_delay || self->alarm_due != NEVER || (fiber && fiber->top);
    self->idle_ticks = is_busy ? 0 : self->idle_ticks + 1;
    return !self->source->disturbs_system_calls || self->idle_ticks < MOST_IDLE_TICKS;
}

static void keep_ticking(struct target *self, bool on)
{
    if (!sources_tick() || self->lacks_timer)
        return;
    // Pairs with preempt_request, which sets its flag and then reads this one.
    self->is_ticking = on;
    if (self->is_requested)
        self->is_ticking = true;
}

// Never inlined: errno's address is another after a move to another thread.
NEVER_INLINE static int exchange_errno(int value)
{
    int old = errno;
    errno = value;
    return old;
}

// The return from the handler installs the frame's mask and alternate stack, which must be those of the thread as it is
// by then, not as it was: it may even be another thread.
static void call_hook_from_handler(ucontext_t *context, bool in_tls_code)
{
    int saved_errno = exchange_errno(0);
    uintptr_t first_thread = thread_pointer();
    registers_load_from_frame(context);
    signals_change_mask(SIG_UNBLOCK, signal_bit(options.signal));
    sources_mend(hooks.start_keeper);
    hooks.at_safe_point(in_tls_code);
    context->uc_sigmask.__val[0] = signals_change_mask(SIG_BLOCK, signal_bit(options.signal));
    system_call(SYS_sigaltstack, 0, (long)&context->uc_stack, 0, 0);
    registers_fit_frame(context, first_thread, &this_target()->frame_image);
    exchange_errno(saved_errno);
}

// The library may be in the middle of anything under a handler of the program's.
static void call_hook_in_bare_code(const struct target *self, ucontext_t *context)
{
    struct code code = code_at(context->uc_mcontext.gregs[REG_RIP]);
    if (code.base != FRAME_UNKNOWN || !object_is_programs(code.kind) || code.is_allocator)
        return;
    int saved_errno = exchange_errno(0);
    if (!signals_handler_may_run(context, load_relaxed(&self->mask))) {
        registers_load_from_frame(context);
        hooks.in_bare_code();
    }
    exchange_errno(saved_errno);
}

static bool will_do_for_hook(enum refusal refusal)
{
    return refusal == NO_REFUSAL || (refusal == REFUSAL_TLS && hooks.tolerates_tls());
}

static void count_refusal(const struct target *self, const ucontext_t *context, enum refusal refusal)
{
    struct culprit culprit = refusal == REFUSAL_RUNTIME
                                 ? (struct culprit){.code = trace_running_function(self->recorder)}
                                 : safe_point_culprit(context, refusal);
    trace_cause(self->recorder, EFFECT_REFUSAL, cause_of_refusal(refusal, culprit));
}

static void serve(struct target *self, ucontext_t *context)
{
    sources_join(self);
    bool is_due = collect_causes(self);

    bool is_wanted = is_due && hooks.is_wanted();
    enum refusal refusal = is_wanted ? safe_point_refusal(context) : NO_REFUSAL;
    bool is_safe = will_do_for_hook(refusal);
    if (is_safe) {
        self->retry_delay = self->unknown_frames = 0;
        self->retry_due = NEVER;
        return_hook_cancel();
    } else {
        if (unlikely(tracing))
            count_refusal(self, context, refusal);
        if (refusal == REFUSAL_UNKNOWN_FRAME) {
            if (object_map_may_lag())
                alarms_ask_for_refresh();
            explain_unknown_frame(self, context);
        }
        if (self->retry_delay)
            hooks.pass_on();

        plan_retry(self, context);
    }
    keep_ticking(self, has_use_for_ticks(self) || is_due);
    target_set_timers(self);
    if (is_wanted && is_safe)
        call_hook_from_handler(context, refusal == REFUSAL_TLS);
    else if (refusal == REFUSAL_UNKNOWN_FRAME && self->retry_delay > FIRST_RETRY) // a brief call would have ended
        call_hook_in_bare_code(self, context);
}

// The program's handler may never return, and one of our signals may have been merged with this one. So our own work
// is left to another signal, which waits until the program's handler has ended.
static void forward(struct target *self, siginfo_t *info, ucontext_t *context)
{
    if (self && self->is_shut)
        self->has_missed = true;
    else if (self && (self->is_requested || self->retry_delay || self->alarm_due != NEVER))
        signal_source.kick(&self->thread);
    signals_forward(options.signal, info, context);
}

static void on_signal(int number, siginfo_t *info, void *context)
{
    struct target *self = this_target();
    if (!signal_is_marked(info) && !sources_may_have_sent(self, info)) {
        forward(self, info, context);
        return;
    }
    if (!self) {
        cut_if_allowed(context);
        return;
    }
    store_relaxed(&self->is_deaf, false); // a handler's end lifts the block that was set inside it
    store_relaxed(&self->expects_signal, false);
    self->own_signals++;
    if (atomic_exchange(&self->has_program_signal, false)) {
        siginfo_t sent = {.si_signo = number, .si_code = SI_TKILL};
        sent.si_pid = signal_for_kicks()->si_pid;
        sent.si_uid = (uid_t)system_call(SYS_getuid, 0, 0, 0, 0);
        forward(self, &sent, context);
    } else if (self->is_shut) {
        self->has_missed = true;
    } else {
        if (unlikely(tracing))
            trace_count(self->recorder, COUNTER_INTERRUPTS);
        serve(self, context);
    }
}

void preempt_start(const struct preempt_hooks *given)
{
    hooks = *given;
    code_start();
    if (options.preempt == PREEMPT_OFF)
        trace_set_source("off");
    else
        signals_choose();
    // Where our wrappers are bypassed, the program would find the handler, and take it for somebody's.
    if (trace_has_outputs() && !objects_bypass_wrappers())
        signals_cover_endings();
}

// From glibc 2.32 on. While it is set, C++ counts references without atomic instructions, which an interrupt can split.
EXPORTED extern char __libc_single_threaded __attribute__((weak));

bool preempt_arm(void)
{
    if (options.preempt == PREEMPT_OFF)
        return false;
    if (likely(load_acquire(&is_armed)))
        return true;
    spinlock_take(&arming);
    if (!is_armed) {
        if (&__libc_single_threaded && __libc_single_threaded)
            __libc_single_threaded = false;
        sources_open();
        signals_take(options.signal, on_signal, SA_RESTART);
        is_armed = true;
    }
    spinlock_drop(&arming);
    return true;
}

const char *preempt_source_name(void)
{
    return preempt_arm() ? sources_name() : "off";
}

void preempt_after_fork(void)
{
    is_armed = false;
    spinlock_drop(&arming);
    return_hook_cancel();
    signals_after_fork();
    sources_after_fork();
    alarms_set_kept(false);
    targets_after_fork();
}

// Returns the calling thread's target, shut and with a source; null if preemption is off.
static struct target *shut_own_target(void)
{
    struct target *self = this_target();
    if (!self || !preempt_arm())
        return NULL;
    target_shut(self);
    sources_join(self);
    return self;
}

struct target *preempt_attach(struct recorder *recorder)
{
    struct target *self = target_claim(recorder);
    signals_inherit_mask();
    preempt_mask_changed();
    // A thread can only attach itself to the module. One that has not is reached by a plain signal, once.
    if ((is_armed || options.preempt == PREEMPT_KMOD || options.preempt == PREEMPT_IBS) && shut_own_target())
        target_open(self);
    return self;
}

void preempt_detach(struct target *target)
{
    target_release(target);
    overflow_forget_thread();
}

void preempt_watch_stacks(void)
{
    overflow_watch_thread();
}

void preempt_mask_changed(void)
{
    this_target()->is_deaf = signals_review_mask();
    store_relaxed(&this_target()->mask, signals_change_mask(SIG_BLOCK, 0));
}

// A request that is pending has been sent, or will be.
static bool request(struct target *target)
{
    if (atomic_exchange(&target->is_requested, true) || target->is_ticking)
        return load_relaxed(&target->resend_at) == NEVER;
    if (target_try_kick(target))
        return true;
    alarm_set_by(target, clock_now() + FIRST_RETRY);
    return false;
}

void preempt_request_from_hook(struct target *target)
{
    request(target);
}

bool preempt_request(struct target *target)
{
    if (!preempt_arm())
        return true;
    if (unlikely(load_relaxed(&target->is_deaf)) && !options.quiet)
        SAY_ONCE("the program blocks signal %d in a thread of a team, whose tasks are therefore not preempted; "
                 "choose another with ULMT_SIGNAL",
                 options.signal);
    bool is_on_its_way = request(target) && !preempt_is_blocking(target);
    code_refresh_now_and_then(); // the target may be in an object that it has just loaded
    sources_mend(hooks.start_keeper);
    return is_on_its_way;
}

void preempt_alarm(uint64_t deadline)
{
    struct target *self = shut_own_target();
    if (!self)
        return;
    self->alarm_due = earlier_of(self->alarm_due, deadline);

    keep_ticking(self, true);
    target_open(self);
    sources_mend(hooks.start_keeper);
}

void preempt_take_deferred(void)
{
    THREAD_LOCAL_WRITE(preempt_holds, preempt_holds_now() & HOLD_ANY);
    struct target *self = this_target();
    if (self)
        hooks.holds_ended();
    if (!self || options.preempt == PREEMPT_OFF || !hooks.is_wanted())
        return;
    enum refusal refusal = preempt_caller_refusal();
    if (will_do_for_hook(refusal)) {
        int saved_errno = exchange_errno(0);
        hooks.at_safe_point(refusal == REFUSAL_TLS);
        exchange_errno(saved_errno);
    } else if (preempt_arm()) { // the handler knows how to wait for the way out
        self->is_requested = true;
        signal_source.kick(&self->thread);
    }
}

bool preempt_carry_signal(pthread_t thread, int number)
{
    if (!is_armed || number != options.signal || number >= SIGRTMIN || !signals_program_handles(number))
        return false;
    struct target *target = first_target();
    while (target && !pthread_equal(target->owner, thread))
        target = target->next;
    if (target) {
        target->has_program_signal = true;
        signal_source.kick(&target->thread);
    }
    return target;
}
