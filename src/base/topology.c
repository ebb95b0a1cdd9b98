#include "base/topology.h"

#include "base/fork_gate.h"
#include "base/memory.h"

#include <dlfcn.h>
#include <hwloc.h>
#include <sched.h>

// The objects of each kind that a processor lies in, nearest first.
struct place {
    int within[TOPOLOGY_FARTHEST];
};

struct map {
    int count;
    struct place places[];
};

struct hwloc {
    __typeof__(hwloc_topology_init) *init;
    __typeof__(hwloc_topology_set_flags) *set_flags;
    __typeof__(hwloc_topology_load) *load;
    __typeof__(hwloc_topology_destroy) *destroy;
    __typeof__(hwloc_get_type_depth) *type_depth;
    __typeof__(hwloc_get_obj_by_depth) *object;
};

static _Atomic(struct map *) known_map;

static bool find_functions(void *library, struct hwloc *hwloc)
{
#define FIND(field, name) (hwloc->field = (__typeof__(hwloc->field))dlsym(library, #name))
    return FIND(init, hwloc_topology_init) && FIND(set_flags, hwloc_topology_set_flags) &&
           FIND(load, hwloc_topology_load) && FIND(destroy, hwloc_topology_destroy) &&
           FIND(type_depth, hwloc_get_type_depth) && FIND(object, hwloc_get_obj_by_depth);
#undef FIND
}

static struct place place_of(const struct hwloc_obj *processor)
{
    static const hwloc_obj_type_t kinds[TOPOLOGY_FARTHEST] = {HWLOC_OBJ_CORE, HWLOC_OBJ_L2CACHE, HWLOC_OBJ_L3CACHE,
                                                              HWLOC_OBJ_PACKAGE};
    struct place place = {{0}};
    for (const struct hwloc_obj *object = processor; object; object = object->parent)
        for (unsigned level = 0; level < TOPOLOGY_FARTHEST; level++)
            if (object->type == kinds[level])
                place.within[level] = (int)object->logical_index + 1;
    return place;
}

static struct map *read_map(const struct hwloc *hwloc, hwloc_topology_t topology)
{
    const struct hwloc_obj *first = hwloc->object(topology, hwloc->type_depth(topology, HWLOC_OBJ_PU), 0);
    unsigned count = 0;
    for (const struct hwloc_obj *processor = first; processor; processor = processor->next_cousin)
        if (processor->os_index >= count)
            count = processor->os_index + 1;
    struct map *map = allocate_lasting(sizeof *map + count * sizeof(struct place));
    map->count = (int)count;
    for (const struct hwloc_obj *processor = first; processor; processor = processor->next_cousin)
        map->places[processor->os_index] = place_of(processor);
    return map;
}

static void ask_hwloc(void)
{
    void *library = dlopen("libhwloc.so.15", RTLD_NOW | RTLD_LOCAL);
    struct hwloc hwloc;
    hwloc_topology_t topology = NULL;
    if (!library || !find_functions(library, &hwloc) || hwloc.init(&topology))
        return;
    unsigned long flags = HWLOC_TOPOLOGY_FLAG_INCLUDE_DISALLOWED | HWLOC_TOPOLOGY_FLAG_DONT_CHANGE_BINDING;
    if (!hwloc.set_flags(topology, flags) && !hwloc.load(topology))
        store_release(&known_map, read_map(&hwloc, topology));
    hwloc.destroy(topology);
}

void topology_discover(void)
{
    static atomic_bool has_begun;
    if (load_relaxed(&has_begun) || !fork_gate_enter())
        return;
    if (!atomic_exchange(&has_begun, true)) {
        ask_hwloc();
        dlerror(); // the program must not find our errors, nor those of hwloc's plug-ins
    }
    fork_gate_leave();
}

int topology_current_processor(void)
{
    return load_relaxed(&known_map) ? sched_getcpu() : 0;
}

unsigned topology_distance(int first, int second)
{
    const struct map *map = load_acquire(&known_map);
    if (!map || first < 0 || second < 0 || first >= map->count || second >= map->count)
        return TOPOLOGY_FARTHEST;
    if (first == second) // hwloc may know of no cores, as in some sandboxes
        return 0;
    unsigned level = 0;
    for (; level < TOPOLOGY_FARTHEST; level++) {
        int within = map->places[first].within[level];
        if (within && within == map->places[second].within[level])
            break;
    }
    return level;
}
