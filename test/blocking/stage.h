// A scenario here has one task that blocks, and one that then does something about it. With two threads it runs on
// libgomp, which shows that what it expects is what Linux does. With one it needs libulmt.
#pragma once

#include "sched/scenario.h"

#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>

#define CHECK_FAILS(call, error)                                                                                       \
    do {                                                                                                               \
        CHECK_EQ(call, -1);                                                                                            \
        CHECK_EQ(errno, error);                                                                                        \
    } while (0)

enum { LARGE = 8 << 20 }; // more than any socket or pipe holds

static int near, far; // the waiter's end, and its peer's
static char bytes[LARGE];
static atomic_long waiter_thread;

static inline void await_blocking(void)
{
    while (!waiter_thread)
        usleep(100);
    do
        linger();
    while (waiter_thread != secret_thread_id() && !thread_sleeps(waiter_thread));
}

static inline void stage(void (*waiter)(void), void (*peer)(void))
{
    waiter_thread = 0;
#pragma omp parallel
#pragma omp single
    {
#pragma omp task untied
        {
            waiter_thread = secret_thread_id();
            waiter();
        }
#pragma omp task untied
        {
            await_blocking();
            peer();
        }
    }
}

static inline void local_pair(int type)
{
    int ends[2];
    CHECK_EQ(socketpair(AF_UNIX, type, 0, ends), 0);
    near = ends[0], far = ends[1];
}

static inline void local_stream(void)
{
    local_pair(SOCK_STREAM);
}

static inline int bound_socket(int type, struct sockaddr_in *address)
{
    int file = socket(AF_INET, type, 0);
    *address = (struct sockaddr_in){AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    CHECK_EQ(bind(file, (struct sockaddr *)address, sizeof *address), 0);
    CHECK_EQ(getsockname(file, (struct sockaddr *)address, &(socklen_t){sizeof *address}), 0);
    return file;
}

static inline void tcp_stream(void)
{
    struct sockaddr_in address;
    int listener = bound_socket(SOCK_STREAM, &address), room = 1 << 16;
    near = socket(AF_INET, SOCK_STREAM, 0);
    CHECK(!setsockopt(listener, SOL_SOCKET, SO_RCVBUF, &room, sizeof room) && !listen(listener, 1));
    CHECK(!setsockopt(near, SOL_SOCKET, SO_SNDBUF, &room, sizeof room));
    CHECK_EQ(connect(near, (struct sockaddr *)&address, sizeof address), 0);
    CHECK((far = accept(listener, NULL, NULL)) >= 0);
    close(listener);
}

static inline void pipe_to_near(void)
{
    int ends[2];
    CHECK_EQ(pipe(ends), 0);
    near = ends[0], far = ends[1];
}

static inline void pipe_to_far(void)
{
    int ends[2];
    CHECK_EQ(pipe(ends), 0);
    near = ends[1], far = ends[0];
}

static inline void set_timeout(int file, int name, long microseconds)
{
    struct timeval length = {microseconds / 1000000, microseconds % 1000000};
    CHECK_EQ(setsockopt(file, SOL_SOCKET, name, &length, sizeof length), 0);
}

static inline void say_hello(void)
{
    CHECK(!(fcntl(near, F_GETFL) & O_NONBLOCK));
    CHECK_EQ(write(far, "hello", 5), 5);
}

static inline void close_far(void)
{
    CHECK_EQ(close(far), 0);
}

struct staging {
    const char *name;
    void (*prepare)(void), (*waiter)(void), (*peer)(void);
};

#define STAGING(prepare, waiter, peer)                                                                                 \
    {                                                                                                                  \
#prepare "." #waiter "." #peer, prepare, waiter, peer                                                          \
    }

// Runs those whose names have the text in them.
static inline int run_stagings(const char *text, const struct staging *stagings, size_t count)
{
    size_t found = 0;
    for (const struct staging *next = stagings; next < stagings + count; next++) {
        if (text && !strstr(next->name, text))
            continue;
        fprintf(stderr, "%s\n", next->name);
        next->prepare();
        stage(next->waiter, next->peer);
        found++;
    }
    return !found;
}
