// unw_resume, the last step of a throw, must survive a signal after each instruction of its jump.
#define UNW_LOCAL_ONLY

#include "check.h"

#include <dlfcn.h>
#include <libunwind.h>
#include <signal.h>
#include <stdbool.h>

enum { TRAP_FLAG = 0x100, FRAME_SIZE = 32 << 10 };

static int (*next_setcontext)(const ucontext_t *);
static _Atomic int calls_seen, steps;

// It leaves nothing of what was in free stack, whatever this processor's signal frame would spare.
static void on_step(int number)
{
    (void)number;
    volatile long free_stack[FRAME_SIZE / sizeof(long) * 2];
    for (size_t i = 0; i < sizeof free_stack / sizeof *free_stack; i++)
        free_stack[i] = 0;
    steps++;
}

__attribute__((noinline)) static void set_stepping(bool on)
{
    unsigned long long flags = __builtin_ia32_readeflags_u64();
    __builtin_ia32_writeeflags_u64(on ? flags | TRAP_FLAG : flags & ~TRAP_FLAG);
}

int _Ux86_64_setcontext(const ucontext_t *context)
{
    set_stepping(calls_seen++ > 0); // the first call only shows that it comes here
    return next_setcontext(context);
}

__attribute__((noinline)) static void resume_grandparent(void)
{
    unw_context_t context;
    unw_cursor_t cursor;
    CHECK(unw_getcontext(&context) == 0 && unw_init_local(&cursor, &context) == 0);
    CHECK(unw_step(&cursor) > 0 && unw_step(&cursor) > 0);
    unw_resume(&cursor);
    CHECK(!"resumed");
}

static void (*volatile inner)(void) = resume_grandparent;

static void pass_large_frame(void)
{
    volatile char frame[FRAME_SIZE];
    frame[0] = 0;
    inner();
    CHECK(frame[0]);
}

static void (*volatile outer)(void) = pass_large_frame;

int main(void)
{
    CHECK((next_setcontext = (int (*)(const ucontext_t *))dlsym(RTLD_NEXT, "_Ux86_64_setcontext")));
    CHECK(sigaction(SIGTRAP, &(struct sigaction){.sa_handler = on_step}, NULL) == 0);
    outer();
    if (!calls_seen) // libunwind was linked with -Bsymbolic-functions
        return CHECK_SKIPPED;
#pragma omp parallel
#pragma omp task
    {
        outer();
        set_stepping(false);
    }
    CHECK(steps > 0);
    return 0;
}
