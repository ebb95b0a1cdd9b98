// An OMPT tool that aborts at the first event which OpenMP does not allow there, and prints how many of each kind it
// saw. It is built with LLVM's header, so it also checks libulmt's numbers. Like real tools, it uses a mutex and
// thread-local storage in its callbacks.
#include "check.h"

#include <dlfcn.h>
#include <omp-tools.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <string.h>
#include <unistd.h>

enum { MOST_OPEN = 256, MOST_COUNTS = 128, SYNC = 100, WAIT = 200, WORK = 300 };

struct task {
    int flags, depth, open[MOST_OPEN]; // the constructs that it is in
    bool has_started, is_running, is_detached, is_fulfilled;
    struct region *region;
    struct task *outer; // of an implicit task: what its thread ran before
};

struct region {
    int members, size, tasks;
    struct task *opener;
};

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static _Thread_local struct task *running;
static _Thread_local bool has_begun;
static int threads;
static atomic_int in_callbacks;
static struct {
    char name[48];
    long count;
} counts[MOST_COUNTS];

static ompt_get_task_info_t get_task_info;
static ompt_get_parallel_info_t get_parallel_info;
static ompt_get_thread_data_t get_thread_data;
static ompt_get_state_t get_state;

#define LOCKED                                                                                                         \
    CHECK(has_begun);                                                                                                  \
    __attribute__((cleanup(unlock), unused)) int locked = pthread_mutex_lock(&mutex)

static void unlock(const int *result)
{
    CHECK(*result == 0 && pthread_mutex_unlock(&mutex) == 0);
}

static void add(const char *event, const char *kind, long amount)
{
    char name[sizeof counts[0].name];
    snprintf(name, sizeof name, "%s%s%s", event, *kind ? "." : "", kind);
    int index = 0;
    while (counts[index].name[0] && strcmp(counts[index].name, name) != 0)
        CHECK(++index < MOST_COUNTS);
    memcpy(counts[index].name, name, sizeof name);
    counts[index].count += amount;
}

static void count(const char *event, const char *kind)
{
    add(event, kind, 1);
}

// An address in the program, not in the runtime.
static void check_code(const void *code)
{
    Dl_info info;
    if (getenv("CHECKER_LOOKS_UP_CODE"))
        CHECK(dladdr(code, &info) && !strstr(basename(info.dli_fname), "lib"));
}

static void check_running(const ompt_data_t *data)
{
    ompt_data_t *task = NULL, *region = NULL;
    int flags = 0;
    CHECK(running && data->ptr == running && running->is_running);
    CHECK_EQ(get_task_info(0, &flags, &task, NULL, &region, NULL), 2);
    CHECK(task == data && flags == running->flags && region->ptr == running->region);
}

static void nest(ompt_scope_endpoint_t endpoint, int construct)
{
    if (endpoint == ompt_scope_begin) {
        CHECK(running->depth < MOST_OPEN);
        running->open[running->depth++] = construct;
    } else {
        CHECK(endpoint == ompt_scope_end && running->depth > 0);
        CHECK_EQ(running->open[--running->depth], construct);
    }
}

static void *allocate(size_t size)
{
    void *block = calloc(1, size);
    CHECK(block);
    return block;
}

// How C++ has a thread_local object destroyed.
int __cxa_thread_atexit_impl(void (*destroy)(void *), void *object, void *library);

static void check_has_ended(void *unused)
{
    CHECK(!has_begun && !unused);
}

static void on_thread_begin(ompt_thread_t kind, ompt_data_t *data)
{
    CHECK(!has_begun && !data->value && get_thread_data() == data);
    has_begun = true;
    LOCKED;
    data->ptr = &has_begun;
    if (kind == ompt_thread_worker && getenv("CHECKER_HAS_THREAD_OBJECTS"))
        CHECK(__cxa_thread_atexit_impl(check_has_ended, NULL, &mutex) == 0);
    threads++;
    count("thread", kind == ompt_thread_initial ? "initial" : kind == ompt_thread_worker ? "worker" : "?");
}

static void on_thread_end(ompt_data_t *data)
{
    LOCKED;
    CHECK(data->ptr == &has_begun && !running);
    has_begun = false;
    threads--;
}

static void on_parallel_begin(ompt_data_t *task, const ompt_frame_t *frame, ompt_data_t *data, unsigned requested,
                              int flags, const void *code)
{
    LOCKED;
    check_running(task);
    check_code(code);
    CHECK(!data->value && requested > 0 && (flags & ompt_parallel_team) && frame->enter_frame.ptr);
    struct region *region = data->ptr = allocate(sizeof *region);
    region->opener = running;
    count("parallel", "");
}

static void on_parallel_end(ompt_data_t *data, ompt_data_t *task, int flags, const void *code)
{
    LOCKED;
    check_running(task);
    check_code(code);
    struct region *region = data->ptr;
    CHECK(region->opener == running && region->members == 0 && region->size > 0 && (flags & ompt_parallel_team));
    CHECK_EQ(region->tasks, 0);
    free(region);
}

static void on_implicit_task(ompt_scope_endpoint_t endpoint, ompt_data_t *region_data, ompt_data_t *data, unsigned size,
                             unsigned index, int flags)
{
    LOCKED;
    if (endpoint == ompt_scope_end) {
        check_running(data);
        struct task *task = running;
        CHECK(task->depth == 0 && task->flags == flags);
        task->region->members--;
        running = task->outer;
        if (flags == ompt_task_initial)
            free(task->region);
        free(task);
        return;
    }
    CHECK(!data->value && (flags == ompt_task_initial ? size == 1 && index == 1 : index < size));
    if (flags == ompt_task_initial)
        region_data->ptr = allocate(sizeof(struct region));
    struct task *task = data->ptr = allocate(sizeof *task);
    *task = (struct task){.flags = flags, .is_running = true, .region = region_data->ptr, .outer = running};
    task->region->members++;
    task->region->size = (int)size;
    running = task;
    check_running(data);
    int team_size = 0;
    CHECK(get_parallel_info(0, NULL, &team_size) == 2 && team_size == (int)size);
    count("implicit", flags == ompt_task_initial ? "initial" : "member");
}

static void on_task_create(ompt_data_t *creator, const ompt_frame_t *frame, ompt_data_t *data, int flags,
                           int has_dependences, const void *code)
{
    LOCKED;
    check_running(creator);
    check_code(code);
    CHECK(!data->value && (flags & ompt_task_explicit));
    CHECK((char *)frame->enter_frame.ptr > (char *)__builtin_frame_address(0));
    CHECK(!frame->exit_frame.ptr || frame->exit_frame.ptr >= frame->enter_frame.ptr);
    struct task *task = data->ptr = allocate(sizeof *task);
    *task = (struct task){.flags = flags, .region = running->region};
    task->region->tasks++;
    count("task", "");
    add("task", "undeferred", (flags & ompt_task_undeferred) != 0);
    add("task", "untied", (flags & ompt_task_untied) != 0);
    add("task", "final", (flags & ompt_task_final) != 0);
    add("task", "dependent", has_dependences != 0);
}

// Its ancestors end with an initial task.
static void check_ancestors(void)
{
    int flags = 0;
    for (int level = 0; get_task_info(level, &flags, NULL, NULL, NULL, NULL) == 2;)
        level++;
    CHECK_EQ(flags, ompt_task_initial);
}

static void on_task_schedule(ompt_data_t *prior_data, ompt_task_status_t status, ompt_data_t *next_data)
{
    static const char *const names[] = {
        [ompt_task_complete] = "complete", [ompt_task_yield] = "yield",   [ompt_task_cancel] = "cancel",
        [ompt_task_detach] = "detach",     [ompt_task_switch] = "switch", [ompt_task_early_fulfill] = "early",
        [ompt_task_late_fulfill] = "late"};
    LOCKED;
    struct task *prior = prior_data->ptr;
    count("schedule", names[status]);
    if (status == ompt_task_early_fulfill || status == ompt_task_late_fulfill) {
        CHECK(!next_data && !prior->is_fulfilled && prior->is_detached == (status == ompt_task_late_fulfill));
        prior->is_fulfilled = true;
    } else {
        struct task *next = next_data->ptr;
        CHECK(prior == running && prior->is_running && !next->is_running && !next->is_detached);
        add("schedule", "resumed",
            next->has_started && (next->flags & ompt_task_explicit) && status != ompt_task_complete);
        prior->is_running = false;
        prior->is_detached = status == ompt_task_detach;
        next->is_running = next->has_started = true;
        running = next;
        check_running(next_data);
        check_ancestors();
    }
    if (status == ompt_task_complete || status == ompt_task_cancel || status == ompt_task_late_fulfill) {
        CHECK((prior->flags & ompt_task_explicit) && prior->depth == 0);
        prior->region->tasks--;
        free(prior);
        prior_data->ptr = NULL;
    }
}

static void on_dependences(ompt_data_t *data, const ompt_dependence_t *dependences, int length)
{
    static const char *const names[] = {[ompt_dependence_type_in] = "in",
                                        [ompt_dependence_type_inout] = "inout",
                                        [ompt_dependence_type_source] = "source",
                                        [ompt_dependence_type_sink] = "sink"};
    LOCKED;
    const struct task *task = data->ptr;
    CHECK(length > 0 && (task == running || !task->has_started));
    for (int index = 0; index < length; index++)
        count("depend", dependences[index].dependence_type <= ompt_dependence_type_sink
                            ? names[dependences[index].dependence_type]
                            : "other");
}

static void on_task_dependence(ompt_data_t *source, ompt_data_t *sink)
{
    LOCKED;
    CHECK(source->ptr && !((struct task *)sink->ptr)->has_started);
    count("edge", "");
}

static void on_sync_region(ompt_sync_region_t kind, ompt_scope_endpoint_t endpoint, ompt_data_t *region,
                           ompt_data_t *task, const void *code)
{
    static const char *const names[] = {[ompt_sync_region_barrier_explicit] = "explicit",
                                        [ompt_sync_region_barrier_implementation] = "barrier",
                                        [ompt_sync_region_taskwait] = "taskwait",
                                        [ompt_sync_region_taskgroup] = "taskgroup",
                                        [ompt_sync_region_barrier_implicit_workshare] = "workshare",
                                        [ompt_sync_region_barrier_implicit_parallel] = "closing"};
    LOCKED;
    check_running(task);
    check_code(code);
    bool ends_region = kind == ompt_sync_region_barrier_implicit_parallel && endpoint == ompt_scope_end;
    CHECK(ends_region ? !region && running->region->tasks == 0 : region->ptr == running->region);
    nest(endpoint, SYNC + (int)kind);
    add("sync", names[kind], endpoint == ompt_scope_begin);
}

static void on_sync_region_wait(ompt_sync_region_t kind, ompt_scope_endpoint_t endpoint, ompt_data_t *region,
                                ompt_data_t *task, const void *code)
{
    (void)region, (void)code;
    LOCKED;
    check_running(task);
    CHECK(endpoint == ompt_scope_end || running->open[running->depth - 1] == SYNC + (int)kind);
    CHECK(kind != ompt_sync_region_taskwait || get_state(NULL) == ompt_state_wait_taskwait);
    nest(endpoint, WAIT + (int)kind);
}

static void on_work(ompt_work_t kind, ompt_scope_endpoint_t endpoint, ompt_data_t *region, ompt_data_t *task,
                    uint64_t amount, const void *code)
{
    static const char *const names[] = {[ompt_work_loop] = "loop",
                                        [ompt_work_sections] = "sections",
                                        [ompt_work_single_executor] = "single",
                                        [ompt_work_single_other] = "other",
                                        [ompt_work_taskloop] = "taskloop"};
    LOCKED;
    check_running(task);
    check_code(code);
    CHECK(region->ptr == running->region);
    nest(endpoint, WORK + (int)kind);
    add("work", names[kind], endpoint == ompt_scope_begin ? (long)amount : 0);
}

static void count_mutex(const char *event, ompt_mutex_t kind, ompt_wait_id_t id, const void *code)
{
    static const char *const names[] = {
        [ompt_mutex_lock] = "lock",           [ompt_mutex_test_lock] = "test",    [ompt_mutex_nest_lock] = "nest",
        [ompt_mutex_test_nest_lock] = "test", [ompt_mutex_critical] = "critical", [ompt_mutex_atomic] = "atomic",
        [ompt_mutex_ordered] = "ordered"};
    LOCKED;
    CHECK(id && running);
    if (running->flags != ompt_task_initial)
        check_code(code);
    count(event, names[kind]);
}

static void on_lock_init(ompt_mutex_t kind, unsigned hint, unsigned implementation, ompt_wait_id_t id, const void *code)
{
    (void)hint, (void)implementation;
    count_mutex("init", kind, id, code);
}

static void on_lock_destroy(ompt_mutex_t kind, ompt_wait_id_t id, const void *code)
{
    count_mutex("destroy", kind, id, code);
}

static void on_mutex_acquire(ompt_mutex_t kind, unsigned hint, unsigned implementation, ompt_wait_id_t id,
                             const void *code)
{
    (void)hint, (void)implementation;
    ompt_wait_id_t awaited = 0;
    CHECK(kind != ompt_mutex_critical || (get_state(&awaited) == ompt_state_wait_critical && awaited == id));
    count_mutex("acquire", kind, id, code);
}

static void on_mutex_acquired(ompt_mutex_t kind, ompt_wait_id_t id, const void *code)
{
    CHECK(get_state(NULL) <= ompt_state_work_parallel);
    if (getenv("CHECKER_DAWDLES")) {
        in_callbacks++;
        usleep(20000);
        in_callbacks--;
    }
    count_mutex("acquired", kind, id, code);
}

static void on_mutex_released(ompt_mutex_t kind, ompt_wait_id_t id, const void *code)
{
    count_mutex("released", kind, id, code);
}

static void on_nest_lock(ompt_scope_endpoint_t endpoint, ompt_wait_id_t id, const void *code)
{
    count_mutex(endpoint == ompt_scope_begin ? "deeper" : "shallower", ompt_mutex_nest_lock, id, code);
}

static void on_cancel(ompt_data_t *task, int flags, const void *code)
{
    LOCKED;
    check_running(task);
    check_code(code);
    if (flags & ompt_cancel_activated)
        count("cancel", flags & ompt_cancel_taskgroup ? "taskgroup" : flags & ompt_cancel_loop ? "loop" : "other");
}

static void check_inquiry(ompt_function_lookup_t lookup)
{
#define MUST_EXIST(name) CHECK(lookup(#name));
    FOREACH_OMPT_INQUIRY_FN(MUST_EXIST)
    CHECK(!lookup("ompt_no_such_function"));
    CHECK(((ompt_get_num_procs_t)lookup("ompt_get_num_procs"))() > 0);
    int state = ompt_state_undefined, states = 0;
    for (const char *name; ((ompt_enumerate_states_t)lookup("ompt_enumerate_states"))(state, &state, &name); states++)
        CHECK((state == ompt_state_wait_taskwait) == (strcmp(name, "ompt_state_wait_taskwait") == 0));
    CHECK(states > 10);
}

static int initialize(ompt_function_lookup_t lookup, int device, ompt_data_t *data)
{
    (void)device;
    check_inquiry(lookup);
    get_task_info = (ompt_get_task_info_t)lookup("ompt_get_task_info");
    get_parallel_info = (ompt_get_parallel_info_t)lookup("ompt_get_parallel_info");
    get_thread_data = (ompt_get_thread_data_t)lookup("ompt_get_thread_data");
    get_state = (ompt_get_state_t)lookup("ompt_get_state");
    ompt_set_callback_t set = (ompt_set_callback_t)lookup("ompt_set_callback");
#define SET(name) CHECK(set(ompt_callback_##name, (ompt_callback_t)on_##name) >= ompt_set_sometimes)
    SET(thread_begin), SET(thread_end), SET(parallel_begin), SET(parallel_end), SET(implicit_task), SET(task_create);
    SET(task_schedule), SET(dependences), SET(task_dependence), SET(sync_region), SET(sync_region_wait), SET(work);
    SET(lock_init), SET(lock_destroy), SET(mutex_acquire), SET(mutex_acquired), SET(mutex_released), SET(nest_lock);
    SET(cancel);
    CHECK_EQ(set(ompt_callback_flush, abort), ompt_set_never);
    CHECK_EQ(set(ompt_callback_masked, abort), ompt_set_never);
    CHECK_EQ(set((ompt_callbacks_t)0, abort), ompt_set_error);
    // Tools do call OpenMP's routines, though they should not.
    int (*most_threads)(void) = (int (*)(void))dlsym(RTLD_DEFAULT, "omp_get_max_threads");
    CHECK(!most_threads || most_threads() > 0);
    data->value = 42;
    return getenv("CHECKER_GIVES_UP") == NULL;
}

static int by_name(const void *first, const void *second)
{
    return strcmp(first, second);
}

static void finalize(ompt_data_t *data)
{
    CHECK_EQ(data->value, 42);
    CHECK_EQ(in_callbacks, 0);
    CHECK(pthread_mutex_lock(&mutex) == 0);
    qsort(counts, MOST_COUNTS, sizeof counts[0], by_name);
    for (int index = 0; index < MOST_COUNTS; index++)
        if (counts[index].count)
            fprintf(stderr, "%s=%ld\n", counts[index].name, counts[index].count);
    fprintf(stderr, "threads left=%d\n", threads);
    CHECK(pthread_mutex_unlock(&mutex) == 0);
}

ompt_start_tool_result_t *ompt_start_tool(unsigned version, const char *runtime)
{
    static ompt_start_tool_result_t tool = {initialize, finalize, {0}};
    CHECK(version >= 201811 && strstr(runtime, "libulmt"));
    return getenv("CHECKER_DECLINES") ? NULL : &tool;
}
