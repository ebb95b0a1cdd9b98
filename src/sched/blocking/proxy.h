// A proxy is a thread that waits in the place of tasks, and runs none. One polls all descriptors, and one all tests.
// The others each make one call that cannot be split into a wait and an attempt, such as connect. They come from a
// pool, and end after a second without work.
//
// Turned down: moving the task to a spare for such a call. The monitor and idle members would keep looking at each.
#pragma once

#include "sched/blocking/blocked.h"

// Has a proxy call `make`, and suspends the task until that returns. At the deadline or a signal, the system call in
// which the proxy is blocked ends as if interrupted, and the result tells why. broken_pipe_deliver must follow a write.
enum wait_end proxy_call(void (*make)(void *), void *argument, uint64_t deadline);

// Work for one proxy, while it has clients.
struct service {
    void (*serve)(void *unused);
    atomic_uint clients;
    atomic_bool runs;
};

// False if no thread can be started.
bool service_join(struct service *service);
void service_leave(struct service *service);
// For `serve`, which must return if this is true.
bool service_may_end(struct service *service);
void service_after_fork(struct service *service);

void proxies_after_fork(void);
