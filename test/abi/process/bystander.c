/* A program without OpenMP, which probes for it through weak symbols. It prints all that libulmt might disturb. */
#include "check.h"

#include <string.h>
#include <unistd.h>

extern int omp_get_max_threads(void) __attribute__((weak));
extern int omp_get_thread_num(void) __attribute__((weak));
extern int omp_in_parallel(void) __attribute__((weak));
extern void omp_set_num_threads(int) __attribute__((weak));

static void print_lines(const char *path, const char *part)
{
    char line[4096];
    FILE *file = fopen(path, "r");
    CHECK(file);
    while (fgets(line, sizeof line, file)) {
        if (strstr(line, part))
            fputs(line, stdout);
    }
    fclose(file);
}

int main(void)
{
    if (omp_get_max_threads) {
        omp_set_num_threads(8);
        CHECK_EQ(omp_get_max_threads(), 1);
        CHECK_EQ(omp_get_thread_num(), 0);
        CHECK_EQ(omp_in_parallel(), 0);
    }
    static const char *const fields[] = {"Threads:", "SigCgt:", "SigIgn:", "SigBlk:", "Cpus_allowed:"};
    for (size_t i = 0; i < sizeof fields / sizeof *fields; i++)
        print_lines("/proc/self/status", fields[i]);
    print_lines("/proc/self/maps", "/libgomp");
    print_lines("/proc/self/maps", "/libunwind");
    printf("first free descriptor: %d\n", dup(0));
    return 0;
}
