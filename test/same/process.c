// A program finds its stacks, its limits and its signals as it left them.
#include "stage.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <time.h>

static struct {
    char *low;
    size_t size;
} stacks[MOST_THREADS];
static atomic_int ended;

static void check_stack(void)
{
    int number = bind_to_thread();
    CHECK((size_t)((char *)__builtin_frame_address(0) - stacks[number].low) < stacks[number].size);
}

// It asks only at the end, since that binds it.
static void wait_in_every_way(int depth)
{
    for (int half = 0; half < 2 && depth; half++)
        start(wait_in_every_way, depth - 1, 0);
#pragma omp taskyield
#pragma omp critical
    ended++;
    if (depth == 3)
        usleep(100);
#pragma omp taskwait
    check_stack();
}

static void tasks_on_thread_stack(void)
{
    enum { DEPTH = 8 };
#pragma omp parallel
    {
        pthread_attr_t attributes;
        int number = omp_get_thread_num();
        CHECK_EQ(pthread_getattr_np(pthread_self(), &attributes), 0);
        CHECK_EQ(pthread_attr_getstack(&attributes, (void **)&stacks[number].low, &stacks[number].size), 0);
        pthread_attr_destroy(&attributes);
#pragma omp single
        start(wait_in_every_way, DEPTH, 0);
    }
    CHECK_EQ(ended, (2 << DEPTH) - 1);
}

// By the kernel's account, since sigaction is wrapped.
static bool has_handler(int number)
{
    struct {
        void (*handler)(int);
        unsigned long flags, restorer, mask;
    } action = {0};
    CHECK_EQ(raw_call(SYS_rt_sigaction, number, 0, (long)&action, sizeof action.mask), 0);
    return action.handler != SIG_DFL && action.handler != SIG_IGN;
}

static void check_nothing_extra(int unused)
{
    (void)unused;
    CHECK_EQ(process_status("Threads:"), omp_get_num_threads());
    bool has_outputs = getenv("ULMT_STATS") || getenv("ULMT_TRACE");
    for (int number = 1; number <= SIGRTMAX; number++)
        CHECK(!has_handler(number) || (number > SIGSYS && number < SIGRTMIN) || // libc's own
              (has_outputs && (number == SIGTERM || number == SIGINT)));
    stack_t stack;
    CHECK(sigaltstack(NULL, &stack) == 0 && (stack.ss_flags & SS_DISABLE));
    FILE *timers = fopen("/proc/self/timers", "r");
    CHECK(!timers || (getc(timers) == EOF && fclose(timers) == 0));
}

static void nothing_extra(void)
{
    tasks_on_thread_stack();
    run_pairs(offer_thread, check_nothing_extra);
}

static void set_limit(int resource, rlim_t value)
{
    struct rlimit limit;
    CHECK_EQ(getrlimit(resource, &limit), 0);
    limit.rlim_cur = value;
    if (setrlimit(resource, &limit) != 0)
        exit(CHECK_SKIPPED);
}

// From the top, as a stack grows.
__attribute__((noinline)) static void use_stack(size_t size)
{
    volatile char *frame = __builtin_alloca(size);
    for (size_t at = size; at; at -= 4096)
        frame[at - 1] = 1;
    ended++;
}

static void use_large_frame(int unused)
{
    (void)unused;
    use_stack(24 << 20);
}

static void use_large_frame_later(int pair)
{
    be_set_aside(pair);
    use_large_frame(pair);
}

// For one thread, since only the first thread's stack follows the limit.
static void raised_stack_limit(void)
{
    run_pairs(be_set_aside, do_nothing);
    set_limit(RLIMIT_STACK, 64 << 20);
    run_pairs(use_large_frame_later, use_large_frame);
    CHECK_EQ(ended, 2);
}

// As in a batch job. Stacks that take their address space at once must not take much of it.
static void address_space_limit(void)
{
    const size_t gibibyte = (size_t)1 << 30;
    set_limit(RLIMIT_STACK, RLIM_INFINITY);
    set_limit(RLIMIT_AS, 16 * gibibyte);
    run_pairs(be_set_aside, do_nothing);
    CHECK(mmap(NULL, 13 * gibibyte, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0) != MAP_FAILED);
}

static volatile char (*pages)[4096];

static void map_page(int number, siginfo_t *info, void *context)
{
    (void)number, (void)context;
    use_stack(1 << 20);
    CHECK_EQ(mprotect(info->si_addr, sizeof *pages, PROT_READ | PROT_WRITE), 0);
}

static void touch_page(int pair)
{
    pages[MOST_THREADS + pair][0] = 1;
}

static void touch_page_later(int pair)
{
    be_set_aside(pair);
    pages[pair][0] = 1;
}

// It maps pages on demand, and counts on the room that its thread's stack has.
static void own_fault_handler(void)
{
    pages = mmap(NULL, 2 * MOST_THREADS * sizeof *pages, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK_EQ(sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = map_page, .sa_flags = SA_SIGINFO}, NULL), 0);
    run_pairs(touch_page_later, touch_page);
    CHECK_EQ(ended, 2 * omp_get_max_threads());
}

// Its alternate stack is for other handlers, and far too small for this one.
static void own_alternate_stack(void)
{
    enum { SIZE = 64 << 10, GUARD = 2 << 20 };
#pragma omp parallel
    {
        char *start = mmap(NULL, GUARD + SIZE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        CHECK_EQ(mprotect(start + GUARD, SIZE, PROT_READ | PROT_WRITE), 0);
        CHECK_EQ(sigaltstack(&(stack_t){.ss_sp = start + GUARD, .ss_size = SIZE}, NULL), 0);
    }
    own_fault_handler();
}

enum { HOUR = 3600, WAYS_TO_SLEEP = 4 };
static pthread_t members[MOST_THREADS];

static void sleep_until_signal(int way)
{
    struct timespec time = {.tv_sec = HOUR};
    if (way == 0)
        CHECK(sleep(HOUR) > 0);
    else if (way == 1)
        CHECK(nanosleep(&time, &time) == -1 && errno == EINTR && time.tv_sec > 0);
    else if (way == 2)
        CHECK_EQ(clock_nanosleep(CLOCK_MONOTONIC, 0, &time, NULL), EINTR);
    else
        CHECK(poll(NULL, 0, HOUR * 1000) == -1 && errno == EINTR);
    ended++;
}

// Again and again, since a signal that comes before a sleep does not end it.
static void *signal_members(void *unused)
{
    for (; ended < WAYS_TO_SLEEP * omp_get_max_threads(); usleep(1000))
        for (int number = 0; number < omp_get_max_threads(); number++)
            CHECK_EQ(pthread_kill(members[number], SIGUSR1), 0);
    return unused;
}

static void signal_ends_sleep(void)
{
    pthread_t sender;
    CHECK_EQ(sigaction(SIGUSR1, &(struct sigaction){.sa_handler = do_nothing, .sa_flags = SA_RESTART}, NULL), 0);
#pragma omp parallel
    members[omp_get_thread_num()] = pthread_self();
    CHECK_EQ(pthread_create(&sender, NULL, signal_members, NULL), 0);
#pragma omp parallel
    for (int way = 0; way < WAYS_TO_SLEEP; way++)
        start(sleep_until_signal, way, way % 2);
    CHECK_EQ(pthread_join(sender, NULL), 0);
}

// With a timeout, Linux does not restart a read after a handler.
static int sockets[2];
static atomic_long blocked_thread;
static atomic_int is_about_to_block, interruptions;
static bool (*read_line)(void);

static bool read_by_raw_call(void)
{
    char line[8];
    long result = raw_call(SYS_read, sockets[0], (long)line, sizeof line, 0);
    CHECK(result == 2 || result == -EINTR);
    return result == 2;
}

static FILE *stream;

static bool read_by_fgets(void)
{
    char line[8];
    clearerr(stream);
    return fgets(line, sizeof line, stream);
}

static void block_in_read(int unused)
{
    (void)unused;
    blocked_thread = secret_thread_id();
    is_about_to_block = 1;
    while (!read_line())
        interruptions++;
}

static void start_urgent_task(void)
{
    start(do_nothing, 0, URGENT);
}

static void (*disturb)(void) = start_urgent_task;

// The verdict comes before the line does: a thread that is waking up is no longer blocked, and may be signalled.
static void direct_blocked_task(void)
{
    CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, sockets) == 0 && (stream = fdopen(sockets[0], "r")));
    CHECK_EQ(setsockopt(sockets[0], SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){HOUR, 0}, sizeof(struct timeval)), 0);
    CHECK_EQ(setvbuf(stream, NULL, _IONBF, 0), 0); // so that it blocks in no allocator
    start(block_in_read, 0, 1);
    doze_until(&is_about_to_block, 1);
    while (!thread_sleeps(blocked_thread))
        usleep(100);
    disturb();
    linger();
    CHECK_EQ(interruptions, 0);
    CHECK_EQ(write(sockets[1], "7\n", 2), 2);
}

static void blocked_in_raw_call(void)
{
    read_line = read_by_raw_call;
    direct(1, direct_blocked_task);
}

static void blocked_in_fgets(void)
{
    read_line = read_by_fgets;
    direct(1, direct_blocked_task);
}

static void start_urgent_task_in_child(void)
{
    long child = raw_call(SYS_fork, 0, 0, 0, 0);
    if (child == 0) {
        start_urgent_task();
        _exit(0);
    }
    int status = -1;
    CHECK(waitpid(child, &status, 0) == child && status == 0);
}

static void *preempt_in_own_team(void *unused)
{
    run_pairs(be_set_aside, do_nothing);
    return unused;
}

// No fork handler tells the child that the threads in its records are its parent's.
static void child_of_raw_fork(void)
{
    // The parent has sent signals before, but to other threads, so that none is still on its way.
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, preempt_in_own_team, NULL) == 0 && pthread_join(thread, NULL) == 0);
    disturb = start_urgent_task_in_child;
    blocked_in_raw_call();
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {
        SCENARIO(tasks_on_thread_stack), SCENARIO(nothing_extra),       SCENARIO(raised_stack_limit),
        SCENARIO(address_space_limit),   SCENARIO(own_fault_handler),   SCENARIO(own_alternate_stack),
        SCENARIO(signal_ends_sleep),     SCENARIO(blocked_in_raw_call), SCENARIO(blocked_in_fgets),
        SCENARIO(child_of_raw_fork),
    };
    return run_in_form(argc, argv, scenarios, COUNT_OF(scenarios));
}
