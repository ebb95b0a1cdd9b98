// Which tasks give way in a call, how many can, and what runs when one can go on.
#include "stage.h"

#include <pthread.h>
#include <sys/resource.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <ulmt.h>

#pragma weak ulmt_set_priority
#pragma weak ulmt_suspend_until

enum { CROWD = 1000 };

static atomic_int waiting, finished, flags[CROWD];
static int ends[CROWD][2];

// The senders are created last, and start only when all wait.
static void crowd(int count, void (*receive)(int), void (*send_to)(int), void (*meanwhile)(void))
{
    waiting = finished = 0;
#pragma omp parallel
#pragma omp single
    {
        for (int i = 0; i < count; i++) {
#pragma omp task GIVES_WAY
            {
                waiting++;
                receive(i);
                finished++;
            }
        }
#pragma omp task GIVES_WAY
        {
            doze_until(&waiting, count);
            meanwhile();
            for (int i = count; i--;) {
#pragma omp task GIVES_WAY
                send_to(i);
            }
        }
    }
    CHECK_EQ(finished, count);
}

static void has_few_threads(void)
{
    linger();
    CHECK(process_status("Threads:") < 2 * omp_get_num_threads() + 20);
}

static void receive_own(int i)
{
    int value = -1;
    CHECK(recv(ends[i][0], &value, sizeof value, 0) == sizeof value && value == i);
}

static void send_own(int i)
{
    CHECK_EQ(send(ends[i][1], &i, sizeof i, 0), sizeof i);
}

static void socket_each(void)
{
    struct rlimit files;
    CHECK_EQ(getrlimit(RLIMIT_NOFILE, &files), 0);
    files.rlim_cur = 2 * CROWD + 10; // so a wait cannot have a descriptor of its own
    CHECK_EQ(setrlimit(RLIMIT_NOFILE, &files), 0);
    for (int i = 0; i < CROWD; i++)
        CHECK_EQ(socketpair(AF_UNIX, SOCK_STREAM, 0, ends[i]), 0);
    crowd(CROWD, receive_own, send_own, has_few_threads);
}

static void receive_any(int i)
{
    CHECK(read(near, &i, sizeof i) == sizeof i && !atomic_exchange(&flags[i], true));
}

static void send_any(int i)
{
    CHECK_EQ(write(far, &i, sizeof i), sizeof i);
}

static void one_socket(void)
{
    local_pair(SOCK_SEQPACKET);
    crowd(CROWD, receive_any, send_any, has_few_threads);
}

static void one_pipe(void)
{
    pipe_to_near();
    crowd(CROWD, receive_any, send_any, linger);
}

// The other task computes, so the tasks never all wait.
static void crowd_beside_work(void)
{
    enum { COUNT = 200 };
    local_pair(SOCK_SEQPACKET);
#pragma omp parallel num_threads(2)
    if (omp_get_thread_num() == 1) {
        spin_until(&waiting, COUNT);
        for (int i = 0; i < COUNT; i++)
            send_any(i);
    } else {
        for (int i = 0; i < COUNT; i++) {
#pragma omp task untied
            {
                waiting++;
                receive_any(i);
            }
        }
    }
}

static struct sockaddr_in address;

static void accept_any(int i)
{
    int file = accept(near, NULL, NULL);
    CHECK(read(file, &i, sizeof i) == sizeof i && !atomic_exchange(&flags[i], true) && !close(file));
}

static void connect_any(int i)
{
    int file = socket(AF_INET, SOCK_STREAM, 0);
    CHECK_EQ(connect(file, (struct sockaddr *)&address, sizeof address), 0);
    CHECK(write(file, &i, sizeof i) == sizeof i && !close(file));
}

static void one_listener(void)
{
    near = bound_socket(SOCK_STREAM, &address);
    CHECK_EQ(listen(near, 128), 0);
    crowd(100, accept_any, connect_any, has_few_threads);
}

static int is_set(void *flag)
{
    errno = EDOM;
    int value = *(atomic_int *)flag;
    CHECK(value < 2); // no test follows the one that has passed
    if (value)
        ++*(atomic_int *)flag;
    return value;
}

static void await_flag(int i)
{
    errno = ERANGE;
    CHECK(ulmt_suspend_until && ulmt_suspend_until(is_set, &flags[i]) == ULMT_OK);
    CHECK(flags[i] == 2 && errno == ERANGE);
}

static void set_flag(int i)
{
    flags[i] = 1;
}

static void tests(void)
{
    crowd(CROWD, await_flag, set_flag, has_few_threads);
}

static int must_not_run(void *unused)
{
    CHECK(unused && !unused);
    return true;
}

static void must_block(void)
{
    CHECK(ulmt_suspend_until && ulmt_suspend_until(must_not_run, NULL) == ULMT_MUST_BLOCK);
}

static void *say_hello_later(void *unused)
{
    linger();
    say_hello();
    return unused;
}

static void keeps_thread(void)
{
    pthread_t sender;
    CHECK_EQ(pthread_create(&sender, NULL, say_hello_later, NULL), 0);
    CHECK_EQ(read(near, bytes, 5), 5);
    must_block();
    CHECK_EQ(pthread_join(sender, NULL), 0);
}

// The statistics show that none of these is suspended.
static void unasked(void)
{
    local_stream();
    keeps_thread();
    CHECK_EQ(ulmt_suspend_until(NULL, NULL), ULMT_ERROR_ARGUMENT);
#pragma omp parallel
#pragma omp single
    {
#pragma omp task untied depend(inout : near)
#pragma omp critical
        keeps_thread();
#pragma omp task untied depend(inout : near)
        bind_to_thread(), keeps_thread();
#pragma omp task depend(inout : near)
        keeps_thread();
#pragma omp task untied depend(inout : near)
        {
            say_hello();
            CHECK_EQ(read(near, bytes, 100), 5);
            CHECK_FAILS(recv(near, bytes, 5, MSG_DONTWAIT), EAGAIN);
            CHECK_FAILS(recv(STDIN_FILENO, bytes, 5, 0), ENOTSOCK);
            CHECK_FAILS(read(-1, bytes, 5), EBADF);
            CHECK_FAILS(accept(near, NULL, NULL), EINVAL);
            CHECK(poll(&(struct pollfd){near, POLLIN, 0}, 1, 0) == 0 && read(near, bytes, 0) == 0);
            CHECK_EQ(fcntl(near, F_SETFL, O_NONBLOCK), 0);
            CHECK_FAILS(read(near, bytes, 5), EAGAIN);
            CHECK(write(near, bytes, LARGE) < LARGE);
        }
    }
}

// Without preemption the reader would get a spare.
static void urgent(void (*receive)(int), void (*send_to)(int))
{
    CHECK_EQ(socketpair(AF_UNIX, SOCK_STREAM, 0, ends[0]), 0);
#pragma omp parallel num_threads(1)
    {
#pragma omp task untied priority(1)
        {
            waiting++;
            receive(0);
            finished++;
        }
#pragma omp task untied
        {
            spin_until(&waiting, 1);
            send_to(0);
            spin_until(&finished, 1);
        }
    }
}

static void urgent_reader(void)
{
    urgent(receive_own, send_own);
}

static void urgent_test(void)
{
    urgent(await_flag, set_flag);
}

// The reader's own thread has gone on to a task that cannot be preempted, and the reader needs a thread of the team.
static void urgent_takes_another_thread(void)
{
    static atomic_int spinners;
    local_stream();
#pragma omp parallel num_threads(2)
    if (omp_get_thread_num() == 1) {
#pragma omp task untied
        {
            spinners++;
            spin_until(&finished, 1);
        }
    } else {
        spin_until(&spinners, 1);
#pragma omp task untied
        {
#pragma omp task untied
            {
                touch_thread();
                say_hello();
                spin_until(&finished, 1);
            }
            CHECK(ulmt_set_priority && ulmt_set_priority(1) == ULMT_OK);
            CHECK_EQ(read(near, bytes, 5), 5);
            touch_thread();
            finished++;
        }
    }
}

static void most_urgent_reads_first(void)
{
    local_pair(SOCK_SEQPACKET);
#pragma omp parallel num_threads(1)
    for (int priority = 1; priority <= 3; priority++) {
#pragma omp task untied priority(priority)
        {
            int value = 0;
            doze_until(&waiting, priority - 1);
            waiting++;
            CHECK(read(near, &value, sizeof value) == sizeof value && value == priority);
            finished++;
        }
        if (priority == 3) {
#pragma omp task untied
            for (int value = 3; value; value--) {
                doze_until(&waiting, 3);
                doze_until(&finished, 3 - value);
                linger();
                send_any(value);
            }
        }
    }
}

// O_DIRECT always goes to the device.
static void regular_file(void)
{
    static _Alignas(4096) char block[4096];
    int file = open(".", O_TMPFILE | O_RDWR | O_DIRECT, 0600);
    memset(block, 'x', sizeof block);
    if (file < 0 || pwrite(file, block, sizeof block, 0) != sizeof block ||
        preadv2(file, &(struct iovec){block, 1}, 1, 0, RWF_NOWAIT) >= 0 || errno != EINVAL)
        exit(CHECK_SKIPPED);
#pragma omp parallel num_threads(1)
    {
#pragma omp task untied
        for (waiting = 1; !finished; CHECK_EQ(lseek(file, -4096, SEEK_CUR), 0)) {
            block[0] = 0;
            CHECK(read(file, block, sizeof block) == sizeof block && block[0] == 'x');
        }
#pragma omp task untied
        doze_until(&waiting, 1), finished = 1;
#pragma omp taskwait
#pragma omp task untied
        for (waiting = 2; finished < 2;)
            CHECK_EQ(pread(file, block, sizeof block, 0), sizeof block);
#pragma omp task untied
        doze_until(&waiting, 2), finished = 2;
    }
}

static void both_kinds(void)
{
    memset(flags, 0, sizeof flags);
    for (int i = 0; i < 8; i++)
        CHECK_EQ(socketpair(AF_UNIX, SOCK_STREAM, 0, ends[i]), 0);
    crowd(8, receive_own, send_own, linger);
    crowd(8, await_flag, set_flag, linger);
}

static void after_fork(void)
{
    both_kinds();
    pid_t child = fork();
    both_kinds();
    if (!child)
        _exit(0);
    int status = -1;
    CHECK(waitpid(child, &status, 0) == child && status == 0);
}

static void after_closing_all(void)
{
    both_kinds();
    for (int file = 3; file < 1024; file++)
        close(file);
    both_kinds();
}

// Our threads must not keep the process alive.
static void last_thread_exits(void)
{
    both_kinds();
    pthread_exit(NULL);
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {
        SCENARIO(socket_each),
        SCENARIO(one_socket),
        SCENARIO(one_pipe),
        SCENARIO(crowd_beside_work),
        SCENARIO(one_listener),
        SCENARIO(tests),
        SCENARIO(unasked),
        SCENARIO(urgent_reader),
        SCENARIO(urgent_test),
        SCENARIO(urgent_takes_another_thread),
        SCENARIO(most_urgent_reads_first),
        SCENARIO(regular_file),
        SCENARIO(after_fork),
        SCENARIO(after_closing_all),
        SCENARIO(last_thread_exits),
    };
    return run_scenario(argc > 1 ? argv[1] : NULL, scenarios, COUNT_OF(scenarios));
}
