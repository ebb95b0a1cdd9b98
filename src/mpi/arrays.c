#include "mpi/arrays.h"

enum { COUNT, REQUESTS, STATUSES, INDEX = 2, STATUS };

// Null if they are to be ignored, which in C has one value for one status and for many. In Open MPI and MPICH a status
// has the same layout in every language.
static MPI_Status *statuses_at(const struct entry *entry, word place)
{
    if (!entry->is_fortran)
        return place == (word)MPI_STATUS_IGNORE ? NULL : (MPI_Status *)place;
    void *const *ignored[] = {FIND_POINTER(MPI_F_STATUS_IGNORE), FIND_POINTER(MPI_F_STATUSES_IGNORE),
                              FIND_POINTER(MPI_F08_STATUS_IGNORE), FIND_POINTER(MPI_F08_STATUSES_IGNORE)};
    for (size_t i = 0; i < COUNT_OF(ignored); i++)
        if (ignored[i] && (word)*ignored[i] == place)
            return NULL;
    return (MPI_Status *)place;
}

void mark_all_successful(const struct entry *entry, const word *given)
{
    MPI_Status *statuses = statuses_at(entry, given[STATUSES]);
    for (int i = 0; statuses && i < integer_of(entry, given[COUNT]); i++)
        statuses[i].MPI_ERROR = MPI_SUCCESS;
}

#ifdef OPEN_MPI
// Returns 1 if it has completed just now, 0 if it has not, and MPI_UNDEFINED if it is not active.
static int test_one(const struct entry *entry, const word *given, int index, MPI_Status *status, int *error)
{
    MPI_Fint *in_fortran = (MPI_Fint *)given[REQUESTS] + index;
    MPI_Request converted = entry->is_fortran ? FIND(PMPI_Request_f2c)(*in_fortran) : NULL;
    MPI_Request *request = entry->is_fortran ? &converted : (MPI_Request *)given[REQUESTS] + index;
    int completed = 1, which = 0;
    *error = FIND(PMPI_Testsome)(1, request, &completed, &which, status);
    if (entry->is_fortran && completed == 1)
        *in_fortran = FIND(PMPI_Request_c2f)(converted);
    return completed;
}

// Returns whether it is complete.
static bool test_for_all(const struct entry *entry, const word *given, int index, bool is_first, int *error)
{
    MPI_Status status = {.MPI_SOURCE = MPI_ANY_SOURCE, .MPI_TAG = MPI_ANY_TAG};
    MPI_Status *statuses = statuses_at(entry, given[STATUSES]);
    int completed = test_one(entry, given, index, &status, error);
    if (statuses && (completed == 1 || (completed && is_first)))
        statuses[index] = status;
    return completed;
}

// All but the first test take a time that does not grow with the requests, or they would seem to be at work.
bool test_each_for_all(const struct entry *entry, const word *given, struct scan *scan, int *error)
{
    int count = integer_of(entry, given[COUNT]);
    if (!scan->has_begun) {
        MPI_Status *statuses = statuses_at(entry, given[STATUSES]);
        for (int i = 0; statuses && i < count; i++)
            statuses[i].MPI_ERROR = MPI_ERR_PENDING;
        for (int i = 0; i < count && !*error; i++)
            test_for_all(entry, given, i, true, error);
        scan->has_begun = true;
    }
    while (!*error && scan->open < count && test_for_all(entry, given, scan->open, false, error))
        scan->open++;
    if (*error || scan->open >= count)
        return true;
    scan->other = scan->other > scan->open ? scan->other - 1 : count - 1;
    test_for_all(entry, given, scan->other, false, error);
    return *error;
}

bool test_each_for_any(const struct entry *entry, const word *given, int *error)
{
    MPI_Status status = {0}, *wanted = statuses_at(entry, given[STATUS]);
    int *index = (int *)given[INDEX];
    bool has_active = false;
    for (int i = 0; i < integer_of(entry, given[COUNT]); i++) {
        int completed = test_one(entry, given, i, &status, error);
        has_active |= completed == 0;
        if (completed != 1)
            continue;
        *index = i + entry->is_fortran;
        *error = *error == MPI_ERR_IN_STATUS ? status.MPI_ERROR : *error;
        if (wanted) {
            status.MPI_ERROR = wanted->MPI_ERROR;
            *wanted = status;
        }
        return true;
    }
    *index = MPI_UNDEFINED;
    return !has_active;
}
#endif
