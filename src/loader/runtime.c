// The one decision of a process: to be active on its libgomp, or to stand down. Nothing happens before the first call.
//
// A library loaded later can still make libulmt stand down. Teams that are live then stay ours to their end, and each
// thread gives up its initial member at its next outermost region; a thread without a member passes every call on.
#include "loader/runtime.h"

#include "base/fork_gate.h"
#include "base/futex.h"
#include "base/gomp.h"
#include "base/message.h"
#include "base/options.h"
#include "base/timing.h"
#include "loader/discover.h"
#include "loader/objects.h"
#include "sched/core/binding.h"
#include "sched/parallel.h"
#include "sched/start.h"
#include "sched/task/section.h"
#include "sched/team/kept.h"
#include "sched/team/region.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

enum state { UNDECIDED, DECIDING, ACTIVE, STOOD_DOWN };

atomic_uint lock_owner;
static atomic_uint state;
static _Atomic(any_function) passed[EXPORT_COUNT];

static bool is_decided(void)
{
    return load_acquire(&state) >= ACTIVE; // pairs with end_decision
}

// Returns whether the caller is the one to change the state from `expected`; if not, the change has been made. The
// caller must not call the loader until end_decision, since those who wait may be constructors that hold its lock. Only
// the start of a tool takes that risk: no thread may run a region before it, and none knows sooner whether it accepts.
static bool begin_decision(enum state expected)
{
    unsigned seen = expected;
    if (atomic_compare_exchange_strong(&state, &seen, DECIDING))
        return true;
    while (!is_decided())
        futex_wait(&state, DECIDING, NEVER);
    return false;
}

static void end_decision(enum state decision, const any_function functions[EXPORT_COUNT])
{
    unsigned nobody = LOCKS_UNCLAIMED;
    atomic_compare_exchange_strong(&lock_owner, &nobody, decision == ACTIVE ? LOCKS_OURS : LOCKS_PASSED);
    if (has_tool)
        atomic_store(&lock_owner, LOCKS_OURS_WITH_TOOL);
    for (int id = 0; id < EXPORT_COUNT; id++)
        store_release(&passed[id], functions[id]);
    roster.standing = decision == ACTIVE ? STANDING_ACTIVE : STANDING_DOWN;
    store_release(&state, decision);
    futex_wake(&state, INT_MAX);
}

static void report_standing_down(enum runtime_kind kind, const struct unknown_import *import)
{
    char reason[sizeof *import + 64];
    if (kind == RUNTIME_LIBOMP)
        snprintf(reason, sizeof reason, "the OpenMP runtime is LLVM's or Intel's, not libgomp");
    else if (kind == RUNTIME_ODD_LIBGOMP)
        snprintf(reason, sizeof reason, "this libgomp is part of another library, or has no thread-local variables");
    else if (kind == RUNTIME_OLD_LIBGOMP || !import)
        snprintf(reason, sizeof reason, "this libgomp is too old");
    else
        snprintf(reason, sizeof reason, "%s needs %s@%s, which libulmt does not know", import->importer, import->name,
                 import->version);
    trace_stood_down(reason);
    if (!options.quiet)
        say("standing down: %s", reason);
}

// The reference also makes the linker export an executable's definition, under -lulmt.
EXPORTED ompt_start_function ompt_start_tool __attribute__((weak));

// LLVM's runtime has one too, for its own use.
static ompt_start_function *linked_tool(void)
{
    return ompt_start_tool && !discover_is_runtimes("ompt_start_tool", (const void *)ompt_start_tool) ? ompt_start_tool
                                                                                                      : NULL;
}

static COLD void decide(void)
{
    if (tool_is_running()) // it is being started, below, and its own calls go to libgomp
        return;
    int saved_errno = errno;
    fork_gate_wait_and_enter();
    objects_refresh();
    const struct unknown_import *import = objects_unknown_import();
    any_function functions[EXPORT_COUNT];
    enum runtime_kind kind = discover_runtime(functions, import ? import->name : NULL);
    struct gomp_storage storage = discover_storage(functions[EXPORT_omp_get_thread_num]);
    uintptr_t *own_storage = gomp_state_locate(&storage);
    ompt_start_function *linked = linked_tool();
    if (begin_decision(UNDECIDED)) {
        memcpy(libgomp.functions, functions, sizeof libgomp.functions);
        if (kind == RUNTIME_LIBGOMP && !import && !gomp_state_start(&storage, own_storage))
            kind = RUNTIME_ODD_LIBGOMP;
        bool is_usable = kind == RUNTIME_LIBGOMP && !import;
        if (kind != RUNTIME_OTHER) {
            options_load();
            if (is_usable)
                sched_start_tool(linked);
            trace_start(has_tool);
        }
        if (is_usable) {
            libgomp.cancellation = LIBGOMP(omp_get_cancellation)();
            libgomp.max_task_priority = LIBGOMP(omp_get_max_task_priority) ? LIBGOMP(omp_get_max_task_priority)() : 0;
            sched_start(objects_refresh);
        } else if (kind != RUNTIME_OTHER) {
            report_standing_down(kind, import);
        }
        end_decision(is_usable ? ACTIVE : STOOD_DOWN, functions);
    }
    fork_gate_leave();
    errno = saved_errno;
}

// The copy of libgomp that has the unknown function gets all calls from now on.
static COLD void stand_down_late(const struct unknown_import *import)
{
    any_function functions[EXPORT_COUNT];
    fork_gate_wait_and_enter();
    discover_runtime(functions, import->name);
    if (begin_decision(ACTIVE)) {
        report_standing_down(RUNTIME_LIBGOMP, import);
        end_decision(STOOD_DOWN, functions);
    }
    fork_gate_leave();
}

any_function runtime_function(enum export_id id)
{
    if (unlikely(!is_decided()))
        decide();
    any_function function = load_acquire(&passed[id]);
    if (unlikely(!function)) {
        function = discover_function(id);
        store_release(&passed[id], function);
    }
    return function;
}

bool runtime_is_present(void)
{
    if (likely(is_decided()))
        return true;
    objects_refresh();
    return objects_use_openmp();
}

struct member *runtime_first_member(void)
{
    if (!is_decided())
        decide();
    if (load_acquire(&state) != ACTIVE || tool_is_running())
        return NULL;
    struct member *member = member_initial(NULL);
    member->team->region = (struct region){0}; // its record may have served a region before
    return member;
}

static bool is_in_no_construct(const struct member *member)
{
    return member->team->is_initial && !member->outer && member->task == &member->implicit && !member->task->group;
}

bool runtime_takes_region(void)
{
    sched_catch_up_with_fork();
    struct member *member = current_member();
    if (!member) {
        settings_follow_quota(); // after standing down late: the program may have sized its arrays by it
        return false;
    }
    member = sections_before_children(member);
    if (!member->team->is_initial) {
        leave_spare_thread();
        return true;
    }
    static _Thread_local uint64_t last_look;
    uint64_t now = trace_clock();
    if (now - last_look >= CYCLES_BETWEEN_OBJECT_LOOKS) {
        last_look = now;
        objects_refresh();
    }
    const struct unknown_import *import = objects_unknown_import();
    if (likely(!import) || !is_in_no_construct(member))
        return true;
    if (load_acquire(&state) != STOOD_DOWN)
        stand_down_late(import);
    kept_give_back();
    settings_follow_quota();
    THREAD_LOCAL_WRITE(running_member, NULL);
    return false;
}

enum lock_owner runtime_claim_locks(void)
{
    if (runtime_is_present() && !is_decided())
        decide();
    unsigned owner = LOCKS_UNCLAIMED;
    return atomic_compare_exchange_strong(&lock_owner, &owner, LOCKS_OURS) ? LOCKS_OURS : owner;
}
