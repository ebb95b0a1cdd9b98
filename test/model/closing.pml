/*
 * The end of a region (member_finish and member_answer_summons in src/sched/team/region.c, arrive and release in
 * barrier.c, note_first_task in src/sched/task/spawn.c, summon in src/interpose/region.c).
 *
 * A member that has seen no task leaves for libgomp's barrier, from which a summons brings it back. Any member may
 * create a task that only another can run. The region ends, after all its tasks, and each member passes libulmt's
 * closing barrier once or, in a region without tasks, never.
 */
#include "common.inc"

#define FAULT_ONE_SUMMONS_TOO_FEW 1
#define FAULT_CLOSED_MEMBER_ANSWERS 2
#define FAULT_ARRIVES_BEFORE_ITS_TASK_ENDS 3
#define FAULT_RELEASE_READS_SLEEPERS_FIRST 4

#define MEMBERS 3

bool has_tasks, has_sleepers, enlisted[MEMBERS], parked[MEMBERS];
byte generation, arrivals, queued, unfinished;
byte summonses, in_libgomp, passes;

inline run_a_task()
{
    atomic { queued > 0 -> queued--; unfinished-- }
}

inline release()
{
    if
    :: fault == FAULT_RELEASE_READS_SLEEPERS_FIRST -> must_wake = has_sleepers; d_step { generation++; arrivals = 0 }
    :: else -> d_step { generation++; arrivals = 0 }; must_wake = has_sleepers
    fi;
    if
    :: must_wake ->
        has_sleepers = false;
        slot = 0;
        do
        :: slot < MEMBERS -> d_step { parked[slot] = parked[slot] && !enlisted[slot]; enlisted[slot] = false; slot++ }
        :: else -> break
        od
    :: else
    fi
}

inline barrier_close()
{
    d_step { seen = generation; is_last = arrivals == MEMBERS - 1; arrivals++ }
    if
    :: is_last -> assert(unfinished == 0); release()
    :: else ->
        do
        :: generation != seen -> break
        :: else ->
            d_step { parked[me] = true; enlisted[me] = true }
            has_sleepers = true;
            parked[me] = parked[me] && generation == seen;
            do
            :: !parked[me] -> break
            :: run_a_task()
            od
        od
    fi;
    passes++;
    has_closed = true
}

proctype thread(byte me)
{
    bool has_closed, is_first, is_last, must_wake;
    byte seen, slot;
    if
    :: true
    :: true ->
        d_step { is_first = !has_tasks; has_tasks = true }
        summonses = summonses + (is_first -> MEMBERS - 1 - (fault == FAULT_ONE_SUMMONS_TOO_FEW) : 0);
        d_step { queued++; unfinished++ }
        if /* task_drain, in which the first creator runs nothing */
        :: fault == FAULT_ARRIVES_BEFORE_ITS_TASK_ENDS
        :: else ->
            do
            :: unfinished == 0 -> break
            :: atomic { !is_first && queued > 0 -> queued--; unfinished-- }
            od
        fi
    fi;
    if
    :: has_tasks -> barrier_close()
    :: else
    fi;

    in_libgomp++; /* its barrier runs its tasks, and ends when all threads are there and none is left */
    do
    :: atomic { summonses > 0 -> summonses--; in_libgomp-- }
        if
        :: !has_closed || fault == FAULT_CLOSED_MEMBER_ANSWERS -> barrier_close()
        :: else
        fi;
        in_libgomp++
    :: in_libgomp == MEMBERS && summonses == 0 -> break
    od;
    assert(unfinished == 0 && passes == MEMBERS * has_tasks)
}

init
{
    choose_fault();
    atomic { run thread(0); run thread(1); run thread(2) }
}
