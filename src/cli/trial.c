#include "cli/trial.h"

#include "cli/command.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { PIECE = 1 << 16 };

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec * 1e9 + (double)time.tv_nsec;
}

// The child does not outlive this command.
static pid_t start_child(void)
{
    (void)fflush(stdout);
    pid_t child = fork();
    if (child < 0)
        fail("cannot start a process: %s", strerror(errno));
    if (child == 0)
        prctl(PR_SET_PDEATHSIG, SIGKILL);
    return child;
}

// Passes on what earlier runs were given, then keeps and passes on more of our own input. Reading it all beforehand
// would hang on a pipe that nobody closes. splice loses nothing when this process is killed.
_Noreturn static void feed(int kept, int program)
{
    for (off_t sent = 0;;) {
        ssize_t length = sendfile(program, kept, &sent, PIECE);
        if (length == 0)
            length = splice(STDIN_FILENO, NULL, kept, &(off64_t){sent}, PIECE, 0);
        if (length <= 0)
            _exit(0);
    }
}

// Returns the descriptor for the program to read. `feeder` is set if a process writes to it.
static int open_input(pid_t *feeder)
{
    static FILE *kept;
    static off_t start = -1;
    struct stat input;
    int ends[2];
    if (fstat(STDIN_FILENO, &input) != 0 || !S_ISFIFO(input.st_mode)) {
        start = lseek(STDIN_FILENO, start < 0 ? 0 : start, start < 0 ? SEEK_CUR : SEEK_SET);
        return fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0);
    }
    if (!kept)
        kept = scratch_file();
    if (pipe2(ends, O_CLOEXEC) != 0)
        fail("cannot make a pipe: %s", strerror(errno));
    if ((*feeder = start_child()) == 0)
        feed(fileno(kept), ends[1]);
    close(ends[1]);
    return ends[0];
}

// Returns false if the time ran out first. SIGCHLD must be blocked.
static bool await_end(pid_t child, const sigset_t *child_signal, double deadline)
{
    for (;;) {
        siginfo_t ended = {0};
        if (waitid(P_PID, (id_t)child, &ended, WEXITED | WNOHANG | WNOWAIT) != 0 || ended.si_pid)
            return true;
        long left = (long)(deadline - now());
        if (left <= 0)
            return false;
        sigtimedwait(child_signal, NULL, &(struct timespec){left / 1000000000, left % 1000000000});
    }
}

// A program that hangs behind a script would go on spinning, and slow the runs after it. A process group would take the
// terminal from the program. Each process is stopped first, so that it neither starts nor collects another.
static void kill_with_descendants(pid_t process)
{
    kill(process, SIGSTOP);
    glob_t lists = {0};
    glob(format_text("/proc/%d/task/*/children", process), GLOB_NOSORT, NULL, &lists);
    for (size_t i = 0; i < lists.gl_pathc; i++) {
        FILE *list = fopen(lists.gl_pathv[i], "re");
        if (!list)
            continue;
        for (char child[16]; fscanf(list, "%15s", child) == 1;)
            kill_with_descendants((pid_t)strtol(child, NULL, 10));
        (void)fclose(list);
    }
    globfree(&lists);
    kill(process, SIGKILL);
}

static void collect(struct trial *trial, pid_t child)
{
    struct rusage usage = {0};
    wait4(child, &trial->status, 0, &usage);
    trial->cpu_nanoseconds = (double)(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) * 1e9 +
                             (double)(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) * 1e3;
}

// So that a user can tell which run hangs. Returns how many characters there are to erase.
static int announce(const struct trial_plan *plan)
{
    const char *hint = plan->timeout_seconds > 0 ? "" : ", with no --timeout";
    return isatty(STDOUT_FILENO) ? printf("running on %s%s... ", plan->runtime, hint) : 0;
}

struct trial run_trial(struct trial_plan plan)
{
    struct trial trial = {.output = scratch_file()};
    pid_t feeder = 0;
    int input = open_input(&feeder);
    sigset_t child_signal, before;
    sigemptyset(&child_signal);
    sigaddset(&child_signal, SIGCHLD);
    (void)signal(SIGCHLD, SIG_DFL); // if it were ignored, there would be no status to collect
    sigprocmask(SIG_BLOCK, &child_signal, &before);

    int announced = announce(&plan);
    (void)fflush(stdout);
    double began = now();
    pid_t child = start_child();
    if (child == 0) {
        sigprocmask(SIG_SETMASK, &before, NULL);
        dup2(input, STDIN_FILENO);
        dup2(fileno(trial.output), STDOUT_FILENO);
        if (plan.errors)
            dup2(fileno(plan.errors), STDERR_FILENO);
        if (plan.variable)
            setenv(plan.variable, plan.value, true);
        set_loading(plan.loading);
        become(plan.program);
    }
    trial.timed_out = plan.timeout_seconds > 0 && !await_end(child, &child_signal, began + plan.timeout_seconds * 1e9);
    if (trial.timed_out)
        kill_with_descendants(child);
    collect(&trial, child);
    trial.nanoseconds = now() - began;
    if (announced)
        printf("\r%*s\r", announced, "");

    if (feeder && kill(feeder, SIGKILL) == 0)
        waitpid(feeder, NULL, 0);
    close(input);
    sigprocmask(SIG_SETMASK, &before, NULL);
    return trial;
}

bool ran_to_its_end(const struct trial *trial)
{
    int status = WEXITSTATUS(trial->status);
    return !trial->timed_out && WIFEXITED(trial->status) && (status < 126 || status > 128 + SIGRTMAX);
}

bool end_alike(const struct trial *one, const struct trial *other)
{
    return one->status == other->status && one->timed_out == other->timed_out;
}

const char *ending_of(const struct trial *trial)
{
    if (trial->timed_out)
        return "timed out";
    if (WIFSIGNALED(trial->status))
        return format_text("killed by signal %d (%s)", WTERMSIG(trial->status), strsignal(WTERMSIG(trial->status)));
    return format_text("exit status %d", WEXITSTATUS(trial->status));
}
