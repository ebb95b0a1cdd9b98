#include "ctx/fiber.h"

#include "ctx/escape.h"

#include <criterion/criterion.h>
#include <errno.h>
#include <execinfo.h>
#include <fenv.h>
#include <pthread.h>
#include <unistd.h>

static struct fiber home, away, *caller = &home;
static int visits;

static void start_away(void (*entry)(void))
{
    stack_size_at_least(256 << 10);
    cr_assert(stack_map(&away.stack));
    fiber_prepare(&away, entry);
}

static void go_back(void)
{
    visits++;
    fiber_switch(&away, caller);
}

static void keep_own_state(void)
{
    errno = EDOM;
    fesetround(FE_UPWARD);
    do
        go_back();
    while (errno == EDOM && fegetround() == FE_UPWARD && fiber_running() == &away);
    abort();
}

Test(fiber, keeps_errno_and_the_rounding_mode_apart)
{
    start_away(keep_own_state);
    for (int round = 1; round <= 3; round++) {
        errno = ERANGE;
        fiber_switch(&home, &away);
        cr_assert(errno == ERANGE && fegetround() == FE_TONEAREST);
        cr_assert_eq(visits, round);
    }
}

static pid_t last_thread;

static void note_threads(void)
{
    for (;;) {
        last_thread = gettid();
        go_back();
    }
}

static void *visit(void *unused)
{
    struct fiber own = {0};
    caller = &own;
    fiber_switch(&own, &away);
    caller = NULL;
    return last_thread == gettid() ? unused : &visits;
}

Test(fiber, resumes_on_another_thread)
{
    start_away(note_threads);
    cr_assert_null(visit(NULL));
    pthread_t thread;
    void *result;
    cr_assert_eq(pthread_create(&thread, NULL, visit, NULL), 0);
    pthread_join(thread, &result);
    cr_assert(!result && visits == 2);
}

static void *frames[32];
static int frame_count;
static uintptr_t frame_address;

static void walk_stack(void)
{
    frame_address = (uintptr_t)__builtin_frame_address(0);
    frame_count = backtrace(frames, COUNT_OF(frames));
    go_back();
}

Test(fiber, starts_aligned_and_a_walk_ends_at_its_base)
{
    start_away(walk_stack);
    fiber_switch(&home, &away);
    cr_assert_eq(frame_address % 16, 0);
    cr_assert(frame_address - (uintptr_t)away.stack.low < away.stack.size);
    cr_assert_eq(frames[frame_count - 1], fiber_base_return);
}

// The kernel reports a bad address to write(), where the test itself would get a signal.
Test(stack, is_guarded_and_counted)
{
    int pipe_ends[2];
    cr_assert_eq(pipe(pipe_ends), 0);
    start_away(NULL);
    cr_assert_eq(stacks_mapped(), 1);
    cr_assert_eq(write(pipe_ends[1], away.stack.low, 1), 1);
    cr_assert_eq(write(pipe_ends[1], away.stack.low - 1, 1), -1);
    cr_assert_eq(write(pipe_ends[1], away.stack.low - STACK_GUARD_SIZE, 1), -1);
    cr_assert(stack_is_current(&away.stack));
    stack_size_at_least(1 << 20);
    cr_assert_not(stack_is_current(&away.stack));
    stack_unmap(&away.stack);
    cr_assert_eq(stacks_mapped(), 0);
}

static void jump_if_given(void *escape)
{
    fesetround(FE_UPWARD);
    if (escape)
        escape_jump(escape);
}

Test(escape, a_jump_restores_the_rounding_mode_and_a_return_does_not)
{
    struct escape escape;
    cr_assert(escape_call(&escape, jump_if_given, &escape));
    cr_assert_eq(fegetround(), FE_TONEAREST);
    cr_assert_not(escape_call(&escape, jump_if_given, NULL));
    cr_assert_eq(fegetround(), FE_UPWARD);
}
