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
#include "mpi/arrays.h"

#include <mpi.h>
#include <pthread.h>
#include <ulmt.h>

// Positions among the arguments: of a send or a receive, of MPI_Sendrecv, and of MPI_Waitany and MPI_Waitsome.
enum { PEER = 3, HALF = 5, COMMUNICATOR = 2 * HALF, OUTCOME = 2 };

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
    struct scan scan;
    MPI_Status unwanted;
    pthread_t thread;
    atomic_bool has_returned;
};

static word apply(mpi_function *function, const word a[MOST_WORDS])
{
    return function(a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7], a[8], a[9], a[10], a[11], a[12]);
}

// With one more argument at `position`, unless that is negative. Returns the error code, in either language.
static int invoke(const struct call *call, mpi_function *function, const word *given, int count, int position,
                  void *more)
{
    word arguments[MOST_WORDS] = {0};
    int length = 0;
    for (int i = 0; i <= count; i++) {
        if (i == position)
            arguments[length++] = (word)more;
        if (i < count)
            arguments[length++] = given[i];
    }
    MPI_Fint error = MPI_SUCCESS;
    arguments[length] = (word)&error;
    int result = (int)apply(function, arguments);
    return call->entry->is_fortran ? (int)error : result;
}

static mpi_function *helper_of(const struct call *call, enum helper helper)
{
    return load_relaxed(&call->entry->functions[helper]);
}

#define INVOKE(call, helper, ...)                                                                                      \
    invoke(call, helper_of(call, helper), (word[]){__VA_ARGS__}, COUNT_OF(((word[]){__VA_ARGS__})), -1, NULL)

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
        INVOKE(call, CANCEL, (word)&call->requests[0].handle);
        INVOKE(call, WAIT, (word)&call->requests[0].handle, (word)&call->unwanted);
    }
    return end_with(call, error);
}

static bool complete_requests(struct call *call, bool may_block)
{
    while (call->open) {
        struct request *request = &call->requests[call->open - 1];
        word is_complete = true;
        int error = may_block ? INVOKE(call, WAIT, (word)&request->handle, request->status)
                              : INVOKE(call, TEST, (word)&request->handle, (word)&is_complete, request->status);
        if (!error && !is_complete)
            return false;
        call->open--;
        if (error)
            return fail_with(call, error);
    }
    return end_with(call, MPI_SUCCESS);
}

static struct request *next_request(struct call *call, bool gives_status)
{
    struct request *request = &call->requests[call->open];
    word status = gives_status ? call->given[call->entry->routine->count - 1] : (word)&call->unwanted;
    *request = (struct request){.status = status};
    return request;
}

// After a handler of the program's has seen an error, MPICH returns success, but no request.
static bool is_posted(struct call *call, int error)
{
    bool has_request = !error && call->requests[call->open].handle;
    if (has_request)
        call->open++;
    else
        fail_with(call, error);
    return has_request;
}

static bool post(struct call *call)
{
    const struct routine *routine = call->entry->routine;
    int count = routine->count - routine->has_status;
    call->stage = REQUESTED;
    struct request *request = next_request(call, routine->has_status);
    return !is_posted(call, invoke(call, helper_of(call, TWIN), call->given, count, count, &request->handle)) ||
           complete_requests(call, false);
}

// MPICH 4.0 gives the request for such a receive the wrong status.
static bool is_from_nobody(const struct call *call, const word *receive)
{
    return integer_of(call->entry, receive[PEER]) == MPI_PROC_NULL;
}

static bool post_exchange(struct call *call)
{
    const word *out = call->given, *in = out + HALF, communicator = out[COMMUNICATOR];
    call->stage = REQUESTED;
    // A receive cannot always be taken back, so the send's arguments are checked first.
    word trial = 0;
    int error = INVOKE(call, PREPARE_SEND, out[0], out[1], out[2], out[3], out[4], communicator, (word)&trial);
    if (error || !trial)
        return end_with(call, error);
    INVOKE(call, FREE, (word)&trial);
    struct request *request = next_request(call, true);
    bool is_instant = is_from_nobody(call, in);
    error = INVOKE(call, is_instant ? RECEIVE : TWIN, in[0], in[1], in[2], in[3], in[4], communicator,
                   is_instant ? request->status : (word)&request->handle);
    if (is_instant ? error : !is_posted(call, error))
        return end_with(call, error);
    request = next_request(call, false);
    error = INVOKE(call, START_SEND, out[0], out[1], out[2], out[3], out[4], communicator, (word)&request->handle);
    return !is_posted(call, error) || complete_requests(call, false);
}

static bool call_test(struct call *call, int *error)
{
    const struct routine *routine = call->entry->routine;
#ifdef OPEN_MPI
    if (routine->method == BY_TESTS_OF_ALL)
        return test_each_for_all(call->entry, call->given, &call->scan, error);
    if (routine->method == BY_TESTS_OF_ANY)
        return test_each_for_any(call->entry, call->given, error);
#endif
    word has_passed = true; // as it stays if a handler has swallowed an error
    *error = invoke(call, helper_of(call, TWIN), call->given, routine->count, routine->position, &has_passed);
    return *error || (routine->position < 0 ? *(const int *)call->given[OUTCOME] : has_passed);
}

static bool decline(struct call *call)
{
    call->stage = DECLINED;
    return true;
}

static bool test_once(struct call *call)
{
    enum method method = call->entry->routine->method;
    int error = MPI_SUCCESS;
    bool is_over = call_test(call, &error);
    call->stage = TESTING;
    if (is_over && !error && method == BY_TESTS_OF_ALL)
        mark_all_successful(call->entry, call->given);
    if (is_over && !error && method == BY_TESTS_OF_ANY && *(const int *)call->given[OUTCOME] == MPI_UNDEFINED)
        return decline(call); // it will not block, and writes the empty status that a test may not
    return is_over && end_with(call, error);
}

static void *make_on_thread(void *record)
{
    struct call *call = record;
    call->error = invoke(call, load_relaxed(&call->entry->next), call->given, call->entry->routine->count, -1, NULL);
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
    if (!mpi_allows_threads())
        return decline(call);
    if (routine->method == BY_THREAD || routine->method == AS_COLLECTIVE)
        return changes_form(routine) ? post(call) : start_thread(call);
    if (routine->method != BY_REQUEST && routine->method != BY_TWO_REQUESTS)
        return test_once(call);
    if (routine->position >= 0 && !mpi_keeps_handler(call->entry, call->given[routine->position]))
        return start_thread(call);
    if (routine->method == BY_TWO_REQUESTS)
        return post_exchange(call);
    return routine->position >= 0 && is_from_nobody(call, call->given) ? decline(call) : post(call);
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
    call.open = 0;
    call.scan = (struct scan){0};
    ulmt_suspend_until(is_over, &call);
    // If the task could not be suspended after all, it finishes what it has begun.
    if (call.stage <= DECLINED && changes_form(entry->routine))
        post(&call);
    while (call.stage == TESTING)
        test_once(&call);
    if (likely(call.stage <= DECLINED))
        return apply(load_relaxed(&entry->next), given);
    if (call.stage == REQUESTED)
        complete_requests(&call, true);
    if (call.stage == ON_THREAD)
        pthread_join(call.thread, NULL);
    MPI_Fint *error = entry->is_fortran ? (MPI_Fint *)given[entry->routine->count] : NULL; // optional in mpi_f08
    if (error)
        *error = call.error;
    return call.error;
}
