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

enum method { BY_REQUEST, BY_TWO_REQUESTS, BY_TESTS, BY_TESTS_OF_ALL, BY_TESTS_OF_ANY, BY_THREAD, AS_COLLECTIVE };

// Of the profiling interface. Only MPI_Sendrecv needs those from CANCEL on.
enum helper { TWIN, TEST, WAIT, CANCEL, FREE, START_SEND, PREPARE_SEND, RECEIVE, HELPERS };

struct routine {
    enum method method;
    const char *twin; // that does not block, as in "Irecv" or "Testall"
    int count;        // of its arguments in C
    bool has_status;  // as the last of those
    int position;     // of the communicator; for a test, of the twin's flag
};

struct entry {
    const struct routine *routine;
    const char *symbol, *suffix;
    bool is_fortran; // it then has one more argument, for the error code

    atomic_bool is_resolved;
    // Racing threads store the same values.
    _Atomic(mpi_function *) next;
    _Atomic(mpi_function *) functions[HELPERS];
    atomic_bool passes_through;
};

void entry_resolve(struct entry *entry);

static inline int integer_of(const struct entry *entry, word argument)
{
    return entry->is_fortran ? *(const int *)argument : (int)argument;
}

// A function of the program's MPI, or null.
void *mpi_find(const char *name);
void *mpi_find_variable(const char *name);

#define LOOK_UP_ONCE(finder, name)                                                                                     \
    (__extension__({                                                                                                   \
        static _Atomic(void *) address_;                                                                               \
        static atomic_bool is_known_;                                                                                  \
        if (!load_acquire(&is_known_)) {                                                                               \
            address_ = finder(name);                                                                                   \
            is_known_ = true;                                                                                          \
        }                                                                                                              \
        load_relaxed(&address_);                                                                                       \
    }))
#define FIND(name) ((__typeof__(name) *)LOOK_UP_ONCE(mpi_find, #name))
#define FIND_POINTER(name) ((void *const *)LOOK_UP_ONCE(mpi_find_variable, #name))

// Says why, the first time that the answer is no.
bool mpi_allows_threads(void);
// Whether an error in a request on this communicator goes to the same handler as one in a blocking call.
bool mpi_keeps_handler(const struct entry *entry, word communicator);
