// Thread-local storage: the program's own, or with IN_LIBRARY that of plugin.c.
#include "storm.h"

#ifdef IN_LIBRARY
void plugin_keep(int value);
int plugin_kept(void);
#else
static volatile int kept;
#pragma omp threadprivate(kept)

static void plugin_keep(int value)
{
    kept = value;
}

static int plugin_kept(void)
{
    return kept;
}
#endif

static void keep(int victim)
{
    plugin_keep(victim);
    CHECK(!storm_expose(victim) && plugin_kept() == victim);
}

static void spoil(void)
{
    plugin_keep(-1);
}

static void used(void)
{
    storm_duel(keep, spoil, STORM_ROUNDS);
}

static void give_way(int victim)
{
    storm_expose(victim);
    storm_await_urgent();
}

static void unused(void)
{
    storm_duel(give_way, spoil, STORM_ROUNDS);
}

int main(int argc, char **argv)
{
    return storm_main(argc, argv, (const struct scenario[]){{"used", used}, {"unused", unused}, {0}});
}
