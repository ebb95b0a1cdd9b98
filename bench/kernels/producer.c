/* One thread creates many small tasks, independent or in one chain of dependences. Also reports the memory they took.
 */
#include "kernel.h"

/* The process's peak resident memory. */
static double peak_megabytes(void)
{
    static const char label[] = "VmHWM:";
    FILE *status = fopen("/proc/self/status", "r");
    char line[256];
    while (status && fgets(line, sizeof line, status)) {
        if (strncmp(line, label, strlen(label)) == 0) {
            fclose(status);
            return strtod(line + strlen(label), NULL) * 1024 / 1e6;
        }
    }
    errx(EXIT_FAILURE, "cannot read %s from /proc/self/status", label);
}

static void produce_independent(uint32_t *values, int tasks, int steps)
{
    for (int i = 0; i < tasks; i++) {
#pragma omp task TIEDNESS
        values[i] = work(values[i], steps);
    }
}

static void produce_chain(uint32_t *values, int tasks, int steps)
{
    for (int i = 0; i < tasks; i++) {
#pragma omp task depend(inout : values[0]) TIEDNESS
        values[i + 1] = work(values[i], steps);
    }
}

int main(int argc, char **argv)
{
    expect_arguments(argc, 3, "independent|chain TASKS STEPS");
    bool chain = parse_choice("the shape", argv[1], "independent|chain");
    int tasks = parse_integer("TASKS", argv[2], 1, INT_MAX - 1), steps = parse_integer("STEPS", argv[3], 0, INT_MAX);
    uint32_t *values = allocate(tasks + 1, sizeof *values);
    for (int i = 0; i <= tasks; i++)
        values[i] = i;
    double own_megabytes = peak_megabytes();

    double start = start_clock();
#pragma omp parallel
#pragma omp single
    (chain ? produce_chain : produce_independent)(values, tasks, steps);
    report_time_per_task(start, tasks);
    report("added_mb", peak_megabytes() - own_megabytes);

    for (int i = 0; i < tasks; i++)
        verify(chain ? values[i + 1] == expected_work(values[i], steps) : values[i] == expected_work(i, steps));
    free(values);
    return 0;
}
