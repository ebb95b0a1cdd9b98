// The kernel lists, for each processor, those that share its core, its caches and its package.
//
// The caller is in the middle of the program's work, and other threads may hold any of libc's locks while they wait
// for it. So the files are read with raw system calls. A library such as hwloc would have to be loaded, with a dlopen
// that waits for the loader's lock, or be linked into every process that libulmt is preloaded in.
#include "base/topology.h"

#include "base/fork_gate.h"
#include "base/memory.h"
#include "base/system.h"

#include <fcntl.h>
#include <limits.h>
#include <sched.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum level { CORE, SECOND_CACHE, THIRD_CACHE, PACKAGE };
_Static_assert(PACKAGE + 1 == TOPOLOGY_FARTHEST, "a distance is the nearest level that two processors share");

enum { MOST_PROCESSORS = 1 << 16, MOST_CACHES = 16, LONGEST_FILE = 1 << 15 };

// For each level, a number that the processors which share it have in common; 0 if unknown.
struct place {
    int within[TOPOLOGY_FARTHEST];
};

struct map {
    int count;
    struct place places[];
};

struct range {
    int first, last;
};

static _Atomic(struct map *) known_map;

// Returns the file's first line, which lasts until the next call. It is empty if the file is absent or too long.
__attribute__((format(printf, 1, 2))) static const char *read_line(const char *format, ...)
{
    static char path[PATH_MAX], text[LONGEST_FILE]; // only one thread ever reads, and its stack may be small
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(path, sizeof path, format, arguments);
    va_end(arguments);
    long file = system_call(SYS_open, (long)path, O_RDONLY | O_CLOEXEC, 0, 0);
    if (file < 0)
        return "";
    long length = system_call(SYS_read, file, (long)text, sizeof text, 0);
    system_call(SYS_close, file, 0, 0, 0);
    if (length < 0 || length == sizeof text)
        return "";
    text[length] = '\0';
    text[strcspn(text, "\n")] = '\0';
    return text;
}

// Returns what follows the number, or NULL if there is none or it is too large.
static const char *parse_processor(const char *text, int *number)
{
    const char *next = text;
    for (*number = 0; *next >= '0' && *next <= '9' && *number < MOST_PROCESSORS; next++)
        *number = *number * 10 + (*next - '0');
    return next > text && *number < MOST_PROCESSORS ? next : NULL;
}

// Takes the first item of a list such as "0-3,8,10-11". Returns the rest, or NULL if the item is malformed.
static const char *parse_range(const char *list, struct range *range)
{
    list = parse_processor(list, &range->first);
    range->last = range->first;
    if (list && *list == '-')
        list = parse_processor(list + 1, &range->last);
    if (!list || range->last < range->first || (*list && *list != ','))
        return NULL;
    return list + (*list == ',');
}

// One more than the list's highest number; 0 if it is empty or malformed.
static int list_end(const char *list)
{
    int end = 0;
    for (struct range range; *list;) {
        list = parse_range(list, &range);
        if (!list)
            return 0;
        if (range.last >= end)
            end = range.last + 1;
    }
    return end;
}

// Gives the processor's number to all on its list, whose own copies of the list then need no reading.
static void share(struct map *map, enum level level, int processor, const char *list)
{
    if (!list_end(list))
        return;
    for (struct range range; *list && (list = parse_range(list, &range));)
        for (int other = range.first; other <= range.last && other < map->count; other++)
            map->places[other].within[level] = processor + 1;
}

static void read_caches(struct map *map, const char *directory, int processor)
{
    const int *within = map->places[processor].within;
    for (int index = 0; index < MOST_CACHES && !(within[SECOND_CACHE] && within[THIRD_CACHE]); index++) {
#define CACHE_FILE(name) read_line("%s/cpu%d/cache/index%d/" name, directory, processor, index)
        const char *number = CACHE_FILE("level");
        if (!*number)
            return;
        if (strcmp(number, "2") != 0 && strcmp(number, "3") != 0)
            continue;
        enum level level = *number == '2' ? SECOND_CACHE : THIRD_CACHE;
        if (!within[level] && strcmp(CACHE_FILE("type"), "Instruction") != 0)
            share(map, level, processor, CACHE_FILE("shared_cpu_list"));
#undef CACHE_FILE
    }
}

static struct map *read_map(const char *directory)
{
    int count = list_end(read_line("%s/possible", directory));
    if (!count)
        return NULL;
    struct map *map = allocate_lasting(sizeof *map + count * sizeof(struct place));
    map->count = count;
    for (int processor = 0; processor < count; processor++) {
        // Newer kernels also call these core_cpus_list and package_cpus_list.
        const int *within = map->places[processor].within;
        if (!within[CORE])
            share(map, CORE, processor, read_line("%s/cpu%d/topology/thread_siblings_list", directory, processor));
        if (!within[PACKAGE])
            share(map, PACKAGE, processor, read_line("%s/cpu%d/topology/core_siblings_list", directory, processor));
        read_caches(map, directory, processor);
    }
    return map;
}

void topology_discover_in(const char *directory)
{
    static atomic_bool has_begun;
    // The child of a fork would keep our descriptor, and nobody there would finish the map.
    if (load_relaxed(&has_begun) || !fork_gate_enter())
        return;
    if (!atomic_exchange(&has_begun, true))
        store_release(&known_map, read_map(directory)); // against the load in topology_distance
    fork_gate_leave();
}

void topology_discover(void)
{
    topology_discover_in("/sys/devices/system/cpu");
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
    if (first == second) // the kernel may list no cores, as in some sandboxes
        return 0;
    unsigned level = 0;
    for (; level < TOPOLOGY_FARTHEST; level++) {
        int within = map->places[first].within[level];
        if (within && within == map->places[second].within[level])
            break;
    }
    return level;
}
