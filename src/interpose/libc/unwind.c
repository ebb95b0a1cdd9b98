// libunwind enters an exception's handler by moving the stack pointer up, and only then reads where to go, from what is
// by now free stack. A signal between the two overwrites that. So it is given a copy that lies elsewhere.
#include "base/fork_gate.h"
#include "interpose/libc/real.h"
#include "preempt/dynamic.h"
#include "preempt/target.h"

static _Atomic(int (*)(const ucontext_t *)) real;

// libunwind may have come with a plugin, so the search needs the loader's list.
static int search_while_listed(struct dl_phdr_info *info, size_t size, void *unused)
{
    (void)info, (void)size, (void)unused;
    real = (int (*)(const ucontext_t *))dynamic_next_function("_Ux86_64_setcontext");
    return 1;
}

void libc_unwind_after_dlclose(void)
{
    if (real)
        fork_gate_visit_objects(search_while_listed, NULL);
}

// No task is switched out in here or in libunwind, so one copy for each thread is enough.
WRAPPER int _Ux86_64_setcontext(const ucontext_t *context)
{
    struct target *self = this_target();
    if (!real)
        fork_gate_visit_objects(search_while_listed, NULL);
    if (!self)
        return real(context);
    self->resumed = *context;
    return real(&self->resumed);
}
