// Until its first program asks for more than libgomp gives, the process has no extra thread, signal handler or timer.
#include "ordinary.h"

#include <dirent.h>
#include <signal.h>
#include <string.h>

enum { THREAD_IDS = 1 << 22 }; // Linux's limit

// The test's own threads, and all that were ever in a team: libgomp's may take a while to end.
static atomic_bool is_known[THREAD_IDS];
static unsigned long long caught_at_first;

static void visit_threads(void (*visit)(long thread))
{
    DIR *threads = opendir("/proc/self/task");
    CHECK(threads);
    for (const struct dirent *entry; (entry = readdir(threads));)
        if (entry->d_name[0] != '.')
            visit(strtol(entry->d_name, NULL, 10));
    closedir(threads);
}

static void note_thread(long thread)
{
    is_known[thread] = true;
}

static void check_thread(long thread)
{
    CHECK(is_known[thread]);
}

// From the kernel, since libulmt wraps sigaction.
static unsigned long long caught_signals(void)
{
    static const char key[] = "SigCgt:";
    FILE *status = fopen("/proc/self/status", "r");
    CHECK(status);
    char line[256];
    do
        CHECK(fgets(line, sizeof line, status));
    while (strncmp(line, key, strlen(key)) != 0);
    fclose(status);
    return strtoull(line + strlen(key), NULL, 16);
}

static bool has_timers(void)
{
    FILE *timers = fopen("/proc/self/timers", "r"); // not every kernel has it
    bool has_any = timers && getc(timers) != EOF;
    if (timers)
        fclose(timers);
    return has_any;
}

void prepare_process(void)
{
    visit_threads(note_thread);
    caught_at_first = caught_signals();
    CHECK(!(caught_at_first >> (SIGURG - 1) & 1));
}

void process_note_member(void)
{
    note_thread(kernel_thread());
}

void process_check(const struct program *program)
{
    static bool has_asked;
    has_asked |= !is_plain(program);
    if (has_asked)
        return;
    visit_threads(check_thread);
    unsigned long long for_statistics = getenv("ULMT_STATS") ? 1 << (SIGTERM - 1) | 1 << (SIGINT - 1) : 0;
    CHECK_EQ(caught_signals() & ~for_statistics, caught_at_first);
    CHECK(!has_timers());
}
