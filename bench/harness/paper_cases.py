"""The service, and the experiments of the paper that libulmt follows."""

from __future__ import annotations

from dataclasses import replace

from model import Case, Row, Section, Side
from terms import LIBGOMP, LIBULMT, RUNTIMES, case, faster, within

WITH_AND_WITHOUT_PREEMPTION = (LIBGOMP, Side("no preemption", env={"ULMT_PREEMPT": "off"}), LIBULMT)
RUN_TO_END_OR_INTERRUPT = (Side("run to its end", arguments="--only off"), Side("interrupted", arguments="--only on"))


def duration(microseconds: int) -> str:
    return f"{microseconds} µs" if microseconds < 1000 else f"{microseconds / 1000:g} ms"


def serve(program: str, options: str, percent: int = 70) -> str:
    return f"examples/{program} --values {options} --load {percent / 100} --rate {{rate}}"


def service(name: str, title: str, options: str, headline: bool = False) -> Case:
    rows = (
        Row(f"{title}, top priority's mean", "priority3_mean_us", "µs", faster(5), headline),
        Row(f"{title}, top priority's 99th percentile", "priority3_p99_us", "µs", faster(10), headline),
        Row(f"{title}, lowest priority's mean", "priority1_mean_us", "µs", faster(0.9, "libgomp")),
    )
    return Case(name, serve("hashtag", f"--mix lengths --arrival-thread {options}"), RUNTIMES, rows)


def hashtag(name: str, title: str, options: str) -> Case:
    rows = (
        Row(f"{title}, top priority's mean", "priority3_mean_us", "µs", faster(1.6, "libgomp")),
        Row(f"{title}, top priority's 99th percentile", "priority3_p99_us", "µs"),
        Row(f"{title}, lowest priority's mean", "priority1_mean_us", "µs"),
        Row(f"{title}, whole run", "seconds", "s", within(1, "libgomp")),
    )
    return Case(name, serve("hashtag", options), RUNTIMES, rows)


def published_hashtag(percent: int) -> Case:
    """The number of requests grows with the load, so that every run is equally long."""
    rows = tuple(
        Row(f"{percent}% load, {rank} priority", f"priority{priority}_mean_us", "µs")
        for priority, rank in ((3, "top"), (2, "middle"), (1, "lowest"))
    )
    command = serve("hashtag_untied", f"--requests {50 * percent}", percent)
    return Case(f"hashtag-load-{percent}", command, WITH_AND_WITHOUT_PREEMPTION, rows, run_share=0.6)


def contended_lock(length_us: int) -> Case:
    command = f"bench/lock_beside_work {300000 // length_us} {{steps[{1000 * length_us}]}}"
    return case(f"suspend-{length_us}us", f"Tasks of {duration(length_us)}, 40% locked", command, "ms", None)


def writers(length_us: int) -> Case:
    command = f"bench/lock_writers {150000 // length_us} {{steps[{1000 * length_us}]}}"
    return case(f"writers-{length_us}us", f"Writers, {duration(length_us)} an update", command, "ms", None)


def relaxed(base: Case) -> Case:
    """By default a thread sets aside only one task at a lock."""
    rows = (replace(base.rows[0], title=f"{base.rows[0].title}, with `ULMT_TIED=relaxed`"),)
    sides = (*base.sides[:-1], replace(LIBULMT, env={"ULMT_TIED": "relaxed"}))
    return replace(base, name=f"{base.name}-relaxed", sides=sides, rows=rows)


def ticks(period_us: int) -> Case:
    timer = {"ULMT_PREEMPT": "timer", "ULMT_TICK_US": str(period_us)}
    sides = (Side("on demand", env={"ULMT_PREEMPT": "signal"}), Side("ticking", env=timer))
    row = Row(f"A tick every {period_us} µs", "ms", "ms")
    return Case(f"ticks-{period_us}us", "bench/ticks {steps[100000000]}", sides, (row,))


def doomed_transactions(length_us: int) -> Case:
    count = max(400000 // length_us, 150)
    command = f"examples/stm --accounts 16 --length-us {length_us} --transactions {count}"
    row = Row(f"Transactions of {duration(length_us)}", "us_per_commit", "µs/commit")
    return Case(f"stm-{length_us}us", command, RUN_TO_END_OR_INTERRUPT, (row,))


def doomed_events(length_us: int) -> Case:
    end_time = max(100000 // length_us, 80)
    command = f"examples/pdes --processes 3 --tokens 3 --length-us {length_us} --end-time {end_time}"
    row = Row(f"Events of {duration(length_us)}", "us_per_event", "µs/event")
    return Case(f"pdes-{length_us}us", command, RUN_TO_END_OR_INTERRUPT, (row,))


SERVICE = [
    service("service", "Service", "--requests 4000", headline=True),
    replace(service("service-long", "Longer scans", "--requests 1500 --scan-mb 20"), run_share=0.6),
    hashtag("hashtag", "Hashtag", "--requests 10000 --skew 0.5"),
    replace(hashtag("hashtag-popular", "Popular tags", "--requests 1200 --skew 1"), run_share=0.6),
]
SUSPENSION = [*map(writers, (10, 1000)), *map(contended_lock, (10, 100, 1000)), relaxed(contended_lock(100))]
DOOMED = [
    *map(doomed_transactions, (30, 100, 300, 1000, 3000, 10000)),
    *map(doomed_events, (10, 30, 100, 300, 1000, 3000)),
]

SECTIONS = [
    Section("A service", SERVICE),
    Section("The paper's hashtag service, by load", [published_hashtag(percent) for percent in (30, 50, 70, 90)]),
    Section("Untied tasks at a contended lock, beside other work", SUSPENSION),
    Section("What a periodic tick costs", [ticks(us) for us in (100, 50, 25)]),
    Section("Doomed work", DOOMED),
]
