// One function of MPI in one language binding.
//
// No argument of these calls is a floating-point number or a structure, so on x86-64 each takes a word, in C and
// Fortran alike. We pass words on and let the MPI's own binding read them. So MPI_IN_PLACE, MPI_STATUS_IGNORE and array
// descriptors keep their meaning, and the handles of an MPI that we were not built for keep their width.
#pragma once

#include "base/compiler.h"

typedef intptr_t word;
enum { MOST_WORDS = 13 };
typedef word mpi_function(word, word, word, word, word, word, word, word, word, word, word, word, word);

enum method { BY_REQUEST, BY_TWO_REQUESTS, BY_TESTS, BY_THREAD, AS_COLLECTIVE };

struct routine {
    enum method method;
    const char *twin; // that does not block, as in "Irecv" or "Testall"
    int count;        // of its arguments in C
    bool has_status;  // as the last of those
    int position;     // of the communicator; for BY_TESTS, of the twin's flag
};

struct entry {
    const struct routine *routine;
    const char *symbol, *suffix;
    bool is_fortran; // it then has one more argument, for the error code

    atomic_bool is_resolved;
    // Racing threads store the same values.
    _Atomic(mpi_function *) next;
    _Atomic(mpi_function *) twin, send, test, wait, cancel; // of the profiling interface
    atomic_bool passes_through;
};

void entry_resolve(struct entry *entry);

// Of the MPI that the program has loaded. They say why, the first time that the answer is no.
bool mpi_allows_threads(void);
// Whether an error in a request on this communicator goes to the same handler as one in a blocking call.
bool mpi_keeps_handler(const struct entry *entry, word communicator);
