/*
 * The travelling salesman by branch and bound, with the best tour in a critical section. The search starts from a
 * greedy tour, but how much it prunes still depends on the order in which a runtime runs the tasks. On one map that is
 * luck, worth a factor of two either way, so the time is the sum over many.
 */
#include <math.h>

#include "kernel.h"

enum { MOST_CITIES = 20, FAR = INT_MAX / 2 };

struct path {
    unsigned visited;
    int cities, length;
    int least_remaining; /* a lower bound on the rest of the tour */
    unsigned char order[MOST_CITIES];
};

static int cities, task_depth;
static int distance[MOST_CITIES][MOST_CITIES], shortest_way_in[MOST_CITIES];
static struct path best;

static struct path extend(struct path path, int city)
{
    path.visited |= 1U << city;
    path.length += distance[path.order[path.cities - 1]][city];
    path.least_remaining -= shortest_way_in[city];
    path.order[path.cities++] = (unsigned char)city;
    return path;
}

static void offer_tour(const struct path *path)
{
    int length = path->length + distance[path->order[cities - 1]][0];
#pragma omp critical
    if (length < best.length) {
        memcpy(best.order, path->order, sizeof best.order);
#pragma omp atomic write
        best.length = length;
    }
}

static void search(const struct path *path)
{
    int best_length;
#pragma omp atomic read
    best_length = best.length;
    if (path->length + path->least_remaining >= best_length)
        return;
    if (path->cities == cities)
        offer_tour(path);
    for (unsigned open = ~path->visited & ((1U << cities) - 1); open; open &= open - 1) {
        struct path next = extend(*path, __builtin_ctz(open));
        if (path->cities > task_depth) { // NOLINT(bugprone-branch-clone): the pragma differs
            search(&next);
        } else {
#pragma omp task TIEDNESS
            search(&next);
        }
    }
}

/* Scatters the cities over a square, and returns the path that consists of city 0. */
static struct path make_map(int number)
{
    double *x = random_reals(cities, 2 * number + 1), *y = random_reals(cities, 2 * number + 2);
    struct path start = {.visited = 1, .cities = 1};
    for (int i = 0; i < cities; i++) {
        shortest_way_in[i] = FAR;
        for (int j = 0; j < cities; j++) {
            distance[i][j] = (int)(1e4 * hypot(x[i] - x[j], y[i] - y[j]));
            if (j != i && distance[i][j] < shortest_way_in[i])
                shortest_way_in[i] = distance[i][j];
        }
        start.least_remaining += shortest_way_in[i];
    }
    free(x);
    free(y);
    return start;
}

static void offer_greedy_tour(struct path path)
{
    while (path.cities < cities) {
        const int *from_last = distance[path.order[path.cities - 1]];
        int nearest = 0;
        for (int city = 1; city < cities; city++)
            if (!(path.visited >> city & 1) && (nearest == 0 || from_last[city] < from_last[nearest]))
                nearest = city;
        path = extend(path, nearest);
    }
    offer_tour(&path);
}

/* Held and Karp's dynamic programme: home[set][last] is the shortest way from `last` through all others to city 0. */
static int optimal_length(void)
{
    unsigned all = (1U << cities) - 1;
    int(*home)[MOST_CITIES] = allocate(all + 1, sizeof *home);
    for (long set = all; set > 0; set -= 2) {
        for (int last = 0; last < cities; last++) {
            home[set][last] = set == all ? distance[last][0] : FAR;
            for (unsigned open = all & ~set; open; open &= open - 1) {
                int next = __builtin_ctz(open), length = distance[last][next] + home[set | 1U << next][next];
                if (length < home[set][last])
                    home[set][last] = length;
            }
        }
    }
    int length = home[1][0];
    free(home);
    return length;
}

/* Returns the seconds that the search took. */
static double solve_map(int number)
{
    struct path first = make_map(number);
    best.length = FAR;
    offer_greedy_tour(first);

    double start = start_clock();
#pragma omp parallel
#pragma omp single
    search(&first);
    double seconds = seconds_now() - start;

    int length = 0;
    for (int i = 0; i < cities; i++)
        length += distance[best.order[i]][best.order[(i + 1) % cities]];
    verify(length == best.length && length == optimal_length());
    return seconds;
}

int main(int argc, char **argv)
{
    expect_arguments(argc, 3, "CITIES DEPTH MAPS (the first DEPTH choices make tasks)");
    cities = parse_integer("CITIES", argv[1], 3, MOST_CITIES);
    task_depth = parse_integer("DEPTH", argv[2], 1, cities);
    int maps = parse_integer("MAPS", argv[3], 1, 100000);
    double seconds = 0;
    for (int number = 0; number < maps; number++)
        seconds += solve_map(number);
    report("ms", 1e3 * seconds);
    return 0;
}
