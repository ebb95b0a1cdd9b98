/* Times whole processes: one without OpenMP (/bin/true), or one that runs a single task (this program again). */
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "kernel.h"

static int run_one_task(void)
{
    int status = EXIT_FAILURE;
#pragma omp parallel
#pragma omp single
#pragma omp task
    status = EXIT_SUCCESS;
    return status;
}

static double time_process(char *path)
{
    char *arguments[] = {path, "one-task", NULL};
    pid_t child;
    int status;
    double start = seconds_now();
    int error = posix_spawn(&child, path, NULL, NULL, arguments, environ);
    if (error)
        errx(EXIT_FAILURE, "cannot run %s: %s", path, strerror(error));
    verify(waitpid(child, &status, 0) == child && status == 0);
    return seconds_now() - start;
}

int main(int argc, char **argv)
{
    if (argc == 2 && strcmp(argv[1], "one-task") == 0)
        return run_one_task();
    expect_arguments(argc, 2, "plain|openmp PROCESSES");
    bool openmp = parse_choice("the kind of process", argv[1], "plain|openmp");
    int count = parse_integer("PROCESSES", argv[2], 1, 1000000);
    double *seconds = allocate(count, sizeof *seconds);
    for (int i = 0; i < count; i++)
        seconds[i] = time_process(openmp ? "/proc/self/exe" : "/bin/true");
    report("ms", 1e3 * summarise(seconds, count).median);
    free(seconds);
    return 0;
}
