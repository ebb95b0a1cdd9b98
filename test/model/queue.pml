/*
 * The ring of src/sched/queue/queue.[ch]: its owner pushes and pops without the lock while two thieves take.
 * Every task is taken exactly once, and nobody reads a slot that holds none.
 */
#include "common.inc"

#define FAULT_POP_IGNORES_LOCK 1
#define FAULT_POP_READS_BEFORE_ITS_STORE 2
#define FAULT_THIEF_READS_TAIL_BEFORE_LOCK 3
#define FAULT_GROWTH_WITHOUT_LOCK 4

#define TASKS 4
#define OWNER_STEPS 6
#define SLOT(index) slots[capacity + (index) % capacity] /* the ring of each capacity has its own slots */

short head, tail;
bool lock;
byte capacity = 2, slots[8];
byte pushed;
bool taken[TASKS + 1];

inline got(task)
{
    d_step { assert(task > 0 && !taken[task]); taken[task] = true }
}

inline queue_grow()
{
    if
    :: fault != FAULT_GROWTH_WITHOUT_LOCK -> take(lock)
    :: else
    fi;
    index = head;
    do
    :: index < tail -> slots[2 * capacity + index % (2 * capacity)] = SLOT(index); index++
    :: else -> break
    od;
    capacity = 2 * capacity;
    if
    :: fault != FAULT_GROWTH_WITHOUT_LOCK -> lock = false
    :: else
    fi
}

inline queue_push_plain()
{
    if
    :: tail - head >= capacity -> queue_grow()
    :: else
    fi;
    pushed++;
    SLOT(tail) = pushed;
    tail++
}

inline queue_pop_plain()
{
    index = tail - 1;
    if
    :: index < head
    :: else ->
        if
        :: fault == FAULT_POP_READS_BEFORE_ITS_STORE -> contended = lock || index < head; tail = index
        :: else ->
            tail = index;
            contended = lock && fault != FAULT_POP_IGNORES_LOCK;
            contended = contended || index < head
        fi;
        if
        :: contended -> /* queue_pop_contended */
            take(lock);
            if
            :: index >= head -> got(SLOT(index))
            :: else -> tail = index + 1
            fi;
            lock = false
        :: else -> got(SLOT(index))
        fi
    fi
}

proctype owner()
{
    byte step;
    short index;
    bool contended;
    do
    :: step < OWNER_STEPS && pushed < TASKS -> queue_push_plain(); step++
    :: step < OWNER_STEPS -> queue_pop_plain(); step++
    :: step == OWNER_STEPS -> break
    od
}

proctype thief()
{
    short first, end;
    if
    :: fault == FAULT_THIEF_READS_TAIL_BEFORE_LOCK -> end = tail; take(lock); first = head
    :: else -> take(lock); first = head; end = tail
    fi;
    if
    :: end - first >= 2 -> /* take_from_ring, whose filter refuses the oldest */
        got(SLOT(first + 1));
        SLOT(first + 1) = SLOT(first);
        head = first + 1
    :: true -> /* queue_steal_batch */
        end = first + (end - first + 1) / 2;
        do
        :: first < end -> got(SLOT(first)); first++
        :: else -> break
        od;
        head = first
    fi;
    lock = false
}

init
{
    choose_fault();
    atomic { run owner(); run thief(); run thief() }
    _nr_pr == 1;
    do
    :: head < tail -> got(SLOT(head)); head++
    :: else -> break
    od;
    do
    :: pushed > 0 -> assert(taken[pushed]); pushed--
    :: else -> break
    od
}
