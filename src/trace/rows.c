#include "trace/rows.h"

#include "trace/symbols.h"
#include "trace/trace.h"

#include <errno.h>
#include <stdlib.h>

enum { MOST_PROBES = 32, LONGEST_NAME = 2048 };

// Hash tables that only grow; a row is the slot of its key, and 0 is no key.
static _Atomic uintptr_t construct_keys[CONSTRUCT_ROWS], lock_keys[LOCK_ROWS];
static _Atomic uintptr_t priority_keys[PRIORITY_ROWS] = {[PRIORITY_ZERO_ROW] = 1};

// Noted at first sight, since a plug-in may be gone by the time that names are wanted.
static _Atomic(struct place *) construct_places[CONSTRUCT_ROWS], lock_places[LOCK_ROWS];

ALWAYS_INLINE uint16_t find_row(_Atomic uintptr_t *keys, unsigned rows, uintptr_t key, bool *added)
{
    unsigned first = (unsigned)(key * 0x9e3779b97f4a7c15U >> 40);
    for (unsigned probe = 0; probe < MOST_PROBES; probe++) {
        unsigned row = (first + probe) % rows;
        uintptr_t seen = load_relaxed(&keys[row]);
        if (unlikely(!seen) && row != OVERFLOW_ROW)
            *added = atomic_compare_exchange_strong(&keys[row], &seen, key);
        if (seen == key || *added)
            return (uint16_t)row;
    }
    return OVERFLOW_ROW;
}

COLD static void note_place(unsigned row, uintptr_t function)
{
    int saved_errno = errno;
    struct place *place = malloc(sizeof *place);
    if (place) {
        place_of(function, place);
        store_release(&construct_places[row], place); // pairs with construct_name
    }
    errno = saved_errno;
}

uint16_t construct_row(void (*function)(void *))
{
    bool added = false;
    uint16_t row = find_row(construct_keys, CONSTRUCT_ROWS, (uintptr_t)function + 1, &added);
    if (unlikely(added))
        note_place(row, (uintptr_t)function);
    return row;
}

uint16_t priority_row(int priority)
{
    bool added = false;
    uintptr_t key = (uintptr_t)(unsigned)priority + 1;
    return priority ? find_row(priority_keys, PRIORITY_ROWS, key, &added) : PRIORITY_ZERO_ROW;
}

uint16_t lock_row(const void *lock)
{
    bool added = false;
    uint16_t row = find_row(lock_keys, LOCK_ROWS, (uintptr_t)lock, &added);
    if (unlikely(added))
        store_release(&lock_places[row], place_keep((uintptr_t)lock)); // pairs with lock_name
    return row;
}

const void *construct_function(unsigned row)
{
    return row == OVERFLOW_ROW ? NULL : (const void *)(load_relaxed(&construct_keys[row]) - 1);
}

const char *construct_name(unsigned row)
{
    static const char *names[CONSTRUCT_ROWS];
    const struct place *place = load_acquire(&construct_places[row]);
    if (!names[row] && place) {
        char name[LONGEST_NAME];
        names[row] = name_keep(place_name(place, name, sizeof name));
    }
    return names[row] ? names[row] : OVERFLOW_NAME;
}

int priority_of_row(unsigned row)
{
    return (int)(load_relaxed(&priority_keys[row]) - 1);
}

const char *lock_name(unsigned row, char *buffer, size_t size)
{
    const struct place *place = load_acquire(&lock_places[row]);
    return place ? place_name(place, buffer, size) : OVERFLOW_NAME;
}
