/*
 * The team's ceiling and floor (announce_task, find_victim, team_top_priority and publish in src/sched/core/announce.c;
 * recheck_rank in run.c). A member turns from urgent work to lesser work while two urgent tasks are queued, one of
 * which a bystander takes. If a task is left, the member has been told of it.
 */
#include "common.inc"

#define FAULT_NO_RECHECK_OF_RANK 1
#define FAULT_NO_SCAN_AFTER_LOWERING_CEILING 2
#define FAULT_NO_SURVEY_AFTER_RAISING_FLOOR 3
#define FAULT_CEILING_IS_MENDED_IN_SILENCE 4
#define FAULT_FLOOR_IS_MENDED_IN_SILENCE 5

#define URGENT 1

byte queued, ceiling, floor, runs = URGENT;
bool is_told;

inline team_top_priority()
{
    known = ceiling;
    top = queued > 0;
    d_step { lowered = top < known && ceiling == known; ceiling = (lowered -> top : ceiling) }
    if
    :: lowered && fault != FAULT_NO_SCAN_AFTER_LOWERING_CEILING ->
        top = queued > 0;
        ceiling = (top > ceiling -> top : ceiling);
        is_told = is_told || (runs < top && fault != FAULT_CEILING_IS_MENDED_IN_SILENCE)
    :: else
    fi
}

proctype member()
{
    byte known, top;
    bool lowered;
    runs = 0;
    floor = 0;
    if
    :: ceiling > 0 && fault != FAULT_NO_RECHECK_OF_RANK -> team_top_priority(); is_told = is_told || top > 0
    :: else
    fi
}

proctype creator()
{
    byte seen;
    bool claimed;
    queued++;
    ceiling = URGENT;
    if
    :: floor < URGENT -> /* find_victim */
        d_step { seen = runs; claimed = runs < URGENT; runs = URGENT }
        if
        :: claimed -> is_told = true
        :: !claimed && seen > floor ->
            floor = seen;
            if
            :: fault != FAULT_NO_SURVEY_AFTER_RAISING_FLOOR ->
                seen = runs;
                floor = (seen < floor -> seen : floor);
                is_told = is_told || (seen < ceiling && fault != FAULT_FLOOR_IS_MENDED_IN_SILENCE)
            :: else
            fi
        :: else
        fi
    :: else
    fi
}

proctype bystander()
{
    byte known, top;
    bool lowered;
    queued = queued - (queued > 0);
    team_top_priority()
}

init
{
    choose_fault();
    atomic { run member(); run creator(); run creator(); run bystander() }
    _nr_pr == 1;
    assert(queued == 0 || is_told);
    assert(floor <= runs && ceiling >= (queued > 0))
}
