/*
 * libulmt's interface for programs that want more than OpenMP offers. See docs/api.md.
 *
 * When libulmt has stood down, ulmt_suspend_until returns ULMT_MUST_BLOCK, an interruptible function runs to its end,
 * and every other call succeeds and has no effect.
 * No call changes errno, and none may be made from a signal handler.
 */
#ifndef ULMT_H
#define ULMT_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

enum ulmt_result {
    ULMT_OK = 0,
    ULMT_ABANDONED = 1,       /* the check gave the function up */
    ULMT_MUST_BLOCK = 2,      /* the caller cannot be suspended, and must wait in its own way */
    ULMT_ERROR_ARGUMENT = -1, /* a null function, or a number out of range */
    ULMT_ERROR_STATE = -2     /* the call makes no sense at this place */
};

/* 1 if libulmt runs this program's tasks; 0 if it has stood down. */
int ulmt_is_active(void);

enum ulmt_source { ULMT_SOURCE_NONE, ULMT_SOURCE_SIGNAL, ULMT_SOURCE_KMOD, ULMT_SOURCE_IBS, ULMT_SOURCE_TIMER };

/* What interrupts running tasks, as one of enum ulmt_source. */
int ulmt_interrupt_source(void);

/* Between these two the caller is neither preempted nor checked. They nest, and the last takes a pending interrupt. */
int ulmt_preempt_disable(void);
int ulmt_preempt_enable(void);

/* The running explicit task declares that it keeps nothing per thread, whatever libulmt sees it do. */
int ulmt_trust_task(void);

/* The running task's priority. Only an explicit task can change it; OMP_MAX_TASK_PRIORITY cuts it short. */
int ulmt_get_priority(void);
int ulmt_set_priority(int priority);

/*
 * The nested regions that the running task opens between these two are gangs: their members start at once, on distinct
 * threads. Pairs may nest.
 */
int ulmt_gang_begin(void);
int ulmt_gang_end(void);

/*
 * Suspends the running task until test(argument) returns other than 0, and then returns ULMT_OK. The test runs on any
 * thread, and must not block. Returns ULMT_MUST_BLOCK, perhaps without a test, unless the task is untied and unbound.
 */
int ulmt_suspend_until(int (*test)(void *), void *argument);

/* Names one run of an interruptible function. It is never reused, and 0 names nothing. */
typedef uint64_t ulmt_handle_t;

enum ulmt_verdict { ULMT_CONTINUE = 0, ULMT_ABANDON = 1 };

/*
 * Runs function(argument), and interrupts it with check(argument) every period_us microseconds (0: never) and on
 * request. Returns ULMT_OK once the function returns, or ULMT_ABANDONED as soon as a check returns other than
 * ULMT_CONTINUE. Abandoning discards the function's frames, as longjmp does: nothing is freed and no destructor runs.
 */
int ulmt_run_interruptible(void (*function)(void *), int (*check)(void *), void *argument, unsigned period_us);

/* The handle of the caller's innermost interruptible function; 0 outside one. */
ulmt_handle_t ulmt_current_handle(void);

/* From any thread: a check begins after this call, unless the function ends first. A stale handle is harmless. */
int ulmt_request_check(ulmt_handle_t handle);

#ifdef __cplusplus
}
#endif

#endif
