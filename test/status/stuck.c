// Programs that hang on purpose, for status.py. The first argument names one.
#include "check.h"

#include <dlfcn.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <omp.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

// Such a function keeps its name, and ends with no tail call.
#define NAMED __attribute__((noipa, optimize("no-optimize-sibling-calls"))) static

static omp_lock_t left_fork, right_fork;
static pthread_mutex_t table_mutex = PTHREAD_MUTEX_INITIALIZER;
static struct {
    char before[1 << 20];
    omp_lock_t lock;
} far_away;
static int sockets[2];
static atomic_int stage;

static void await_stage(int wanted)
{
    while (stage < wanted)
        continue;
}

NAMED void read_for_ever(void)
{
    char byte;
    CHECK(read(sockets[0], &byte, 1) < 0);
}

NAMED void receive(void)
{
    char byte;
    CHECK(recv(sockets[0], &byte, 1, 0) < 0);
}

NAMED void compute_for_ever(void)
{
    for (stage++; stage;)
        continue;
}

NAMED void dine(omp_lock_t *first, omp_lock_t *second)
{
    omp_set_lock(first);
    stage++;
    await_stage(2);
    omp_set_lock(second);
}

NAMED void locks(void)
{
#pragma omp parallel num_threads(4)
    {
        if (omp_get_thread_num() == 1)
            dine(&left_fork, &right_fork);
        if (omp_get_thread_num() == 2)
            dine(&right_fork, &left_fork);
#pragma omp barrier
        stage++;
    }
}

// Few enough threads to spin on two processors.
NAMED void embrace(void)
{
#pragma omp parallel num_threads(2)
    omp_get_thread_num() ? dine(&right_fork, &left_fork) : dine(&left_fork, &right_fork);
}

NAMED void hold_all(void)
{
    pthread_mutex_lock(&table_mutex);
    omp_set_lock(&far_away.lock);
#pragma omp critical(ledger)
#pragma omp critical
    {
        stage++;
        read_for_ever();
    }
}

NAMED void want_one(int which)
{
    await_stage(1);
    if (which == 1) {
#pragma omp critical(ledger)
        stage++;
    } else if (which == 2) {
#pragma omp critical
        stage++;
    } else if (which == 3) {
        pthread_mutex_lock(&table_mutex);
    } else {
        omp_set_lock(&far_away.lock);
    }
}

NAMED void sections(void)
{
#pragma omp parallel num_threads(5)
    omp_get_thread_num() ? want_one(omp_get_thread_num()) : hold_all();
}

NAMED void join_in_one_way(int way)
{
    omp_event_handle_t event __attribute__((unused)); // nobody fulfils it
    if (way == 0) {
        for (int child = 0; child < 3; child++) {
#pragma omp task detach(event)
            stage++;
        }
#pragma omp taskwait
    } else if (way == 1) {
#pragma omp taskgroup
#pragma omp task detach(event)
        stage++;
    } else if (way == 2) {
#pragma omp task detach(event) depend(out : way)
        stage++;
#pragma omp taskwait depend(in : way)
    } else {
#pragma omp task detach(event) if (0)
        stage++;
    }
}

NAMED void joins(void)
{
#pragma omp parallel num_threads(4)
    join_in_one_way(omp_get_thread_num());
}

NAMED void descend(int depth)
{
    if (!depth)
        read_for_ever();
    for (int child = 0; child < 2; child++) {
#pragma omp task
        descend(depth - 1);
    }
#pragma omp taskwait
}

NAMED void tree(void)
{
#pragma omp parallel num_threads(1)
    descend(3);
}

NAMED void ordered(void)
{
#pragma omp parallel for ordered schedule(static, 1) num_threads(3)
    for (int index = 0; index < 2; index++) {
#pragma omp ordered
        read_for_ever();
    }
}

NAMED void abandoned(void)
{
#pragma omp parallel num_threads(3)
    {
        stage++;
        if (omp_get_thread_num() == 2)
            read_for_ever();
    }
}

NAMED void readers(void)
{
    int count = getenv("READERS") ? (int)strtol(getenv("READERS"), NULL, 10) : 50;
#pragma omp parallel num_threads(2)
#pragma omp single
    for (int index = 0; index < count; index++) {
#pragma omp task untied
        receive();
    }
}

static void forbid_new_threads(void)
{
    pthread_attr_t attributes;
    CHECK_EQ(pthread_attr_init(&attributes), 0);
    CHECK_EQ(pthread_attr_setstacksize(&attributes, (size_t)1 << 60), 0);
    CHECK_EQ(pthread_setattr_default_np(&attributes), 0);
}

NAMED void preempted(void)
{
#pragma omp parallel num_threads(2)
    if (omp_get_thread_num() == 0) {
#pragma omp task priority(1)
        compute_for_ever();
        await_stage(1);
        if (getenv("NO_SPARES"))
            forbid_new_threads();
#pragma omp task priority(7)
        read_for_ever();
        read_for_ever();
    }
}

// No function of libc or libulmt saves rbp on the way.
NAMED void pause_without_libc(void)
{
    long result = SYS_pause;
    __asm__ volatile("syscall" : "+a"(result) : : "rcx", "r11", "memory");
}

NAMED void bare_call(void)
{
#pragma omp parallel num_threads(1)
    pause_without_libc();
}

// Each body ends with its call, which leaves no frame of it.
static void tail_calls(void)
{
#pragma omp parallel num_threads(2)
    if (stage++) {
#pragma omp task if (0)
        pause();
    } else {
        pause();
    }
    stage++;
}

NAMED void region_that_ends(void)
{
#pragma omp parallel num_threads(2)
    stage++;
}

// The list of workers then leads to itself, and that of teams to no memory at all.
NAMED void damaged(void)
{
    region_that_ends();
    const char *root = dlsym(RTLD_DEFAULT, "ulmt_status_root");
    void **roster = *(void **const *)(root + 640); // see struct status_root
    *(void **)roster[0] = roster[0];
    roster[1] = (void *)64;
    pause();
}

NAMED void inner_region(void)
{
#pragma omp parallel num_threads(3)
    {
        if (stage++ == 2)
            compute_for_ever();
#pragma omp barrier
        stage++;
    }
}

NAMED void nested(void)
{
    omp_set_max_active_levels(2);
#pragma omp parallel num_threads(2)
    if (omp_get_thread_num() == 1)
        inner_region();
}

static void *run_team(void *unused)
{
    abandoned();
    return unused;
}

// The first thread ends, and takes its files in /proc with it.
NAMED void two_teams(void)
{
    pthread_t thread;
    for (int team = 0; team < 2; team++)
        CHECK_EQ(pthread_create(&thread, NULL, run_team, NULL), 0);
    pthread_exit(NULL);
}

// Any stop or signal would end the call.
NAMED void serial(void)
{
    region_that_ends();
    epoll_wait(epoll_create1(0), &(struct epoll_event){0}, 1, -1);
}

NAMED void forked(void)
{
    pthread_t thread;
    region_that_ends();
    CHECK_EQ(pthread_create(&thread, NULL, run_team, NULL), 0);
    await_stage(2 + 3);
    if (fork() == 0) {
        printf("%d\n", getpid());
        CHECK_EQ(fflush(stdout), 0);
        ordered();
    }
    read_for_ever();
}

NAMED void not_dumpable(void)
{
    CHECK_EQ(prctl(PR_SET_DUMPABLE, 0), 0);
    serial();
}

NAMED int fibonacci(int n)
{
    int left = 0, right = 0;
    if (n < 2)
        return n;
#pragma omp task shared(left) untied priority(n % 3)
    left = fibonacci(n - 1);
#pragma omp task shared(right)
    right = fibonacci(n - 2);
#pragma omp taskwait
    return left + right;
}

NAMED void busy(void)
{
    for (;;) {
#pragma omp parallel num_threads(3)
#pragma omp single
        CHECK_EQ(fibonacci(12), 144);
    }
}

// Tasks come and go on one context. The sleeps let it cut in on a reader that shares its processor.
NAMED void churn(void)
{
#pragma omp parallel num_threads(1)
    for (;;) {
#pragma omp task if (0)
        usleep(1);
        usleep(1);
    }
}

NAMED void chain(void)
{
#pragma omp parallel num_threads(1)
    for (int link = 0; link < 6; link++) {
#pragma omp task depend(inout : sockets, table_mutex)
        read_for_ever();
    }
}

// Its parent has ended, and with it the count of its children.
NAMED void orphan(void)
{
#pragma omp parallel num_threads(1)
#pragma omp task
    {
        omp_event_handle_t event __attribute__((unused));
#pragma omp task detach(event)
        stage++;
    }
}

static void stand_still(int number)
{
    (void)number;
    for (stage++;;)
        pause();
}

static void *open_gate_later(void *waiter)
{
    int number;
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGUSR1);
    CHECK_EQ(sigwait(&signals, &number), 0);
    CHECK_EQ(pthread_kill(*(pthread_t *)waiter, SIGUSR2), 0);
    return NULL;
}

// After SIGUSR1 thread 0 is held in a handler, at a barrier that thread 1 then passes.
NAMED void late_leaver(void)
{
    pthread_t self = pthread_self(), helper;
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGUSR1);
    CHECK_EQ(pthread_sigmask(SIG_BLOCK, &signals, NULL), 0);
    CHECK(signal(SIGUSR2, stand_still) != SIG_ERR);
    CHECK_EQ(pthread_create(&helper, NULL, open_gate_later, &self), 0);
#pragma omp parallel num_threads(2)
    {
        await_stage(omp_get_thread_num());
#pragma omp barrier
        read_for_ever();
    }
}

NAMED void conditions(void)
{
#pragma omp parallel num_threads(2)
    {
        pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
        pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
        if (omp_get_thread_num())
            omp_set_lock(&left_fork);
        for (pthread_mutex_lock(&mutex);;)
            pthread_cond_wait(&condition, &mutex);
    }
}

NAMED void bound(void)
{
#pragma omp parallel num_threads(1)
#pragma omp task
    {
        stage += omp_get_thread_num();
#pragma omp task priority(5)
        stage = 0;
        compute_for_ever();
    }
}

NAMED void wants_number(void)
{
#pragma omp parallel num_threads(1)
#pragma omp task
    {
#pragma omp task priority(5)
        {
            stage += 1 + omp_get_thread_num();
            read_for_ever();
        }
        await_stage(1);
        stage += omp_get_thread_num();
    }
}

NAMED void lock_in_no_team(void)
{
    omp_init_lock(&left_fork);
    stage++;
    dine(&left_fork, &left_fork);
}

static void report_consent(int number)
{
    (void)number;
    _exit(42);
}

// Ends with status 42 if libulmt lets any process trace this one, whether or not the kernel has Yama.
NAMED void watch_consent(void)
{
    struct sock_filter steps[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_prctl, 0, 5),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args[0])),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, PR_SET_PTRACER, 0, 3),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args[1])),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, (unsigned)PR_SET_PTRACER_ANY, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_TRAP),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    CHECK(signal(SIGSYS, report_consent) != SIG_ERR);
    CHECK_EQ(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), 0);
    CHECK_EQ(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){sizeof steps / sizeof *steps, steps}), 0);
    region_that_ends();
}

// Also for Python, which loads this file as a library.
void hang(const char *name)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } programs[] = {
        {"locks", locks},
        {"sections", sections},
        {"joins", joins},
        {"tree", tree},
        {"ordered", ordered},
        {"abandoned", abandoned},
        {"readers", readers},
        {"preempted", preempted},
        {"nested", nested},
        {"two_teams", two_teams},
        {"serial", serial},
        {"forked", forked},
        {"busy", busy},
        {"unstarted", read_for_ever},
        {"not_dumpable", not_dumpable},
        {"watch_consent", watch_consent},
        {"tail_calls", tail_calls},
        {"damaged", damaged},
        {"churn", churn},
        {"bare_call", bare_call},
        {"embrace", embrace},
        {"chain", chain},
        {"orphan", orphan},
        {"late_leaver", late_leaver},
        {"conditions", conditions},
        {"bound", bound},
        {"wants_number", wants_number},
        {"lock_in_no_team", lock_in_no_team},
    };
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY); // for machines with Yama, where libulmt never starts
    CHECK_EQ(socketpair(AF_UNIX, SOCK_STREAM, 0, sockets), 0);
    for (size_t index = 0; index < sizeof programs / sizeof *programs; index++)
        if (strcmp(name, programs[index].name) == 0)
            programs[index].run();
}

int main(int count, char **words)
{
    CHECK_EQ(count, 2);
    hang(words[1]);
    return 0;
}
