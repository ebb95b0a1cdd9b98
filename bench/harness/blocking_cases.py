"""Tasks that block in calls, over sockets and over MPI."""

from __future__ import annotations

from dataclasses import replace

from model import Case, Row, Section, Side, Target
from terms import LIBGOMP, LIBULMT, case, faster, within

WITH_MPI = {"LD_PRELOAD": "./libulmt-mpi.so"}
TWO_THREADS = {"OMP_NUM_THREADS": "2"}


def on_ranks(base: Case, ranks: int, env: dict[str, str]) -> Case:
    sides = tuple(
        replace(side, env={**side.env, **env, **(WITH_MPI if side.runtime == LIBULMT.runtime else {})})
        for side in base.sides
    )
    return replace(base, sides=sides, ranks=ranks, needs=("mpiexec",))


def both_ways(base: Case, ranks: int = 2) -> list[Case]:
    """Titles have {call} where the call's name goes."""
    program, arguments = base.command.partition(" ")[::2]

    def titled(call: str) -> Case:
        return replace(base, rows=tuple(replace(row, title=row.title.format(call=f"`{call}`")) for row in base.rows))

    over_mpi = replace(titled("MPI_Recv"), name=f"{base.name}-mpi", command=f"{program}_mpi {arguments}")
    return [titled("recv"), on_ranks(over_mpi, ranks, {})]


LATE = case("late", "Late messages in {call} beside as much work", "bench/late_messages 0.2 {steps[4000000]}", "ms",
            faster(1.7, LIBGOMP.name), headline=True)  # fmt: skip
OUTSIDE = case("ping-pong", "Round trip by {call}, outside tasks", "bench/ping_pong outside 0.3", "us",
               within(2, LIBGOMP.name))  # fmt: skip
INSIDE = case("ping-pong-task", "Round trip by {call}, in an untied task", "bench/ping_pong inside 0.3", "us", None)
CHOLESKY = case(
    "cholesky-mpi", "Tiled Cholesky on two ranks of one thread", "examples/cholesky_mpi --values", "ms", None
)
LARGE = case("large-mpi", "A late 64 MB message, copied in pieces", "bench/large_message 64", "ms", None)
IN_PIECES = {"OMPI_MCA_btl_vader_single_copy_mechanism": "none"}
WAITERS = Case(
    "waiters",
    "bench/waiters",
    tuple(Side(f"{count:,} tasks", env=TWO_THREADS, arguments=f"{count} 1") for count in (1000, 10000)),
    (
        Row("In {call}, from the first task to the last message", "ms", "ms", Target("within", 900, ("1,000 tasks",))),
        Row("In {call}, the process's memory", "mb", "MB"),
        Row("In {call}, use of a core while all wait", "busy_percent", "%"),
    ),
    run_share=0.6,
)

SECTIONS = [
    Section(
        "Blocking calls",
        [
            *both_ways(LATE),
            on_ranks(CHOLESKY, 2, {"OMP_NUM_THREADS": "1"}),
            *both_ways(replace(OUTSIDE, run_share=3)),
            *both_ways(INSIDE),
            on_ranks(LARGE, 2, IN_PIECES),
        ],
    ),
    Section("Crowds of blocked tasks", both_ways(WAITERS, ranks=1)),
]
