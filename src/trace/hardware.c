#include "trace/hardware.h"

#include <linux/perf_event.h>
#include <sys/resource.h>

// The program comes first: leave it most of its file descriptors, and of those that select() can take.
static bool can_spare(long file)
{
    enum { SHARE = 3, SELECT_LIMIT = 1024 };
    struct rlimit limit = {0};
    system_call(SYS_getrlimit, RLIMIT_NOFILE, (long)&limit, 0, 0);
    return (rlim_t)file < limit.rlim_cur / SHARE && file < SELECT_LIMIT / SHARE;
}

static uint64_t id_of(long file)
{
    uint64_t id = 0;
    system_call(SYS_ioctl, file, (long)PERF_EVENT_IOC_ID, (long)&id, 0);
    return id;
}

// The program may have closed our descriptor, and have a file of its own under that number.
static bool is_open(const struct hardware_counter *counter)
{
    uint64_t id = load_acquire(&counter->id); // pairs with hardware_open
    return id && id_of(counter->file) == id;
}

void hardware_open(struct hardware_counter *counter, uint32_t type, uint64_t event)
{
    struct perf_event_attr wanted = {
        .type = type, .size = sizeof wanted, .config = event, .exclude_kernel = 1, .exclude_hv = 1};
    long file = system_call6(SYS_perf_event_open, (long)&wanted, 0, -1, -1, PERF_FLAG_FD_CLOEXEC, 0);
    if (file < 0)
        return;
    if (!can_spare(file)) {
        system_call(SYS_close, file, 0, 0, 0);
        return;
    }
    counter->file = (int)file;
    store_release(&counter->id, id_of(file));
}

void hardware_close(struct hardware_counter *counter)
{
    uint64_t total = hardware_read(counter);
    if (is_open(counter))
        system_call(SYS_close, counter->file, 0, 0, 0);
    store_relaxed(&counter->id, 0);
    store_relaxed(&counter->earlier, total);
}

uint64_t hardware_read(const struct hardware_counter *counter)
{
    uint64_t count = 0;
    if (is_open(counter))
        system_call(SYS_read, counter->file, (long)&count, sizeof count, 0);
    return load_relaxed(&counter->earlier) + count;
}
