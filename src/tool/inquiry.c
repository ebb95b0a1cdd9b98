// A sampling tool calls most of these from its signal handler, so they take no lock and make no record.
#include "tool/inquiry.h"

#include "base/gomp.h"
#include "base/system.h"
#include "tool/thread.h"

#include <stdlib.h>
#include <string.h>

enum { NO_INFORMATION = 0, HAS_INFORMATION = 2 };

#define ANSWER(pointer, value) ((pointer) ? (void)(*(pointer) = (value)) : (void)0)

static struct tool_task *running_task(void)
{
    const struct tool_thread *thread = THREAD_LOCAL_READ(known_thread);
    return thread ? thread->task : NULL;
}

static int enumerate_states(int state, int *next, const char **name)
{
    static const struct {
        int number;
        char name[48];
    } states[] = {
#define STATE(name, number) {number, "ompt_state_" #name},
        OMPT_STATES(STATE)
#undef STATE
    };
    for (size_t index = 0; index + 1 < COUNT_OF(states); index++) {
        if (states[index].number == state) {
            *next = states[index + 1].number;
            *name = states[index + 1].name;
            return true;
        }
    }
    return false;
}

static int enumerate_mutex_impls(int implementation, int *next, const char **name)
{
    if (implementation != MUTEX_WITHOUT_IMPLEMENTATION)
        return false;
    *next = MUTEX_IMPLEMENTATION;
    *name = "ulmt_mutex_impl_spin_then_wait";
    return true;
}

static union ompt_data *get_thread_data(void)
{
    struct tool_thread *thread = THREAD_LOCAL_READ(known_thread);
    return thread ? &thread->data : NULL;
}

static int get_state(uint64_t *wait_id)
{
    const struct tool_task *task = running_task();
    ANSWER(wait_id, task ? task->wait_id : 0);
    return task ? (int)task->state : get_thread_data() ? STATE_idle : STATE_undefined;
}

static int get_parallel_info(int level, union ompt_data **data, int *size)
{
    const struct tool_task *task = level >= 0 ? running_task() : NULL;
    for (; task && level > 0; level--)
        task = task->region->opener;
    if (!task)
        return NO_INFORMATION;
    ANSWER(data, &task->region->data);
    ANSWER(size, (int)task->region->size);
    return HAS_INFORMATION;
}

// A task's ancestors are those that it runs on top of, as a call path needs. Its creator may be long gone.
static int get_task_info(int level, int *flags, union ompt_data **data, struct ompt_frame **frame,
                         union ompt_data **region_data, int *number)
{
    struct tool_task *task = level >= 0 ? running_task() : NULL;
    struct tool_task *implicit = task ? THREAD_LOCAL_READ(known_thread)->implicit : NULL;
    for (; task && level > 0; level--) {
        if (task->flags & OMPT_EXPLICIT) {
            task = task->below ? task->below : implicit;
        } else {
            implicit = task->region->openers_implicit;
            task = task->region->opener;
        }
    }
    if (!task)
        return NO_INFORMATION;
    ANSWER(flags, task->flags);
    ANSWER(data, &task->data);
    ANSWER(frame, &task->frame);
    ANSWER(region_data, &task->region->data);
    ANSWER(number, (int)(task->flags & OMPT_EXPLICIT ? implicit : task)->number);
    return HAS_INFORMATION;
}

static int get_task_memory(void **address, size_t *size, int block)
{
    (void)block;
    *address = NULL;
    *size = 0;
    return false;
}

static uint64_t get_unique_id(void)
{
    static _Atomic uint64_t last;
    return atomic_fetch_add_explicit(&last, 1, memory_order_relaxed) + 1;
}

// With a tool every member has a thread of libgomp's, so libgomp knows the places.
static int get_num_procs(void)
{
    return LIBGOMP(omp_get_num_procs)();
}

static int get_num_places(void)
{
    return LIBGOMP(omp_get_num_places)();
}

static int get_place_num(void)
{
    return get_thread_data() ? LIBGOMP(omp_get_place_num)() : -1;
}

// libgomp writes all `count` numbers, and the tool may have room for fewer.
static int copy_numbers(const int *all, int count, int room, int *numbers)
{
    for (int index = 0; index < count && index < room; index++)
        numbers[index] = all[index];
    return count;
}

static int get_place_proc_ids(int place, int room, int *processors)
{
    int count = LIBGOMP(omp_get_place_num_procs)(place), all[count + 1];
    LIBGOMP(omp_get_place_proc_ids)(place, all);
    return copy_numbers(all, count, room, processors);
}

static int get_partition_place_nums(int room, int *places)
{
    if (!get_thread_data())
        return 0;
    int count = LIBGOMP(omp_get_partition_num_places)(), all[count + 1];
    LIBGOMP(omp_get_partition_place_nums)(all);
    return copy_numbers(all, count, room, places);
}

static int get_proc_id(void)
{
    unsigned processor = 0;
    return system_call(SYS_getcpu, (long)&processor, 0, 0, 0) == 0 ? (int)processor : -1;
}

static int get_num_devices(void)
{
    return LIBGOMP(omp_get_num_devices)();
}

// What runs on a device is libgomp's alone.
static int get_target_info(const uint64_t *device, const uint64_t *target, const uint64_t *operation)
{
    (void)device, (void)target, (void)operation;
    return false;
}

ompt_function inquiry_lookup(const char *name)
{
#define OFFER(suffix, function)                                                                                        \
    if (strcmp(name, "ompt_" #suffix) == 0)                                                                            \
    return (ompt_function)(function)
#define OFFER_OWN(function) OFFER(function, function)
    OFFER(set_callback, callback_set);
    OFFER(get_callback, callback_get);
    OFFER(finalize_tool, tool_finish);
    OFFER_OWN(enumerate_states);
    OFFER_OWN(enumerate_mutex_impls);
    OFFER_OWN(get_thread_data);
    OFFER_OWN(get_state);
    OFFER_OWN(get_parallel_info);
    OFFER_OWN(get_task_info);
    OFFER_OWN(get_task_memory);
    OFFER_OWN(get_unique_id);
    OFFER_OWN(get_num_procs);
    OFFER_OWN(get_num_places);
    OFFER_OWN(get_place_num);
    OFFER_OWN(get_place_proc_ids);
    OFFER_OWN(get_partition_place_nums);
    OFFER_OWN(get_proc_id);
    OFFER_OWN(get_num_devices);
    OFFER_OWN(get_target_info);
    return NULL;
}
