// Most sets have one or two tasks, whose ids share a word. Longer lists are allocated.
#include "trace/recorder.h"

#include <stdlib.h>

enum { LONGEST_LIST = 1 << 16, FIRST_CAPACITY = 8 };

// Ids leave the top bit clear: ULMT_RECORD_MB ends the recording sooner.
#define IS_LIST ((uint64_t)1 << 63)

struct id_list {
    uint32_t count, capacity;
    uint32_t ids[];
};

static struct id_list *list_of(const struct trace_predecessors *set)
{
    return set->ids & IS_LIST ? (struct id_list *)(set->ids & ~IS_LIST) : NULL;
}

static void append(struct trace_predecessors *set, uint32_t id)
{
    struct id_list *list = list_of(set);
    if (!list || list->count == list->capacity) {
        uint32_t capacity = list ? 2 * list->capacity : FIRST_CAPACITY;
        bool is_new = !list;
        if (capacity > LONGEST_LIST || !(list = realloc(list, sizeof *list + capacity * sizeof *list->ids)))
            return;
        if (is_new) {
            list->count = 2;
            list->ids[0] = (uint32_t)set->ids;
            list->ids[1] = (uint32_t)(set->ids >> 32);
        }
        list->capacity = capacity;
        set->ids = (uintptr_t)list | IS_LIST;
    }
    list->ids[list->count++] = id;
}

void trace_predecessors_add(struct trace_predecessors *set, const struct task_trace *task)
{
    uint64_t path = load_relaxed(&task->path) | 1; // so that the set is not empty
    if (path > set->path)
        set->path = path;
    if (task->id == NO_TASK)
        return;
    if (set->ids >> 32)
        append(set, task->id);
    else
        set->ids = set->ids << 32 | task->id;
}

void trace_predecessors_clear(struct trace_predecessors *set)
{
    if (list_of(set))
        free(list_of(set));
    *set = (struct trace_predecessors){0};
}

void trace_dependences(struct recorder *recorder, const struct trace_predecessors *set, struct task_trace *successor)
{
    shared_raise(&successor->path, set->path);
    if (!set->ids || !events_on())
        return;
    struct recorder *writer = recorder ? recorder : recorder_acquire();
    const struct id_list *list = list_of(set);
    const uint32_t pair[] = {(uint32_t)set->ids, (uint32_t)(set->ids >> 32)}, *ids = list ? list->ids : pair;
    for (uint32_t i = 0, count = list ? list->count : 1 + (pair[1] != NO_TASK); i < count; i++)
        events_add(&writer->log,
                   (struct event){.kind = EVENT_DEPENDENCE, .task = successor->id, .predecessor = ids[i]});
    if (!recorder)
        recorder_release(writer);
}
