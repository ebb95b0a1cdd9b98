#include "preempt/cut.h"

#include "base/system.h"
#include "preempt/preempt.h"
#include "preempt/source.h"

#include <errno.h>

enum { SYSCALL_LENGTH = 2 };

static _Thread_local pid_t own_id;

pid_t cut_allow(void)
{
    if (!own_id)
        own_id = (pid_t)system_call(SYS_gettid, 0, 0, 0, 0);
    return own_id;
}

bool cut_call(pid_t thread)
{
    if (!preempt_arm())
        return false;
    if (thread)
        signal_source.kick(&(struct source_thread){.id = thread});
    return true;
}

// To restart a call the kernel steps back over the instruction, which has left the address of the next one in rcx.
void cut_if_allowed(ucontext_t *interrupted)
{
    greg_t *registers = interrupted->uc_mcontext.gregs;
    if (!own_id || registers[REG_RCX] != registers[REG_RIP] + SYSCALL_LENGTH ||
        registers[REG_RAX] == SYS_rt_sigprocmask)
        return;
    registers[REG_RIP] += SYSCALL_LENGTH;
    registers[REG_RAX] = -EINTR;
}
