#include "preempt/overflow.h"

#include "base/message.h"
#include "base/system.h"
#include "ctx/fiber.h"
#include "preempt/signals.h"

#include <sys/mman.h>
#include <ucontext.h>

enum {
    LARGEST_HANDLER_STACK = 64 << 20,
    LARGEST_SIGNAL_FRAME = 16 << 10,
    NEAR_STACK_POINTER = 64 << 10,
};

static _Thread_local void *handler_stack;
static _Thread_local size_t handler_stack_size;

static bool has_overflowed(const struct stack *stack, const siginfo_t *info, const char *stack_pointer)
{
    if (info->si_code == SI_KERNEL) // as when there was no room for the frame of another signal
        return stack_overflowed(stack, stack_pointer - LARGEST_SIGNAL_FRAME, stack_pointer);
    return stack_overflowed(stack, info->si_addr, stack_pointer);
}

static void explain(const siginfo_t *info, const char *stack_pointer)
{
    const struct fiber *fiber = fiber_running();
    // We do not know where a thread's own stack ends, and some runtimes overflow theirs on purpose.
    bool is_near = (uintptr_t)info->si_addr - (uintptr_t)(stack_pointer - 256) < NEAR_STACK_POINTER;
    if (fiber && has_overflowed(&fiber->stack, info, stack_pointer))
        say("a task overflowed its stack of %zu KiB; set OMP_STACKSIZE to more", fiber->stack.size >> 10);
    else if (handler_stack && is_near && !signals_program_handles(SIGSEGV))
        say("a thread seems to have overflowed its stack; set OMP_STACKSIZE, or for the main thread ulimit -s, to "
            "more");
}

static bool contains(const stack_t *stack, uintptr_t address)
{
    return address - (uintptr_t)stack->ss_sp < stack->ss_size;
}

// The program has sized it for the handlers that ask for it.
static bool has_moved_to_programs_stack(const ucontext_t *context)
{
    const stack_t *stack = &context->uc_stack;
    return stack->ss_sp != handler_stack && contains(stack, (uintptr_t)context) &&
           !contains(stack, (uintptr_t)context->uc_mcontext.gregs[REG_RSP]);
}

static void on_fault(int number, siginfo_t *info, void *untyped)
{
    ucontext_t *context = untyped;
    if (info->si_code > 0)
        explain(info, (const char *)context->uc_mcontext.gregs[REG_RSP]);
    if (!has_moved_to_programs_stack(context) || !signals_leave_alternate_stack(number, info))
        signals_forward(number, info, context);
}

static stack_t exchange_handler_stack(const stack_t *stack)
{
    stack_t old = {0};
    system_call(SYS_sigaltstack, (long)stack, (long)&old, 0, 0);
    return old;
}

void overflow_watch_thread(void)
{
    static atomic_bool is_installed;
    if (!atomic_exchange(&is_installed, true))
        signals_take(SIGSEGV, on_fault, SA_ONSTACK);
    if (!(exchange_handler_stack(NULL).ss_flags & SS_DISABLE))
        return;
    // The program's own handler runs on it too, and may count on as much room as its thread has.
    size_t size = stack_size_wanted() < LARGEST_HANDLER_STACK ? stack_size_wanted() : LARGEST_HANDLER_STACK;
    long start = system_call6(SYS_mmap, 0, (long)size, PROT_READ | PROT_WRITE,
                              MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
    if (start < 0)
        return; // an overflow still ends the program, without our line
    handler_stack = (void *)start;
    handler_stack_size = size;
    exchange_handler_stack(&(stack_t){.ss_sp = handler_stack, .ss_size = size});
}

void overflow_forget_thread(void)
{
    if (!handler_stack)
        return;
    stack_t current = exchange_handler_stack(NULL);
    if (current.ss_flags & SS_ONSTACK)
        return;
    if (current.ss_sp == handler_stack)
        exchange_handler_stack(&(stack_t){.ss_flags = SS_DISABLE});
    system_call(SYS_munmap, (long)handler_stack, (long)handler_stack_size, 0, 0);
    handler_stack = NULL;
}
