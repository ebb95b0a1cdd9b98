#include "cli/status_process.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

struct process process;
static int memory = -1;

// The start of a file; empty if it cannot be read.
static char *text_of(const char *path)
{
    char text[4096];
    int file = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t length = file < 0 ? 0 : read(file, text, sizeof text);
    if (file >= 0)
        close(file);
    return checked(strndup(text, length > 0 ? (size_t)length : 0));
}

static char *thread_file(int thread, const char *name)
{
    return format_text("/proc/%d/task/%d/%s", process.id, thread, name);
}

// The rest of the thread's status file after "NAME:\t"; empty if that is missing.
static const char *status_field(int thread, const char *name)
{
    const char *heading = format_text("\n%s:\t", name),
               *found = strstr(text_of(thread_file(thread, "status")), heading);
    return found ? found + strlen(heading) : "";
}

static const char *name_of(int id)
{
    char *name = text_of(format_text("/proc/%d/comm", id));
    if (*name)
        name[strlen(name) - 1] = '\0';
    return clean_copy(name);
}

static int parse_id(const char *text)
{
    char *end;
    long id = strtol(text, &end, 10);
    if (end[strspn(end, " \t\r\n")] || id < 1 || id > INT_MAX)
        fail("\"%s\" is not a process ID: expected one number, as ps or pgrep prints", text);
    return (int)id;
}

static void list_threads(void)
{
    DIR *directory = opendir(format_text("/proc/%d/task", process.id));
    if (!directory && (errno == ENOENT || errno == ESRCH))
        fail("there is no process %d", process.id);
    if (!directory)
        fail("cannot look at process %d: %s", process.id, strerror(errno));
    for (struct dirent *entry; (entry = readdir(directory));) {
        int thread = (int)strtol(entry->d_name, NULL, 10);
        const char *state = thread ? status_field(thread, "State") : "";
        if (*state && *state != 'Z')
            *APPEND(process.threads, process.thread_count) = thread;
    }
    closedir(directory);
    if (!process.thread_count)
        fail("process %d has ended", process.id);
}

// The kernel gives one answer for all its reasons.
_Noreturn static void explain_refusal(void)
{
    const char *ids = status_field(process.live_thread, "Uid");
    if (*ids && strtoul(ids, NULL, 10) != geteuid())
        fail("process %d belongs to another user; only its owner or root can look at it", process.id);
    struct stat file;
    if (stat(thread_file(process.live_thread, "mem"), &file) == 0 && file.st_uid != geteuid())
        fail("process %d is not dumpable, as after a change of user, so only root can look at it; use sudo",
             process.id);
    long scope = strtol(text_of("/proc/sys/kernel/yama/ptrace_scope"), NULL, 10);
    if (scope == 1)
        fail("Yama (kernel.yama.ptrace_scope = 1) keeps even its owner from reading process %d; use sudo, or start the "
             "program with ULMT_INSPECTABLE=1",
             process.id);
    if (scope > 1)
        fail("Yama (kernel.yama.ptrace_scope = %ld) keeps even its owner from reading process %d; %s", scope,
             process.id, scope == 2 ? "use sudo" : "root cannot either, until the machine starts with a lower value");
    fail("the kernel does not let you read process %d, which has another group or more rights; use sudo", process.id);
}

void process_open(const char *id)
{
    process.id = parse_id(id);
    const char *group = status_field(process.id, "Tgid"); // /proc also answers to the ID of a thread
    process.id = *group ? (int)strtol(group, NULL, 10) : process.id;
    list_threads();
    process.live_thread = process.threads[0];
    process.name = name_of(process.id);
    memory = open(thread_file(process.live_thread, "mem"), O_RDONLY | O_CLOEXEC);
    if (memory < 0 && (errno == EACCES || errno == EPERM))
        explain_refusal();
    if (memory < 0)
        fail("cannot read the memory of process %d (%s): %s", process.id, process.name, strerror(errno));
}

const char *process_children(void)
{
    enum { MOST_SHOWN = 8 };
    const char *text = "";
    char *next = text_of(thread_file(process.live_thread, "children"));
    for (int child, count = 0; count < MOST_SHOWN && (child = (int)strtol(next, &next, 10)); count++)
        text = format_text("%s%s%d (%s)", text, count ? ", " : "", child, name_of(child));
    return text;
}

bool process_read(uintptr_t address, void *into, size_t size)
{
    return address && pread(memory, into, size, (off_t)address) == (ssize_t)size;
}

const void *process_fetch(uintptr_t address, size_t size)
{
    void *copy = checked(aligned_alloc(CACHE_LINE, align_up(size + 1, CACHE_LINE)));
    return process_read(address, copy, size) ? copy : memset(copy, 0, size);
}

// "running", or a call's number, its six arguments, and the two registers. Outside a call, -1 and those two.
struct thread_state thread_state(int thread)
{
    char *text = text_of(thread_file(thread, "syscall")), *end;
    struct thread_state state = {.call = strtol(text, &end, 10)};
    if (end == text) {
        state.kind = *text ? THREAD_RUNS : THREAD_IS_UNKNOWN;
        return state;
    }
    state.kind = state.call < 0 ? THREAD_IS_HALTED : THREAD_IS_IN_CALL;
    if (state.kind == THREAD_IS_HALTED && tolower(*status_field(thread, "State")) == 't')
        state.kind = THREAD_IS_STOPPED;
    for (int index = 0; *end == ' '; index++) {
        state.stack_pointer = state.program_counter;
        state.program_counter = strtoumax(end + 1, &end, 16);
        if (index == 0)
            state.first_argument = state.program_counter;
    }
    return state;
}

long thread_sleeps(int thread)
{
    long sleeps = strtol(status_field(thread, "voluntary_ctxt_switches"), NULL, 10);
    return *status_field(thread, "State") == 'R' ? -1 : sleeps;
}

int thread_own_id(int thread)
{
    const char *ids = status_field(thread, "NSpid");
    const char *last = memrchr(ids, '\t', strcspn(ids, "\n"));
    return last ? (int)strtol(last, NULL, 10) : thread;
}
