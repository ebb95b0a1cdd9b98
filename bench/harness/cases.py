"""Every case, its size and its target. The other *_cases.py hold some of them.

{steps[N]} is the number of steps of work that take N nanoseconds on this machine. {rate} is the arrival rate that gives
the hashtag service the command's --load.
"""

from __future__ import annotations

from dataclasses import replace

import blocking_cases
import paper_cases
import real_cases
from model import Case, Row, Section, Side, Target
from terms import LEVEL_WITH_LIBOMP, LIBGOMP, LIBULMT, RUNTIMES, WITH_HOT_TEAMS, case, faster, within


def variant(base: Case, suffix: str, target: Target | None = None) -> Case:
    row = base.rows[0]
    rows = (replace(row, target=target or row.target, headline=False),)
    return replace(base, name=f"{base.name}-{suffix}", rows=rows, run_share=0.6 * base.run_share)


def untied(tied: Case) -> Case:
    program, arguments = tied.command.split(" ", 1)
    return replace(variant(tied, "untied"), command=f"{program}_untied {arguments}")


def crowded(base: Case) -> Case:
    return replace(variant(base, "crowded", within(10, "libgomp")), sides=(LIBGOMP, LIBULMT), threads_per_core=4)


def beside_busy(base: Case) -> Case:
    return replace(variant(base, "busy", within(10, "libgomp")), sides=(LIBGOMP, LIBULMT), beside_busy_process=True)


def urgent_behind(library: str) -> Case:
    command = f"examples/urgent_delay --values --samples 40 --background {library}"
    title = f"Urgent task's start behind `{library}`"
    return replace(case(f"urgent-{library}", title, command, "median_us", Target("at most", 1000)), run_share=0.6)


def coarse(name: str, title: str, command: str, headline: bool = False) -> Case:
    """A margin of 2% takes more runs to see."""
    return replace(case(name, title, command, "ms", within(2), headline), run_share=1.8)


def nested(base: Case) -> Case:
    return replace(base, sides=WITH_HOT_TEAMS)


def with_setting(base: Case, suffix: str, title: str, env: dict[str, str], target: Target) -> Case:
    """The peers ignore the setting."""
    sides = tuple(replace(side, env={**side.env, **env}) for side in base.sides)
    rows = (replace(base.rows[0], title=title, target=target, headline=False),)
    return replace(base, name=f"{base.name}-{suffix}", sides=sides, rows=rows)


def short_regions(
    name: str, title: str, setting: str, target: Target = LEVEL_WITH_LIBOMP, headline: bool = False
) -> Case:
    return case(name, title, f"bench/short_regions {setting} {{steps[15000]}} 0.5", "us", target, headline)


def feature_cost(name: str, title: str, mode: str, off: dict[str, str], on: dict[str, str], percent: float) -> Case:
    sides = (Side("off", env=off), Side("on", env=on))
    row = Row(title, "ns_per_task", "ns/task", within(percent, "off"))
    return Case(name, f"bench/tree {mode} 150000 {{steps[1000]}} 1", sides, (row,), run_share=3)


def startup(kind: str, title: str) -> Case:
    row = Row(title, "ms", "ms", Target("adds", 1, ("off",)))
    return Case(f"startup-{kind}", f"bench/startup {kind} 40", (Side("off", "libgomp"), Side("on")), (row,))


def memory(shape: str, title: str) -> Case:
    row = Row(title, "added_mb", "MB", Target("at most", 64))
    return Case(f"memory-{shape}", f"bench/producer {shape} 10000000 {{steps[250]}}", (LIBULMT,), (row,), run_share=0)


def growth(name: str, title: str, *shapes: tuple[int, int, int]) -> Case:
    """Each shape is (threads, tasks, priorities)."""
    sides = tuple(
        Side(side, env={"OMP_NUM_THREADS": str(threads)}, arguments=f"{tasks} 0 {priorities}")
        for side, (threads, tasks, priorities) in zip(("fewer", "more"), shapes)
    )
    row = Row(title, "instructions", "per task", within(10, "fewer"))
    return Case(f"instructions-{name}", "bench/tree plain", sides, (row,), 0.6, baseline=2000, needs=("valgrind",))


def idle_instructions() -> Case:
    sides = tuple(Side(f"{n} threads", env={"OMP_NUM_THREADS": str(n)}, arguments="1000") for n in (2, 16, 64))
    row = Row("A thread that spins at a barrier", "instructions", "per spin", within(10, sides[0].name))
    return Case("instructions-idle", "bench/idle_members", sides, (row,), 0.6, baseline=200, needs=("valgrind",))


def construct(name: str, title: str) -> Case:
    return case(name, title, f"bench/constructs {name} 0.05", "ns", faster(1))


def urgent_behind_dgemm() -> Case:
    """Any processor with AVX2 can run the kernels that lack unwind information."""
    command = "bench/urgent_blas --values --samples 15 --background dgemm"
    title = "Urgent task's start behind OpenBLAS's Haswell `dgemm`"
    env = {"OPENBLAS_CORETYPE": "Haswell", "OPENBLAS_NUM_THREADS": "1"}
    base = case("urgent-dgemm", title, command, "median_us", Target("at most", 1000))
    return replace(base, sides=tuple(replace(side, env=env) for side in RUNTIMES), run_share=0.6)


# fmt: off
FINE = [
    case("fib", "Fibonacci, no cut-off", "bench/fib 28 1", "ns_per_task", faster(20), headline=True),
    case("nqueens", "N-queens, a task per placement", "bench/nqueens 12 12", "ms", faster(6), headline=True),
    case("producer", "One producer, 0.25 µs tasks", "bench/producer independent 400000 {steps[250]}", "ns_per_task",
         faster(3), headline=True),
    case("wavefront", "Dependence wavefront, 0.25 µs tasks", "bench/wavefront 300 {steps[250]}", "ns_per_task",
         faster(4), headline=True),
    case("fib-if", "Fibonacci with an `if` clause", "bench/fib 32 20 if", "ns_per_task", faster(1.2)),
    case("unbalanced", "Unbalanced tree, 0.25 µs tasks", "bench/unbalanced 10000 {steps[250]}", "ms", None),
    case("sort-fine", "Merge sort, cut-off at 64 keys", "bench/sort 500000 64", "ms", None),
]
COARSE = [
    coarse("fib-cutoff", "Fibonacci with a cut-off", "bench/fib 39 25"),
    coarse("nqueens-cutoff", "N-queens with a cut-off", "bench/nqueens 14 3"),
    coarse("sort", "Merge sort", "bench/sort 3000000 4096"),
    coarse("sparse-lu", "Sparse LU", "bench/sparse_lu 32 48"),
    coarse("strassen", "Strassen", "bench/strassen 1024 64"),
    coarse("salesman", "Branch and bound", "bench/salesman 12 2 200"),
    coarse("taskloop", "Taskloop, 32 µs tasks", "bench/taskloop 100 256 {steps[125]}"),
    coarse("cholesky", "Tiled Cholesky with priorities", "bench/cholesky 16 96", headline=True),
]
SYNCHRONISATION = [
    case("region", "Empty region", "bench/sync region 0.1", "ns", faster(1.5), headline=True),
    case("barrier", "Barrier", "bench/sync barrier 0.1", "ns", faster(2, "libgomp"), headline=True),
    case("critical", "Contended critical section", "bench/sync critical 0.1", "ns", faster(1)),
    case("lock", "Uncontended lock and unlock", "bench/sync lock 0.1", "ns", faster(1)),
    construct("nest-lock", "The same with a nest lock"),
    construct("empty-nowait", "Dynamic loop without iterations, `nowait`"),
    construct("short-nowait", "Dynamic loop of 4 empty iterations, `nowait`"),
    construct("dynamic", "An empty iteration of a long dynamic loop"),
    construct("guided", "Guided loop of 4,096 empty iterations"),
    construct("ordered-dynamic", "An iteration of an `ordered` dynamic loop"),
    construct("sections", "Two empty sections"),
    construct("single", "`single`"),
    construct("single-nowait", "`single nowait`"),
    construct("copyprivate", "`single copyprivate`"),
    construct("reduction", "Loop with two reductions, and a `single`"),
    construct("taskwait", "One task and `taskwait`"),
    construct("taskgroup", "One task in a `taskgroup`"),
    construct("taskloop-empty", "An empty task of a `taskloop`"),
    construct("thread-number", "`omp_get_thread_num`"),
]
LATENCY = [
    case("urgent", "Urgent task's start behind 5 ms tasks", "examples/urgent_delay --values --samples 80", "median_us",
         faster(100, "libgomp"), headline=True),
    *map(urgent_behind, ("malloc", "fprintf", "libm", "memcpy")),
    urgent_behind_dgemm(),
    case("overlap", "Taskwait beside 100 ms of other work", "bench/overlap {steps[2000000]}", "ms",
         faster(1.4, "libgomp")),
]
NESTED_REGIONS = nested(case("nested-regions", "Nested regions, 2 by 4", "bench/nested_regions 0.15", "us",
                             faster(10, "libomp"), headline=True))
NESTED_LU = nested(case("nested-lu", "LU with a spin barrier in its panel", "bench/nested_lu 16 48", "ms", faster(1)))
NESTED = [
    NESTED_REGIONS,
    with_setting(NESTED_REGIONS, "threads", "Nested regions, 2 by 4, on kernel threads", {"ULMT_NESTED": "threads"},
                 LEVEL_WITH_LIBOMP),
    nested(case("nested-fftw", "FFTW plans in a parallel loop", "bench/nested_fftw 64 500", "ms",
                faster(2, "libgomp"))),
    NESTED_LU,
    with_setting(NESTED_LU, "gang", "The same LU with its panel as a gang", {"ULMT_GANG": "1"}, faster(1)),
    Case("nested-uneven", "bench/nested_uneven 10 {steps[20000]}", WITH_HOT_TEAMS, (
        Row("Uneven inner loops", "ms", "ms"),
        Row("Uneven inner loops, use of the cores", "busy_percent", "%", Target("at least", 90)),
    )),
]
SHARED_CORES = [
    short_regions("short", "Regions of 15 µs", "alone", faster(1)),
    short_regions("short-pair", "Regions of 15 µs, two processes", "pair", headline=True),
    short_regions("short-confined", "Regions of 15 µs, two threads confined to one core", "confined"),
    replace(short_regions("short-busy", "Regions of 15 µs, beside a busy process", "alone"), beside_busy_process=True),
    replace(short_regions("short-crowded", "Regions of 15 µs, four threads on each core", "alone"), threads_per_core=4),
    Case("resize", "bench/resize 0.3", RUNTIMES, (
        Row("Teams of 2 and 8 by turns", "us", "µs", LEVEL_WITH_LIBOMP),
        Row("Teams of 2 and 8 by turns, threads seen", "threads", "threads", Target("at most", 8)),
    )),
    replace(case("ordered", "`ordered` loop, four threads on each core", "bench/ordered 0.3", "ns", LEVEL_WITH_LIBOMP),
            threads_per_core=4),
    case("idle", "300 tiny regions 2 ms apart, processor time", "bench/idle 300 0.002", "cpu_ms", faster(3, "libgomp")),
]
COSTS = [
    feature_cost("armed", "Preemption armed, 1 µs tasks", "armed", {"ULMT_PREEMPT": "off"}, {}, 1),
    feature_cost("statistics", "`ULMT_STATS`, 1 µs tasks", "plain", {}, {"ULMT_STATS": "statistics.json"}, 10),
    feature_cost("trace", "`ULMT_TRACE`, 1 µs tasks", "plain", {}, {"ULMT_TRACE": "trace.json"}, 15),
    startup("plain", "The preload, in a process without OpenMP"),
    startup("openmp", "The preload, in a process with one task"),
]
MEMORY = [
    memory("independent", "10 million independent tasks"),
    memory("chain", "10 million tasks in one chain"),
]
GROWTH = [
    growth("threads", "2 and 64 threads", (2, 100000, 1), (64, 100000, 1)),
    growth("priorities", "10 and 1,000 priorities", (2, 50000, 10), (2, 50000, 1000)),
    growth("tasks", "100,000 and 1,000,000 tasks", (2, 100000, 1), (2, 1000000, 1)),
]
# fmt: on

CONTESTED = [*FINE[:4], *(c for c in COARSE if c.name in ("sort", "taskloop", "cholesky")), *SYNCHRONISATION[:3]]

SECTIONS = [
    *real_cases.SECTIONS,
    Section("Small tasks", FINE),
    Section("Coarse tasks", COARSE),
    Section("Untied tasks", [untied(c) for c in FINE + COARSE]),
    Section("Regions, loops and locks", SYNCHRONISATION),
    Section("Priorities and waiting", LATENCY),
    *blocking_cases.SECTIONS,
    *paper_cases.SECTIONS,
    Section("Nested regions", NESTED),
    Section("Teams on shared cores", SHARED_CORES),
    Section("Four threads on each core", [crowded(c) for c in CONTESTED]),
    Section("Beside a busy process", [beside_busy(c) for c in CONTESTED]),
    Section("What libulmt's features cost", COSTS),
    Section("Memory above the program's own", MEMORY),
    Section("Instructions as the program grows", GROWTH),
    Section("Instructions as the team grows", [idle_instructions()]),
]
CASES = [c for section in SECTIONS for c in section.cases]
