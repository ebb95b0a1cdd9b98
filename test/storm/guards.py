"""The guards of preemption: how to remove each, and the storm test that must then fail.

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
    test: str
    hangs: bool = False  # the test then never ends


IDENTITY = "interpose/identity.c"
CODE, RULES, WALK = "preempt/code.c", "preempt/object_rules.c", "preempt/safe_point.c"
HANDLER, SIGNALS, TARGET = "preempt/interrupt.c", "preempt/signals.c", "preempt/target.c"
LOCKS, THREAD, WAITS = "interpose/libc/locks.c", "interpose/libc/thread.c", "interpose/libc/waits.c"
BIND = r"bind_running_task\w*\(REFUSAL_{}\)"
HOLD = r"preempt_hold\(HOLD_LOCK\)"
NOTHING = "(void)0"

GUARDS = [
    Guard("thread number", IDENTITY, BIND.format("THREAD_QUERY"), NOTHING, "bound.thread_number"),
    Guard("thread queries", THREAD, BIND.format("THREAD_QUERY"), NOTHING, "bound.queries"),
    Guard("dynamic TLS", THREAD, BIND.format("TLS"), NOTHING, "tls_global-dynamic.used"),
    Guard("random numbers", THREAD, "== OBJECT_FORTRAN", "== OBJECT_OWN", "fortran.random"),
    Guard("errno's address", THREAD, r"pin_running_context\(\)", NOTHING, "migration.errno"),
    Guard("TLS segment", "preempt/object_map.c", r"segment\(info, PT_TLS\)", "false", "tls.used"),
    Guard("TLS relocation", RULES, "type == R_X86_64_TPOFF64", "false", "cxx_tls.call_once"),
    Guard("TLS of a library", CODE, r"object_with_tls\(TLS_UNSEEN\) \?", "false ?", "tls_initial-exec.used"),
    Guard("link order", CODE, r"objects_bypass_wrappers\(\)", "false", "linked_late.plain"),
    Guard("strict", "sched/core/anchor.c", "options.tied == TIED_STRICT", "false", "bound.strict"),
    Guard("libc's locks", LOCKS, HOLD, NOTHING, "bound.every_lock"),
    Guard("Fortran I/O", LOCKS, HOLD, NOTHING, "fortran.statement", hangs=True),
    Guard("static variables", "interpose/libc/guards.c", HOLD, NOTHING, "cxx.static"),
    Guard("library frames", WALK, r"object_is_systems\(code.kind\)", "false", "bound.callbacks"),
    Guard("unknown frames", WALK, "return REFUSAL_UNKNOWN_FRAME", "break", "bound.unknown_frame"),
    Guard("errno", HANDLER, r"exchange_errno\(saved_errno\)", NOTHING, "anywhere.modes"),
    Guard("exceptions", "ctx/fiber.c", r"if \(thread_exceptions\)", "if (false)", "cxx.in_flight"),
    Guard("signal mask", HANDLER, r"context->uc_sigmask.__val\[0\] =", "", "migration.moves"),
    Guard("alternate stack", HANDLER, r"system_call\(SYS_sigaltstack.*;", "", "migration.moves"),
    Guard("return hook", HANDLER, r"safe_point_way_out\(context\)", "NULL", "anywhere.on_return"),
    Guard("hook's frame", "ctx/return_hook.S", r"\.cfi_escape 0x16, 16.*", ".cfi_undefined %rip", "cxx.hooked_throw"),
    Guard("handshake", TARGET, r"GATE_SENDER\) & GATE_BLOCKING", "GATE_SENDER) & 0", "blocking.timed_waits"),
    Guard("whole writes", TARGET, r"GATE_SENDER\) & GATE_BLOCKING", "GATE_SENDER) & 0", "blocking.large_writes"),
    Guard("quiet ticks", TARGET, "= self->is_blocking &&", "= false &&", "blocking.timer"),
    Guard("needless wake-ups", WAITS, r"counts_all && counter->signals == signals", "false", "stranding.patient"),
    Guard("overflow", HANDLER, r"overflow_watch_thread\(\)", NOTHING, "signals.overflow"),
    Guard("inherited mask", HANDLER, r"signals_inherit_mask\(\)", NOTHING, "signals.all_blocked"),
    Guard("own handler", "interpose/libc/signals.c", r"return signals_ex.*\?", "return 0 ?", "signals.late_handler"),
    Guard("blanket mask", SIGNALS, r"!is_blanket\(mask\)", "true", "signals.all_blocked", hangs=True),
    Guard("unlock", HANDLER, r"if \(!self \|\| !hooks.is_wanted\(\)\)", "if (true)", "bound.every_lock", hangs=True),
    Guard("retries", HANDLER, r"self->retry_due = clock_now.*;", "", "bound.unknown_frame", hangs=True),
    Guard("heartbeat", TARGET, r"on \? HEARTBEAT_PERIOD : 0", "0", "stranding.spin", hangs=True),
    Guard("slices", "interpose/libc/slices.c", r"blocking_would_strand\(\)", "false", "stranding.mutex", hangs=True),
    Guard("no timers", "preempt/sources.c", r"timer_error = error;", "", "stranding.no_timers", hangs=True),
]


def check_table() -> None:
    sources = Path(__file__).resolve().parents[2] / "src"
    for guard in GUARDS:
        if not re.search(guard.pattern, (sources / guard.file).read_text()):
            sys.exit(f"src/{guard.file} no longer has {guard.pattern!r}; mend test/storm/guards.py")


if __name__ == "__main__":
    check_table()
