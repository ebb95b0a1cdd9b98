// Programs whose tasks are bound, refuse to be preempted or need kernel threads, for known causes.
// Usage: causes [many | nest ACTION | refuse ACTION]
#include "check.h"

#include <omp.h>
#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/syscall.h>
#include <ulmt.h>

#pragma weak ulmt_trust_task
#pragma weak ulmt_preempt_disable
#pragma weak ulmt_preempt_enable

#define NAMED __attribute__((noipa)) static

int use_storage(void);

static atomic_long sink;
static atomic_int has_started, has_asked, is_released;

NAMED void ask_number(void)
{
    sink += omp_get_thread_num();
}

NAMED void ask_identity(void)
{
    sink += (long)pthread_self();
}

NAMED void touch_storage(void)
{
    sink += use_storage();
}

NAMED void ask_and_trust(void)
{
    ask_number();
    CHECK_EQ(ulmt_trust_task(), 0);
}

NAMED void do_nothing(void)
{
}

NAMED void spawn(void (*action)(void), int count)
{
    for (int i = 0; i < count; i++) {
#pragma omp task
        action();
    }
}

NAMED void ask_in_child(void)
{
#pragma omp task if (0)
    ask_identity();
}

NAMED void bound(void)
{
    int sum = 0;
#pragma omp parallel
#pragma omp single
    {
        ask_number(); // an implicit task is not counted
        spawn(ask_number, 50);
        spawn(ask_identity, 20);
        spawn(ask_in_child, 5);
        spawn(touch_storage, 10);
        spawn(ask_and_trust, 7);
        spawn(do_nothing, 3);
#pragma omp taskgroup task_reduction(+ : sum)
#pragma omp task in_reduction(+ : sum)
        sum++;
    }
    CHECK_EQ(sum, 1);
}

enum { PLACES = 400, PLACE_SIZE = 16 };

// Each of these calls pthread_self.
extern const char places[];
__asm__(".text\n.p2align 4\n.type places, @function\nplaces: .rept 400\n.p2align 4\n.cfi_startproc\npush %rax\n"
        ".cfi_def_cfa_offset 16\ncall pthread_self@PLT\npop %rax\n.cfi_def_cfa_offset 8\nret\n.cfi_endproc\n.endr\n"
        ".size places, . - places");

NAMED void ask_in_many_places(void)
{
#pragma omp parallel
#pragma omp single
    for (const char *place = places; place < places + (size_t)PLACES * PLACE_SIZE; place += PLACE_SIZE)
        spawn((void (*)(void))place, 1);
}

// Until the urgent task has been announced. Any interrupt is then on its way, and the system call takes it.
NAMED void outlast_request(void)
{
    for (has_started = 1; !has_asked;)
        continue;
    long call = SYS_getpid; // not through libc, which would get the blame
    __asm__ volatile("syscall" : "+a"(call) : : "rcx", "r11", "memory");
}

NAMED void after_question(void)
{
    ask_number();
    outlast_request();
}

NAMED void with_lock(void)
{
#pragma omp critical
    outlast_request();
}

NAMED void in_section(void)
{
    ulmt_preempt_disable();
    outlast_request();
    ulmt_preempt_enable();
}

static int compare_slowly(const void *one, const void *other)
{
    outlast_request();
    return one < other;
}

NAMED void in_library(void)
{
    qsort((int[]){1, 2}, 2, sizeof(int), compare_slowly);
}

void without_tables(void (*function)(void));
__asm__(".text\n.type without_tables, @function\nwithout_tables: push %rax\ncall *%rdi\npop %rax\nret\n"
        ".size without_tables, . - without_tables");

NAMED void in_assembly(void)
{
    without_tables(outlast_request);
}

// The second thread runs the action as a task, and the first creates an urgent one.
NAMED void refuse(void (*action)(void))
{
#pragma omp parallel num_threads(2)
#pragma omp master
    {
#pragma omp task priority(1)
        {
            action();
            is_released = 1;
        }
        while (!has_started)
            continue;
#pragma omp task priority(2)
        sink++;
        for (has_asked = 1; !is_released;)
            continue;
    }
}

NAMED void create_task(void)
{
    spawn(do_nothing, 1);
}

NAMED void block(void)
{
    sink += poll(NULL, 0, 1);
}

NAMED void read_affinity(void)
{
    cpu_set_t processors;
    sink += sched_getaffinity(0, sizeof processors, &processors);
}

NAMED void nest(void (*action)(void))
{
    omp_set_max_active_levels(2);
#pragma omp parallel num_threads(2)
#pragma omp single
#pragma omp task
    for (int i = 0; i < 4; i++) {
#pragma omp parallel num_threads(2)
        action();
    }
}

int main(int count, char **arguments)
{
#define ENTRY(name) #name, name
    static const struct {
        const char *name;
        void (*run)(void);
    } actions[] = {{ENTRY(after_question)}, {ENTRY(with_lock)},    {ENTRY(in_section)},    {ENTRY(in_library)},
                   {ENTRY(in_assembly)},    {ENTRY(ask_identity)}, {ENTRY(touch_storage)}, {ENTRY(create_task)},
                   {ENTRY(block)},          {ENTRY(do_nothing)},   {ENTRY(read_affinity)}};
    if (count == 1)
        bound();
    if (count == 2)
        ask_in_many_places();
    for (size_t i = 0; count == 3 && i < sizeof actions / sizeof *actions; i++)
        if (strcmp(arguments[2], actions[i].name) == 0)
            (strcmp(arguments[1], "nest") == 0 ? nest : refuse)(actions[i].run);
    return 0;
}
