// As stranding.c, for the calls that libulmt must take apart or wait ahead of: the answers must be those of libc.
#include "storm.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

enum { ROUNDS = 3, LARGE = 1 << 20, STATUS = 7 };

static void (*waiter)(void), (*releaser)(void);
static struct tally has_started;
static int ends[2]; // to read, and to write
static FILE *stream;
static pid_t child;
static char sent[LARGE], got[LARGE];
static volatile int line_size = 16; // unknown to the compiler, so that fortified headers use their own functions

static void victim(int number)
{
    has_started.value = 0;
    storm_expose(number);
    tally_await(&has_started, 1);
    if (releaser)
        releaser();
    else
        storm_await_urgent();
}

static void urgent(void)
{
    tally_add(&has_started);
    waiter();
}

// An urgent task calls `wait`, and the task that it has displaced calls `release`, if there is one.
static void duel(void (*open_ends)(void), void (*wait)(void), void (*release)(void))
{
    waiter = wait;
    releaser = release;
    for (int round = 0; round < ROUNDS; round++) {
        open_ends();
        CHECK((stream = fdopen(ends[0], "r")));
        storm_duel(victim, urgent, 1);
        CHECK(fclose(stream) == 0 && close(ends[1]) == 0);
    }
}

static void open_pipe(void)
{
    CHECK(pipe2(ends, O_CLOEXEC) == 0);
}

static void open_sockets(void)
{
    CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
}

static void write_line(void)
{
    CHECK_EQ(write(ends[1], "line\n", 5), 5);
}

static void open_pipe_to_child(void)
{
    open_pipe();
    posix_spawn_file_actions_t actions;
    CHECK(posix_spawn_file_actions_init(&actions) == 0 && posix_spawn_file_actions_adddup2(&actions, ends[0], 0) == 0);
    char *arguments[] = {"sh", "-c", "read line; exit 7", NULL};
    CHECK(posix_spawn(&child, "/bin/sh", &actions, NULL, arguments, (char *[]){NULL}) == 0);
    posix_spawn_file_actions_destroy(&actions);
}

static void by_wait(void)
{
    int status;
    CHECK(wait(&status) == child && WEXITSTATUS(status) == STATUS);
    CHECK(wait(&status) == -1 && errno == ECHILD);
}

static void by_waitpid(void)
{
    int status;
    CHECK(waitpid(child, &status, 0) == child && WEXITSTATUS(status) == STATUS);
}

static void by_wait3(void)
{
    struct rusage usage = {.ru_maxrss = -1};
    CHECK(wait3(NULL, 0, &usage) == child && usage.ru_maxrss >= 0);
}

static void by_wait4(void)
{
    int status;
    CHECK(wait4(child, &status, WUNTRACED, NULL) == child && WEXITSTATUS(status) == STATUS);
}

static void by_waitid(void)
{
    siginfo_t report = {.si_pid = 1};
    CHECK(waitid(P_PID, (id_t)child, &report, WEXITED | WNOWAIT) == 0);
    CHECK(report.si_pid == child && report.si_status == STATUS);
    by_waitpid();
}

static void children(void)
{
    void (*const ways[])(void) = {by_wait, by_waitpid, by_wait3, by_wait4, by_waitid};
    for (size_t i = 0; i < sizeof ways / sizeof *ways; i++)
        duel(open_pipe_to_child, ways[i], write_line);
}

static void by_fgets(void)
{
    char line[16];
    CHECK(fgets(line, line_size, stream) && strcmp(line, "line\n") == 0);
}

static void by_getline(void)
{
    ssize_t (*volatile not_inlined)(char **, size_t *, FILE *) = getline;
    char *line = NULL;
    CHECK(not_inlined(&line, &(size_t){0}, stream) == 5 && strcmp(line, "line\n") == 0);
    free(line);
}

static void by_inlined_getline(void)
{
    char *line = NULL;
    CHECK(getline(&line, &(size_t){0}, stream) == 5 && strcmp(line, "line\n") == 0);
    free(line);
}

static void by_getdelim(void)
{
    char *line = NULL;
    CHECK(getdelim(&line, &(size_t){0}, 'n', stream) == 3 && strcmp(line, "lin") == 0);
    free(line);
}

static void by_fread(void)
{
    char line[16];
    CHECK(fread(line, 1, (size_t)line_size / 4, stream) == 4 && memcmp(line, "line", 4) == 0);
}

static void by_preadv2(void)
{
    CHECK_EQ(preadv2(ends[0], &(struct iovec){got, 16}, 1, -1, 0), 5);
}

static void streams(void)
{
    void (*const ways[])(void) = {by_fgets, by_getline, by_inlined_getline, by_getdelim, by_fread, by_preadv2};
    for (size_t i = 0; i < sizeof ways / sizeof *ways; i++) {
        duel(open_pipe, ways[i], write_line);
        duel(open_sockets, ways[i], write_line);
    }
}

// The first byte is there already, so the wait begins half way.
static void open_sockets_and_begin(void)
{
    open_sockets();
    memset(got, 0, LARGE);
    CHECK_EQ(write(ends[1], sent, 1), 1);
}

static void write_rest(void)
{
    CHECK_EQ(write(ends[1], sent + 1, LARGE - 1), LARGE - 1);
}

static void by_recv(void)
{
    CHECK(recv(ends[0], got, LARGE / 16 * (size_t)line_size, MSG_WAITALL) == LARGE && memcmp(got, sent, LARGE) == 0);
}

static void by_recvfrom(void)
{
    CHECK_EQ(recvfrom(ends[0], got, LARGE / 16 * (size_t)line_size, MSG_WAITALL, NULL, NULL), LARGE);
    CHECK(memcmp(got, sent, LARGE) == 0);
}

static void write_line_and_end(void)
{
    write_line();
    CHECK(shutdown(ends[1], SHUT_WR) == 0);
}

static void receive_too_little(void)
{
    CHECK_EQ(recv(ends[0], got, LARGE, MSG_WAITALL), 6);
}

static void whole_messages(void)
{
    duel(open_sockets_and_begin, by_recv, write_rest);
    duel(open_sockets_and_begin, by_recvfrom, write_rest);
    duel(open_sockets_and_begin, receive_too_little, write_line_and_end);
}

static struct iovec parts[] = {
    {sent, 10}, {NULL, 0}, {sent + 10, LARGE / 2}, {sent + 10 + LARGE / 2, 1}, {sent + 11 + LARGE / 2, LARGE / 2 - 11}};
enum { PARTS = sizeof parts / sizeof *parts };

union control {
    struct cmsghdr header;
    char space[CMSG_SPACE(sizeof(int))];
};

static void by_writev(void)
{
    CHECK_EQ(writev(ends[1], parts, PARTS), LARGE);
}

static void by_pwritev2(void)
{
    CHECK_EQ(pwritev2(ends[1], parts, PARTS, -1, 0), LARGE);
}

static void by_sendto(void)
{
    CHECK_EQ(sendto(ends[1], sent, LARGE, 0, NULL, 0), LARGE);
}

static void read_all(void)
{
    for (ssize_t count, done = 0; done < LARGE; done += count)
        CHECK((count = read(ends[0], got + done, (size_t)(LARGE - done))) > 0);
    CHECK(memcmp(got, sent, LARGE) == 0);
}

static void send_with_descriptor(void)
{
    union control control = {{.cmsg_len = CMSG_LEN(sizeof(int)), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS}};
    memcpy(CMSG_DATA(&control.header), &ends[1], sizeof(int));
    struct msghdr message = {
        .msg_iov = parts, .msg_iovlen = PARTS, .msg_control = &control, .msg_controllen = sizeof control};
    CHECK_EQ(sendmsg(ends[1], &message, MSG_NOSIGNAL), LARGE);
}

static void receive_one_descriptor(void)
{
    int descriptors = 0;
    for (ssize_t count, done = 0; done < LARGE; done += count) {
        union control control;
        struct iovec rest = {got + done, (size_t)(LARGE - done)};
        struct msghdr message = {
            .msg_iov = &rest, .msg_iovlen = 1, .msg_control = &control, .msg_controllen = sizeof control};
        CHECK((count = recvmsg(ends[0], &message, 0)) > 0);
        descriptors += message.msg_controllen > 0;
    }
    CHECK(descriptors == 1 && memcmp(got, sent, LARGE) == 0);
}

static void write_too_much(void)
{
    ssize_t count = writev(ends[1], parts, PARTS);
    CHECK(count > 0 && count < LARGE);
}

static void write_too_much_at_once(void)
{
    ssize_t count = write(ends[1], sent, LARGE);
    CHECK(count > 0 && count < LARGE);
}

static void hang_up_half_way(void)
{
    CHECK(read(ends[0], got, 1) == 1 && shutdown(ends[0], SHUT_RDWR) == 0);
}

static void large_writes(void)
{
    duel(open_pipe, by_writev, read_all);
    duel(open_pipe, by_pwritev2, read_all);
    duel(open_sockets, by_writev, read_all);
    duel(open_sockets, by_sendto, read_all);
    duel(open_sockets, send_with_descriptor, receive_one_descriptor);
    duel(open_sockets, write_too_much, hang_up_half_way);
    duel(open_sockets, write_too_much_at_once, hang_up_half_way);
}

static void read_without_waiting(void)
{
    char line[16];
    CHECK(fgets(line, 1, stream) == line && fread(line, 0, 1, stream) == 0);
    write_line();
    CHECK(getc(stream) == 'l' && ungetc('m', stream) == 'm' && getc(stream) == 'm');
    CHECK(fgets(line, line_size, stream) && strcmp(line, "ine\n") == 0);
    CHECK(fcntl(ends[0], F_SETFL, O_NONBLOCK) == 0);
    CHECK(!fgets(line, line_size, stream) && errno == EAGAIN);
}

// stdout is the pipe, so the answer is the prompt that the read must flush.
static void read_own_prompt(void)
{
    int output = dup(STDOUT_FILENO);
    CHECK(setvbuf(stream, NULL, _IONBF, 0) == 0 && dup2(ends[1], STDOUT_FILENO) == STDOUT_FILENO);
    CHECK(fputs("line", stdout) >= 0 && fgets(got, 5, stream) && strcmp(got, "line") == 0);
    CHECK(dup2(output, STDOUT_FILENO) == STDOUT_FILENO && close(output) == 0);
}

static void write_badly(void)
{
    static struct iovec too_many[IOV_MAX + 1] = {{sent, LARGE}};
    CHECK(writev(ends[1], too_many, IOV_MAX + 1) == -1 && errno == EINVAL);
    CHECK(writev(ends[0], parts, PARTS) == -1 && errno == EBADF);
    CHECK(sendmsg(ends[1], &(struct msghdr){.msg_iov = parts, .msg_iovlen = PARTS}, 0) == -1 && errno == ENOTSOCK);
}

static void open_packet_pipe(void)
{
    CHECK(pipe2(ends, O_DIRECT) == 0);
}

static void write_packets(void)
{
    CHECK_EQ(writev(ends[1], (struct iovec[]){{sent, 10}, {sent, PIPE_BUF}}, 2), 10 + PIPE_BUF);
    CHECK_EQ(read(ends[0], got, LARGE), PIPE_BUF);
}

static void look_then_wait(void)
{
    siginfo_t report;
    CHECK_EQ(waitpid(child, NULL, WNOHANG), 0);
    CHECK(waitid(P_ALL, 0, &report, WEXITED | WNOHANG) == 0 && report.si_pid == 0);
    CHECK(waitid(P_ALL, 0, &report, 0) == -1 && errno == EINVAL);
    write_line();
    by_waitpid();
}

static void move_nothing(void)
{
    struct iovec nothing = {got, 0};
    CHECK(readv(ends[0], &nothing, 1) == 0 && readv(ends[0], NULL, 0) == 0);
    int room = fcntl(ends[1], F_SETPIPE_SZ, PIPE_BUF);
    CHECK_EQ(write(ends[1], sent, (size_t)room), room);
    CHECK(write(ends[1], sent, 0) == 0 && writev(ends[1], &nothing, 1) == 0);
}

// Such a stream has whatever number its memory held before.
static void read_from_memory(void)
{
    char *text, line[16];
    size_t size;
    FILE *memory = open_memstream(&text, &size);
    CHECK(memory);
    memory->_fileno = ends[0];
    CHECK(!fgets(line, line_size, memory) && fclose(memory) == 0);
    free(text);
}

// Here the displaced task stays suspended, and does nothing to help.
static void same_answers(void)
{
    duel(open_pipe, read_without_waiting, NULL);
    duel(open_pipe, read_own_prompt, NULL);
    duel(open_pipe, move_nothing, NULL);
    duel(open_pipe, read_from_memory, NULL);
    duel(open_pipe, write_badly, NULL);
    duel(open_packet_pipe, write_packets, NULL);
    duel(open_pipe_to_child, look_then_wait, NULL);
}

static pid_t parent;

static void check_process(void)
{
    CHECK_EQ(getpid(), parent);
}

static void wait_in_child(void)
{
    for (int turn = 0; turn < 5; turn++)
        if (usleep(3000) != 0 || poll(&(struct pollfd){.fd = ends[0], .events = POLLIN}, 1, 5) != 0)
            _exit(1);
    _exit(STATUS);
}

static void by_vfork(void)
{
    pid_t made = vfork(); // NOLINT(clang-analyzer-security.insecureAPI.vfork)
    if (made == 0)
        wait_in_child(); // NOLINT(clang-analyzer-unix.Vfork)
    child = made;
    by_waitpid();
}

static void by_system_call(void)
{
    if ((child = (pid_t)syscall(SYS_fork)) == 0)
        wait_in_child();
    by_waitpid();
}

// No fork handler tells libulmt of these children. The displaced task must not run in them.
static void unannounced_children(void)
{
    parent = getpid();
    duel(open_pipe, by_vfork, check_process);
    duel(open_pipe, by_system_call, check_process);
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {{"children", children},
                                                {"streams", streams},
                                                {"whole_messages", whole_messages},
                                                {"large_writes", large_writes},
                                                {"same_answers", same_answers},
                                                {"unannounced_children", unannounced_children},
                                                {0}};
    for (int i = 0; i < LARGE; i++)
        sent[i] = (char)(i % 251);
    return storm_main(argc, argv, scenarios);
}
