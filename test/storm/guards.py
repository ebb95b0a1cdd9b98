"""The guards of preemption, scheduling and kept teams: how to remove each, and the test that must then fail.

Run alone, it checks that each is still where this table says.
"""

from __future__ import annotations

import re
import sys
from pathlib import Path
from typing import NamedTuple


class Guard(NamedTuple):
    name: str
    file: str  # under src/
    pattern: str  # a regular expression; every match is replaced
    replacement: str
    test: str  # a whole name, or what stands between "storm." and ".t2"
    hangs: bool = False  # the test then never ends

    @property
    def test_name(self) -> str:
        return self.test if re.search(r"\.t\d+$", self.test) else f"storm.{self.test}.t2"


BINDING, POSIX = "sched/core/binding.c", "sched/task/posix_lock.c"
CODE, RULES, WALK = "preempt/code.c", "preempt/object_rules.c", "preempt/safe_point.c"
HANDLER, SIGNALS, TARGET = "preempt/interrupt.c", "preempt/signals.c", "preempt/target.c"
SOURCE, STANDSTILL = "preempt/source_signal.c", "sched/core/standstill.c"
THREAD = "interpose/libc/thread.c"
SEMAPHORES, FILE_LOCKS = "interpose/libc/semaphores.c", "interpose/libc/file_locks.c"
ASIDE, CLAIM, IDLE = "sched/core/aside.c", "sched/core/claim.c", "sched/core/idle.c"
MONITOR, STALL, SPAWN = "sched/spare/monitor.c", "sched/spare/stall.c", "sched/task/spawn.c"
THROTTLE, STATICS = "sched/task/throttle.c", "interpose/libc/statics.c"
KEPT, LOADER = "sched/team/kept.c", "interpose/libc/loader.c"
DOCK, TRAITS = "sched/team/dock.c", "sched/team/traits.c"
FIRST, LEND = "sched/nested/first_member.c", "sched/nested/lend.c"
MICRO, RESCUE = "sched/nested/microthread.c", "sched/nested/rescue.c"
LOCK, LIBC_LOCKS = "sched/task/lock.c", "interpose/libc/locks.c"
TRANSFER, CLOSING = "interpose/libc/transfer.c", "interpose/libc/closing.c"
TOUCH = r"own_thread_before\(\w+\)"
BIND = r"bind_running_task\w*\(REFUSAL_{}\b[^;]*\)"
HOLD = r"preempt_hold\(HOLD_LOCK\)"
NOTHING = "(void)0"

GUARDS = [
    Guard("low-water mark", TRANSFER, r"SO_RCVLOWAT\) > 1", "SO_RCVLOWAT) > 99", "blocking.low_water_mark.t1"),
    Guard("peeking at all", TRANSFER, r"flags & MSG_PEEK", "flags & 0", "blocking.peeking_at_all.t1"),
    Guard(
        "pending error",
        TRANSFER,
        r"if \(must_leave_error\(",
        "if (0 && must_leave_error(",
        "blocking.part_then_error.t1",
    ),
    Guard("local sender", TRANSFER, r"is_local && ", "is_local && 0 && ", "blocking.stop_reading.t1", hangs=True),
    Guard(
        "copy on close",
        CLOSING,
        r"descriptors_before_close\(first, last\)",
        NOTHING,
        "blocking.replace_then_hello.t1",
        hangs=True,
    ),
    Guard("restarts", IDLE, "deadline != NEVER", "false", "blocking.with_restart.t2"),
    Guard("active policy", IDLE, r"ready_has_sleepers\(member\)", "false", "blocking.active_policy.t2", hangs=True),
    Guard(
        "jumps", "interpose/libc/signals.c", "expects_jump = true", "expects_jump = false", "blocking.handler_jumps.t2"
    ),
    Guard(
        "broken pipe",
        "sched/blocking/broken_pipe.c",
        "sigpipe = true",
        "sigpipe = false",
        "blocking.blocked_broken_pipe.t2",
    ),
    Guard("thread number", "interpose/omp/identity.c", r"note_number_query\(.*\)", NOTHING, "bound.thread_number"),
    Guard("thread queries", BINDING, BIND.format("THREAD_QUERY"), NOTHING, "bound.queries"),
    Guard("dynamic TLS", THREAD, BIND.format("TLS"), NOTHING, "tls_global-dynamic.used"),
    Guard("random numbers", BINDING, "== OBJECT_FORTRAN", "== OBJECT_OWN", "fortran.random"),
    Guard("errno's address", THREAD, r"fiber_note_errno\(address\)", NOTHING, "migration.errno"),
    Guard("TLS segment", "preempt/object_map.c", r"segment\(info, PT_TLS\)", "false", "tls.used"),
    Guard("TLS relocation", RULES, "type == R_X86_64_TPOFF64", "false", "cxx_tls.call_once"),
    Guard("TLS of a library", CODE, r"object_with_tls\(TLS_UNSEEN\) \?", "false ?", "tls_initial-exec.used"),
    Guard("link order", CODE, r"objects_bypass_wrappers\(\)", "false", "linked_late.plain"),
    Guard("strict", "sched/core/pinned.c", "options.tied == TIED_STRICT", "false", "bound.strict"),
    Guard("libc's locks", POSIX, HOLD, NOTHING, "bound.every_lock"),
    Guard("Fortran I/O", LIBC_LOCKS, HOLD, NOTHING, "fortran.statement", hangs=True),
    Guard("static variables", "interpose/libc/guards.c", HOLD, NOTHING, "cxx.static"),
    Guard("library frames", WALK, r"object_is_systems\(code.kind\)", "false", "bound.callbacks"),
    Guard("unknown frames", WALK, "return REFUSAL_UNKNOWN_FRAME", "break", "bound.unknown_frame"),
    Guard("hold in bare code", STANDSTILL, r"aside_refusal\(.*\) ==", "NO_REFUSAL ==", "bare_code.with_lock"),
    Guard("loader's callback", STANDSTILL, "member->context->has_called_loader", "false", "bare_code.in_loader"),
    Guard("handler's mask", SIGNALS, r"& ~usual_mask", "& 0", "bare_code.in_handler"),
    Guard("handler's flags", SIGNALS, r"\(action.sa_flags & SA_NODEFER\)\)", "false)", "bare_code.in_handler"),
    Guard(
        "standstill's end", STANDSTILL, r"clock_now\(\) \+ LONGEST_STANDSTILL", "NEVER", "bare_code.hidden_lock", True
    ),
    Guard("errno", HANDLER, r"exchange_errno\(saved_errno\)", NOTHING, "anywhere.modes"),
    Guard("exceptions", "ctx/fiber.c", r"if \(thread_exceptions\)", "if (false)", "cxx.in_flight"),
    Guard("signal mask", HANDLER, r"context->uc_sigmask.__val\[0\] =", "", "migration.moves"),
    Guard("alternate stack", HANDLER, r"system_call\(SYS_sigaltstack.*;", "", "migration.moves"),
    Guard("return hook", HANDLER, r"safe_point_way_out\(context\)", "NULL", "anywhere.on_return"),
    Guard("hook's frame", "ctx/return_hook.S", r"\.cfi_escape 0x16, 16.*", ".cfi_undefined %rip", "cxx.hooked_throw"),
    Guard("handshake", TARGET, r"\) & GATE_BLOCKING", ") & 0", "blocking.large_writes"),
    Guard("quiet ticks", TARGET, "= self->is_blocking &&", "= false &&", "blocking.timer"),
    Guard("overflow", HANDLER, r"overflow_watch_thread\(\)", NOTHING, "signals.overflow"),
    Guard("inherited mask", HANDLER, r"signals_inherit_mask\(\)", NOTHING, "signals.all_blocked"),
    Guard("own handler", "interpose/libc/signals.c", r"return signals_ex.*\?", "return 0 ?", "signals.late_handler"),
    Guard("blanket mask", SIGNALS, r"!is_blanket\(mask\)", "true", "signals.all_blocked", hangs=True),
    Guard("unlock", HANDLER, r"!hooks.is_wanted\(\)", "true", "bound.every_lock", hangs=True),
    Guard("retries", HANDLER, r"self->retry_due = clock_now.*;", "", "bound.unknown_frame", hangs=True),
    Guard("no timers", "preempt/sources.c", r"timer_error = error;", "", "faults.no_timers_for_tick.t2", hangs=True),
    # Nothing unasked.
    Guard("plain", SPAWN, r"task->priority \|\| task_gives_way\(task\)", "true", "same.nothing_extra.observed.t2"),
    Guard("tied", ASIDE, r"task->urgency <= rule->urgency", "false", "same.pool_at_taskwait.priorities.t2"),
    Guard("one at a lock", ASIDE, "aside->at_locks == 1", "true", "same.pool_behind_critical.untied.t2"),
    Guard("backlog", SPAWN, r"throttle_has_backlog\(.*?\)", "false", "same.follow_ups_keep_pace.priorities.t1"),
    Guard("creator's bound", SPAWN, r"throttle_has_room\(member, task\)", "true", "same.records_of_creator.plain.t2"),
    Guard("doubling", STALL, "== LOOKS_UNTIL_STALLED", "== ~0u", "same.bound_doubles_for_queued.t1", hangs=True),
    Guard("no doubling", STALL, "&& !computes", "", "same.chain_behind_slow_task.t2"),
    Guard("stalled creator", THROTTLE, ">= CREATOR_STALL", "== 1", "same.chain_behind_waiting_task.plain.t2", True),
    Guard("catching up", THROTTLE, r"task_run_queued_children.*;", ";", "same.pipeline_frees_as_it_goes.plain.t1"),
    Guard("small stack", SIGNALS, "bool leaves = ", "bool leaves = 0 && ", "same.own_alternate_stack.untied.t2"),
    Guard("host check", MONITOR, r"\|\| must_stay_plain\(\)", "", "same.collector.untied.t4"),
    Guard("stack limit", MONITOR, r"workers_follow_stack_limit\(\)", NOTHING, "same.raised_stack_limit.untied.t1"),
    # What is set aside owns nothing.
    Guard("errno's move", "ctx/fiber.c", r"move_errno\(to, .*;", ";", "same.errno_after_move.untied.t1"),
    Guard("flags", "sched/core/dispatch.c", r"atomic_fetch_or\(.*flags\)", NOTHING, "same.floating_point.untied.t1"),
    Guard("dlerror", "sched/core/context.c", r"\w+_along\(from\)", NOTHING, "same.message_of_dlerror.untied.t1"),
    Guard("thread's clock", THREAD, "clock == CLOCK_THREAD_CPUTIME_ID", "false", "same.clock_of_thread.untied.t1"),
    Guard("pools of C++", BINDING, "kind == OBJECT_CXX", "false", "same.pool_of_libstdcxx.untied.t1"),
    Guard("libc's statics", BINDING, "team_size == 1", "team_size == 0", "same.result_of_gmtime.untied.t1"),
    Guard("error texts", STATICS, r"IS_WATCHED\(\) \? this_member\(\) :", "", "same.texts_of_numbers.untied.t1"),
    Guard("semaphores", SEMAPHORES, r"taken_add\(.*;", ";", "same.holds_semaphore.untied.t1"),
    Guard("System V", SEMAPHORES, r"\btaken_add\b", "taken_remove", "same.holds_sysv_semaphore.untied.t1"),
    Guard("file locks", FILE_LOCKS, r"\? taken_add", "? taken_remove", "same.holds_flock.untied.t1"),
    Guard("allocator", "preempt/object_map.c", "is_allocator = ", "is_allocator = 0 && ", "same.own_malloc.untied.t1"),
    Guard("trust", CODE, r"(objects_bypass_wrappers\(\))", r"\1 && !code.is_trusted", "same.trust_and_link_order.t1"),
    # Nothing waits for ever behind another.
    Guard("spares", MONITOR, r"spare_send\(.*;", ";", "same.waits_in_getc.priorities.t1", hangs=True),
    Guard("recall", IDLE, r"recall_from_spares\(member\)", NOTHING, "same.spare_and_back.t1", hangs=True),
    Guard("one number", CLAIM, "is_free = !standing.user &&", "is_free =", "same.number_in_critical.priorities.t1"),
    Guard("question's claim", "sched/core/binding.c", r"member = claim\(.*;", "", "same.locks_move_with_task.t1"),
    Guard("lock's claim", CLAIM, r"NULL\)\) \|\| .*;", "0)) | 1;", "same.number_in_critical.priorities.t1", hangs=True),
    Guard("mutex's claim", POSIX, "kind == OBJECT_PROGRAM", "0", "same.number_under_mutex.priorities.t1", hangs=True),
    Guard("give-back", CLAIM, r"key_is_before\(.*\)", "false", "same.newcomer_gives_member_back.t1"),
    Guard("pollers", ASIDE, "context->polls >= POLLS_PER_TURN", "false", "same.not_to_poller.t1", hangs=True),
    Guard("blocked elder", STALL, r"release_from\w+\(team.*;", ";", "same.not_to_blocked_task.t1", hangs=True),
    Guard("idle member", MONITOR, r"\|= wants_m", "&= wants_m", "same.not_to_task_blocked_on_spare.t1", hangs=True),
    Guard("lost member", CLAIM, r" && pinned\w+\(member, keeper\)", "", "same.not_to_task_that_cannot_resume.t1", True),
    Guard("lock's owner", POSIX, r"return spare_call\(.*;", ";", "same.locks_move_with_task.t1", hangs=True),
    Guard("niceness", THREAD, r"spare_shed_lightness\(\)", NOTHING, "same.niceness_is_not_inherited.t1"),
    Guard("blocked thread", TARGET, r"thread_is_blocked\([^)]*\)", "false", "same.blocked_in_raw_call.priorities.t2"),
    Guard("sleep's end", IDLE, r"ready_interrupt_sleeper.*;", ";", "same.signal_ends_sleep.untied.t1", hangs=True),
    Guard("stubs", WALK, r"is_in_stub\(&frame\)", "0", "anywhere.dlsym"),
    Guard("raw fork", SOURCE, "process = .*;", "process = kick_signal.si_pid;", "same.child_of_raw_fork.priorities.t2"),
    Guard("stream on a spare", POSIX, r"leave_spare\S+ // a wait", "// ", "regress.stream_on_spare.t1", hangs=True),
    Guard(
        "region's frame", WALK, r"returns_to\(frame, region_call_return\)", "0", "nested.after_pause_by_gang.t2", True
    ),
    Guard("float modes", TRAITS, r"float_modes_load\(.*;", ";", "teams.nested_threads_inherit.t2"),
    Guard("retiring", DOCK, r"traits_retire\(\)", NOTHING, "teams.ended_threads_take_no_signal.t2"),
    Guard("idle helpers", "sched/nested/helper.c", r" {12}traits_retire.*;", "", "teams.helpers_take_no_signal.t2"),
    Guard("thread budget", KEPT, r"is_over_budget\(\)", "false", "teams.within_limit.t2", hangs=True),
    Guard("dlsym", LOADER, r"&& replacement_of\(symbol\)", "&& false", "teams.through_dlsym.t2"),
    Guard("default allocator", KEPT, r"!= region->allocator", "== 0", "teams.default_allocator.t2"),
    Guard("libgomp's settings", KEPT, "position->settings != region->settings", "false", "teams.through_dlsym.t2"),
    Guard("deep binding", LOADER, "& RTLD_DEEPBIND", "& 0", "teams.deep_tasks_and_threads.t2"),
    Guard("pool at exit", KEPT, r"gomp_pool_free\(.*;", ";", "teams.main_thread_ends_first.t2", hangs=True),
    Guard("pool given back", KEPT, r"!gomp_state_pool\(\)", "false", "teams.late_stand_down.t2"),
    Guard("summons", DOCK, r"wake\(&dock->slots\[number\]\)", NOTHING, "teams.late_task.t6", True),
    # Nested teams.
    Guard("member's question", FIRST, TOUCH, NOTHING, "nested.ask.t2"),
    Guard("member's lock", POSIX, TOUCH, NOTHING, "nested.lock_mutex.t2"),
    Guard("member's thread", THREAD, TOUCH, NOTHING, "nested.set_name.t2"),
    Guard("member's sleep", "interpose/libc/real.h", TOUCH, NOTHING, "nested.sleep_briefly.t2"),
    Guard("member's task", SPAWN, r"unlikely\(member->worker->borrower\)", "0", "nested.for_borrowers_task.t2", True),
    Guard("opener's traits", FIRST, r"has_traits, true", "has_traits, false", "nested.block_signal.t2"),
    Guard("locale", LEND, "!= LC_GLOBAL_LOCALE", "== NULL", "nested.check_locale.t2"),
    Guard("member's allocator", MICRO, "old != allocator", "0", "nested.check_allocators.t2"),
    Guard("embedded Python", "preempt/object_map.c", r'"python3"\)\) == 0', '"")) == 0', "nested.embeds_python.t2"),
    Guard("MPI's plug-ins", RULES, r'"hwloc_\*.*"', '"none"', "nested.after_plugin_of_mpi.t2"),
    Guard("stranded members", RESCUE, r"rescue_stranded\(root_member\)", NOTHING, "nested.after_ordered.t2", True),
    Guard("barrier's end", LEND, r"owner_can_go_on\(borrower->offer\)", "0", "nested.after_barrier.t2", hangs=True),
    Guard("owner's work", RESCUE, r"watch_borrower\(root_member, \w+\)", NOTHING, "nested.for_waiting_task.t2", True),
    Guard("lasting thread", MICRO, r"micro->own_worker;", "NULL;", "nested.check_lasting_threads.t2", hangs=True),
    Guard(
        "awaited task", "sched/task/join.c", r"wait.awaits = \w+", "wait.awaits = 0", "nested.after_taskgroup.t2", True
    ),
    Guard("tree barrier", "sched/nested/run_queue.c", "member->gate == owner->gate", "0", "nested_threads.t2"),
    Guard("moving opener", FIRST, "tasks = member", "tasks = 1 || member", "nested.preempted_opener_goes_on.t2", True),
    Guard("opener's claim", CLAIM, r"return opener &&", "return 0 &&", "nested.holder_of_omp.t2", hangs=True),
    Guard("opener's holds", FIRST, r" [+-] holds\b", "", "nested.holder_of_mutex.t2", hangs=True),
    Guard("opener's mutex", POSIX, r"= member_with_locks\(\)", "= this_member()", "nested.holder_of_mutex.t2"),
    Guard("inner mutex", POSIX, "!member->context->lock_owner &&", "", "nested.inner_task_brings_mutex.t2"),
    Guard("opener's hold", POSIX, r"take_over_openers_hold\(\);", "", "nested.condition_inside.t2", hangs=True),
    Guard("region's hold", "sched/team/region.c", r" \| HOLD_DEFERRED", "", "nested.locked_inside.t2", hangs=True),
    Guard("inner spare", FIRST, r"\|\| member_is_shared\(member\)\)", ")", "nested.inner_task_holds_on_spare.t2", True),
    Guard(
        "opener's semaphore",
        "sched/task/taken.c",
        r"member_below\(\w+\)",
        "NULL",
        "nested.holder_of_semaphore.t2",
        True,
    ),
    Guard(
        "opener's dlerror", "sched/core/context.h", "from->has_loader_error", "0", "nested.preempted_before_dlerror.t2"
    ),
    Guard("opener's waiter", LOCK, r"!opener->context->bound_tasks", "0", "nested.preemptor_waits.t1", hangs=True),
    Guard("every waiter", LOCK, r"for \((.*?;) (\(con.*);\)", r"\1 if \2", "nested.preemptor_awaits_waiter.t1", True),
    Guard("lending waiter", LEND, r"lock_leave_queue\(.*;", ";", "nested.gang_awaits_waiter.t2", hangs=True),
    Guard("flockfile", LIBC_LOCKS, r"!lock_holder\w+\(caller\)", "1", "nested.stream_across_barrier.number.t2", True),
    Guard("lock's swap", LIBC_LOCKS, r"preempt_take_deferred\(\)", "", "nested.mutex_across_barrier.thread.t2", True),
    Guard(
        "lost signal",
        "interpose/libc/waits.c",
        r"atomic_load\(doubtful_waiters\(\w+\)\)",
        "0",
        "same.signal_reaches_holder_of_number.t1",
        True,
    ),
    Guard(
        "hidden tool",
        "tool/callback.c",
        r"(?s)THREAD_LOCAL_WRITE\(preempt_target, NULL.*?\(NULL\);",
        "tool_hooks.exchange_member(hidden.member = tool_hooks.exchange_member(NULL));",
        "tool.preempted.t2",
        True,
    ),
    Guard("tool's end", "tool/callback.c", r"threads\) > 0", "threads) > 99", "tool.exit_inside.t2"),
    Guard("tool's records", SPAWN, r" \|\| has_tool;", ";", "tool.archer.copies.t2"),
    Guard("preempted opener", "sched/nested/team.c", r"!may_be_preempted\(\w+\)", "1", "nested_urgent.t1", hangs=True),
]


def check_table() -> None:
    sources = Path(__file__).resolve().parents[2] / "src"
    for guard in GUARDS:
        if not re.search(guard.pattern, (sources / guard.file).read_text()):
            sys.exit(f"src/{guard.file} no longer has {guard.pattern!r}; mend test/storm/guards.py")


if __name__ == "__main__":
    check_table()
