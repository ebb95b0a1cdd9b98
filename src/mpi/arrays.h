// One test for MPI_Waitall or MPI_Waitany, whose arguments these take. Each returns whether the call is over.
#pragma once

#include "mpi/entry.h"

#include <mpi.h>

// How far the tests for MPI_Waitall have come. Zeros at first.
struct scan {
    bool has_begun;
    int open;  // the first request that is not complete
    int other; // one more is tested each time, in case it has failed
};

#ifdef OPEN_MPI
// Open MPI's MPI_Testall and MPI_Testany drop the error of a persistent request, and the first reports none until all
// are complete. These test each request by itself.
bool test_each_for_all(const struct entry *entry, const word *given, struct scan *scan, int *error);
// With no request active, it leaves the index at MPI_UNDEFINED and the rest to MPI_Waitany.
bool test_each_for_any(const struct entry *entry, const word *given, int *error);
#endif

// MPICH's MPI_Waitall does this, and its MPI_Testall does not.
void mark_all_successful(const struct entry *entry, const word *given);
