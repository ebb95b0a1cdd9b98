// A blocking call becomes its non-blocking twin and tests of that, under ulmt_suspend_until. Only the first test starts
// anything, so a caller that cannot be suspended makes its own call unchanged.
//
// Each wait has its own MPI_Test. (Turned down: one MPI_Testsome for all. It is three times as quick, but reports
// errors with other codes, and in MPICH to another handler.)
//
// A blocking collective does not match a non-blocking one, and we cannot know that the other ranks have this library.
// So a collective keeps its form, and is made by a thread of its own while the task is suspended, unless the user has
// promised that every rank will change all of them.
#include "mpi/call.h"

#include "base/options.h"

#include <mpi.h>
#include <pthread.h>
#include <ulmt.h>

// The positions of MPI_Sendrecv's arguments, and of MPI_Waitsome's result.
enum { HALF = 5, COMMUNICATOR = 2 * HALF, COMPLETED = 2 };

enum stage { NOT_BEGUN, DECLINED, TESTING, REQUESTED, ON_THREAD, ENDED };

struct request {
    word handle;
    word status;
};

struct call {
    struct entry *entry;
    const word *given;
    enum stage stage;
    int error;
    int open; // requests, which are completed from the last to the first
    struct request requests[2];
    MPI_Status unwanted;
    pthread_t thread;
    atomic_bool has_returned;
};

static word apply(mpi_function *function, const word a[MOST_WORDS])
{
    return function(a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7], a[8], a[9], a[10], a[11], a[12]);
}

// Returns the error code, in either language.
static int invoke(const struct call *call, mpi_function *function, word arguments[MOST_WORDS], int count)
{
    MPI_Fint error = MPI_SUCCESS;
    arguments[count] = (word)&error;
    int result = (int)apply(function, arguments);
    return call->entry->is_fortran ? (int)error : result;
}

#define INVOKE(call, function, ...)                                                                                    \
    invoke(call, (call)->entry->function, (word[MOST_WORDS]){__VA_ARGS__}, COUNT_OF(((word[]){__VA_ARGS__})))

// With one more argument at `position`, unless that is negative.
static int invoke_with(const struct call *call, mpi_function *function, int count, int position, void *more)
{
    word arguments[MOST_WORDS] = {0};
    int length = 0;
    for (int i = 0; i <= count; i++) {
        if (i == position)
            arguments[length++] = (word)more;
        if (i < count)
            arguments[length++] = call->given[i];
    }
    return invoke(call, function, arguments, length);
}

static bool end_with(struct call *call, int error)
{
    call->error = error;
    call->stage = ENDED;
    return true;
}

// MPI_Sendrecv's receive must not outlive the call, if its send has failed.
static bool fail_with(struct call *call, int error)
{
    if (call->open) {
        INVOKE(call, cancel, (word)&call->requests[0].handle);
        INVOKE(call, wait, (word)&call->requests[0].handle, (word)&call->unwanted);
    }
    return end_with(call, error);
}

static bool complete_requests(struct call *call, bool may_block)
{
    while (call->open) {
        struct request *request = &call->requests[call->open - 1];
        word is_complete = may_block;
        int error = may_block ? INVOKE(call, wait, (word)&request->handle, request->status)
                              : INVOKE(call, test, (word)&request->handle, (word)&is_complete, request->status);
        if (!error && !is_complete)
            return false;
        call->open--;
        if (error)
            return fail_with(call, error);
    }
    return end_with(call, MPI_SUCCESS);
}

static bool post(struct call *call)
{
    const struct routine *routine = call->entry->routine;
    const word *a = call->given;
    struct request *first = &call->requests[0], *second = &call->requests[1];
    int count = routine->count - routine->has_status;
    *first = *second = (struct request){.status = (word)&call->unwanted};
    if (routine->has_status)
        first->status = a[count];
    call->stage = REQUESTED;
    call->open = 0;
    bool has_two = routine->method == BY_TWO_REQUESTS;
    const word *b = a + HALF;
    int error = has_two ? INVOKE(call, twin, b[0], b[1], b[2], b[3], b[4], a[COMMUNICATOR], (word)&first->handle)
                        : invoke_with(call, call->entry->twin, count, count, &first->handle);
    call->open += !error;
    if (has_two && !error) {
        error = INVOKE(call, send, a[0], a[1], a[2], a[3], a[4], a[COMMUNICATOR], (word)&second->handle);
        call->open += !error;
    }
    return error ? fail_with(call, error) : complete_requests(call, false);
}

static bool test_once(struct call *call)
{
    const struct routine *routine = call->entry->routine;
    word has_passed = false;
    int error = invoke_with(call, call->entry->twin, routine->count, routine->position, &has_passed);
    bool is_over = error || (routine->position < 0 ? *(const int *)call->given[COMPLETED] : has_passed);
    return is_over && end_with(call, error);
}

static void *make_on_thread(void *record)
{
    struct call *call = record;
    call->error = invoke_with(call, call->entry->next, call->entry->routine->count, -1, NULL);
    store_release(&call->has_returned, true);
    return NULL;
}

static bool start_thread(struct call *call)
{
    store_relaxed(&call->has_returned, false);
    call->stage = pthread_create(&call->thread, NULL, make_on_thread, call) ? DECLINED : ON_THREAD;
    return call->stage == DECLINED;
}

static bool changes_form(const struct routine *routine)
{
    return routine->method == AS_COLLECTIVE && options.mpi_collectives == COLLECTIVES_NONBLOCKING;
}

static bool begin(struct call *call)
{
    const struct routine *routine = call->entry->routine;
    if (!mpi_allows_threads()) {
        call->stage = DECLINED;
        return true;
    }
    switch (routine->method) {
    case BY_TESTS:
        call->stage = TESTING;
        return test_once(call);
    case BY_REQUEST:
    case BY_TWO_REQUESTS:
        if (routine->position < 0 || mpi_keeps_handler(call->entry, call->given[routine->position]))
            return post(call);
        return start_thread(call);
    default:
        return changes_form(routine) ? post(call) : start_thread(call);
    }
}

static int is_over(void *record)
{
    struct call *call = record;
    switch (call->stage) {
    case NOT_BEGUN:
        return begin(call);
    case TESTING:
        return test_once(call);
    case REQUESTED:
        return complete_requests(call, false);
    default:
        return load_acquire(&call->has_returned);
    }
}

word call_make(struct entry *entry, const word given[MOST_WORDS])
{
    if (unlikely(!load_acquire(&entry->is_resolved)))
        entry_resolve(entry);
    if (unlikely(load_relaxed(&entry->passes_through)))
        return apply(load_relaxed(&entry->next), given);
    struct call call;
    call.entry = entry;
    call.given = given;
    call.stage = NOT_BEGUN;
    ulmt_suspend_until(is_over, &call);
    if (likely(call.stage <= TESTING) && !changes_form(entry->routine))
        return apply(load_relaxed(&entry->next), given);
    if (call.stage <= TESTING)
        post(&call);
    if (call.stage == REQUESTED)
        complete_requests(&call, true);
    if (call.stage == ON_THREAD)
        pthread_join(call.thread, NULL);
    MPI_Fint *error = entry->is_fortran ? (MPI_Fint *)given[entry->routine->count] : NULL; // optional in mpi_f08
    if (error)
        *error = call.error;
    return call.error;
}
