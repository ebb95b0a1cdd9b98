/*
 * Shortening a chain of ancestors (src/sched/core/ancestry.c; leave_descendants and settle in run.c). Three deep tasks in a
 * row complete, and may each shorten, while someone walks up from the leaf below them, which then ends.
 * Nobody touches a released record, the walk meets the task that must stay in the chain, and all records are released.
 */
#include "common.inc"

#define FAULT_WALK_WITHOUT_LOCK 1
#define FAULT_SEARCH_WITHOUT_LOCK 2
#define FAULT_NO_WAIT_FOR_WALKS 3
#define FAULT_WAITS_BEFORE_ITS_STORE 4
#define FAULT_NEW_REFERENCE_COMES_LAST 5
#define FAULT_OWN_REFERENCE_GOES_FIRST 6
#define FAULT_COUNTED_TASK_DROPS_OUT 7
#define FAULT_INCOMPLETE_TASK_DROPS_OUT 8

#define TOP 0     /* not deep */
#define STAYING 1 /* incomplete, or counted in a taskgroup */
#define LEAF 5
#define FIRST_WALK 2 /* each thread has the lock with its task's number */

byte parent[LEAF + 1], references[LEAF + 1];
bool is_complete[LEAF + 1], is_released[LEAF + 1], walks[LEAF + 1];
bool is_in_group; /* of STAYING */

#define CAN_DROP_OUT(task)                                                                                             \
    (task != TOP && (is_complete[task] || fault == FAULT_INCOMPLETE_TASK_DROPS_OUT) &&                                 \
     (task != STAYING || !is_in_group || fault == FAULT_COUNTED_TASK_DROPS_OUT))

inline step_to_parent()
{
    d_step { assert(!is_released[at]); at = parent[at] }
}

inline ask_if_it_drops_out()
{
    d_step { assert(!is_released[at]); answer = CAN_DROP_OUT(at) }
}

inline add_reference(task)
{
    d_step { assert(!is_released[task]); references[task]++ }
}

inline settle(task)
{
    at = task;
    do
    :: d_step { assert(!is_released[at]); references[at]--; answer = references[at] == 0 }
        if
        :: answer -> d_step { is_released[at] = true; at = parent[at]; answer = false }
        :: else -> break
        fi
    od;
    at = 0
}

/* Taking a lock and dropping it at once is to wait until it is free. */
inline outwait_walks()
{
    at = FIRST_WALK;
    do
    :: d_step { at <= LEAF && !walks[at] -> at++ }
    :: at > LEAF -> break
    od
}

inline shorten()
{
    if
    :: fault != FAULT_SEARCH_WITHOUT_LOCK -> take(walks[self])
    :: else
    fi;
    do
    :: answer -> step_to_parent(); ask_if_it_drops_out()
    :: else -> break
    od;
    new_parent = at;
    if
    :: fault != FAULT_NEW_REFERENCE_COMES_LAST -> add_reference(new_parent)
    :: else
    fi;
    walks[self] = false;
    if
    :: fault == FAULT_NO_WAIT_FOR_WALKS -> parent[self] = new_parent
    :: fault == FAULT_WAITS_BEFORE_ITS_STORE -> outwait_walks(); parent[self] = new_parent
    :: else -> parent[self] = new_parent; outwait_walks()
    fi;
    settle(self - 1);
    if
    :: fault == FAULT_NEW_REFERENCE_COMES_LAST -> add_reference(new_parent)
    :: else
    fi;
    new_parent = 0
}

proctype completer(byte self)
{
    byte at, new_parent;
    bool answer;
    is_complete[self] = true;
    if
    :: fault == FAULT_OWN_REFERENCE_GOES_FIRST -> settle(self)
    :: else
    fi;
    at = self;
    step_to_parent();
    ask_if_it_drops_out();
    if
    :: answer -> shorten()
    :: true
    fi;
    if
    :: fault != FAULT_OWN_REFERENCE_GOES_FIRST -> settle(self)
    :: else
    fi
}

proctype walker()
{
    byte at = LEAF;
    bool answer;
    if
    :: fault != FAULT_WALK_WITHOUT_LOCK -> take(walks[LEAF])
    :: else
    fi;
    do
    :: at > STAYING -> step_to_parent()
    :: else -> break
    od;
    assert(at == STAYING && !is_released[STAYING]);
    walks[LEAF] = false;
    settle(LEAF)
}

init
{
    byte at;
    bool answer;
    choose_fault();
    atomic {
        if
        :: is_in_group = true; is_complete[STAYING] = true
        :: true
        fi;
        for (at : TOP .. LEAF) {
            parent[at] = (at > TOP -> at - 1 : TOP);
            references[at] = (at < LEAF) + !is_complete[at]
        }
        run completer(2); run completer(3); run completer(4); run walker()
    }
    _nr_pr == 1;
    if
    :: !is_in_group -> settle(STAYING)
    :: else
    fi;
    assert(references[TOP] == 1 && is_released[STAYING] && is_released[2] && is_released[3] && is_released[4])
}
