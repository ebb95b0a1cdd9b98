/* Merge sort in which the merges are split into tasks too. */
#include "kernel.h"

enum { INSERTION_SORT_LIMIT = 16 };

struct run {
    const uint32_t *keys;
    long count;
};

static long cutoff;

static void serial_merge(struct run a, struct run b, uint32_t *out)
{
    long i = 0, j = 0;
    while (i < a.count && j < b.count) {
        bool from_b = b.keys[j] < a.keys[i];
        *out++ = from_b ? b.keys[j] : a.keys[i];
        i += !from_b;
        j += from_b;
    }
    while (i < a.count)
        *out++ = a.keys[i++];
    while (j < b.count)
        *out++ = b.keys[j++];
}

static long count_below(struct run run, uint32_t key)
{
    long low = 0, high = run.count;
    while (low < high) {
        long middle = (low + high) / 2;
        if (run.keys[middle] < key)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void merge(struct run a, struct run b, uint32_t *out)
{
    if (a.count + b.count <= cutoff) {
        serial_merge(a, b, out);
    } else if (a.count < b.count) {
        merge(b, a, out);
    } else {
        long i = a.count / 2, j = count_below(b, a.keys[i]);
#pragma omp task TIEDNESS
        merge((struct run){a.keys, i}, (struct run){b.keys, j}, out);
        merge((struct run){a.keys + i, a.count - i}, (struct run){b.keys + j, b.count - j}, out + i + j);
#pragma omp taskwait
    }
}

static void insertion_sort(uint32_t *keys, long count)
{
    for (long i = 1; i < count; i++) {
        uint32_t key = keys[i];
        long at = i;
        for (; at > 0 && keys[at - 1] > key; at--)
            keys[at] = keys[at - 1];
        keys[at] = key;
    }
}

/* Both arrays start with the same keys, and swap roles at each level. The result is in `keys`. */
static void sort(uint32_t *keys, uint32_t *copy, long count)
{
    long half = count / 2;
    if (count <= INSERTION_SORT_LIMIT) {
        insertion_sort(keys, count);
        return;
    }
    if (count <= cutoff) { // NOLINT(bugprone-branch-clone): the pragmas differ
        sort(copy, keys, half);
        sort(copy + half, keys + half, count - half);
    } else {
#pragma omp task TIEDNESS
        sort(copy, keys, half);
        sort(copy + half, keys + half, count - half);
#pragma omp taskwait
    }
    merge((struct run){copy, half}, (struct run){copy + half, count - half}, keys);
}

int main(int argc, char **argv)
{
    expect_arguments(argc, 2, "KEYS CUTOFF (pieces up to CUTOFF keys make no tasks)");
    long count = parse_integer("KEYS", argv[1], 1, INT_MAX);
    cutoff = parse_integer("CUTOFF", argv[2], INSERTION_SORT_LIMIT, INT_MAX);
    uint32_t *keys = allocate(2 * count, sizeof *keys), *copy = keys + count;
    uint64_t state = 1, checksum = 0;
    for (long i = 0; i < count; i++) {
        keys[i] = copy[i] = (uint32_t)random_next(&state);
        checksum += scramble(keys[i]);
    }

    double start = start_clock();
#pragma omp parallel
#pragma omp single
    sort(keys, copy, count);
    report_time(start);

    for (long i = 0; i < count; i++) {
        verify(i == 0 || keys[i - 1] <= keys[i]);
        checksum -= scramble(keys[i]);
    }
    verify(checksum == 0);
    free(keys);
    return 0;
}
