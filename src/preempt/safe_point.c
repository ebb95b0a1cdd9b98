// A point is safe if every frame of the context is in allowed code; unknown means no.
//
// The walk uses our own reading of .eh_frame, not libunwind. That would have to be loaded with dlopen, which waits for
// ever in a region inside another dlopen, and on a miss in its cache it takes the loader's lock, which the interrupted
// code may hold. Wrong unwind information cannot make the walk fault: it reads only between the ends of the stack.
#include "preempt/safe_point.h"

#include "base/fork_gate.h"
#include "base/system.h"
#include "ctx/fiber.h"
#include "preempt/code.h"
#include "preempt/object_map.h"
#include "preempt/return_hook.h"

#include <string.h>

enum { RED_ZONE = 128 };

extern void *__libc_stack_end;

struct frame {
    uintptr_t address; // of the next instruction
    uintptr_t rsp, rbp;
    uintptr_t *slot; // where the address was found; null in the innermost frame
    uintptr_t stack_low, stack_high;
    bool is_on_fiber;
};

// A thread's control block lies at the top of its stack, except in the main thread.
static uintptr_t top_of_thread_stack(uintptr_t rsp)
{
    uintptr_t control_block = thread_pointer();
    return rsp < control_block ? control_block : (uintptr_t)__libc_stack_end;
}

static struct frame innermost_frame(uintptr_t address, uintptr_t rsp, uintptr_t rbp)
{
    struct frame frame = {.address = address, .rsp = rsp, .rbp = rbp, .stack_low = rsp - RED_ZONE};
    const struct fiber *fiber = fiber_running();
    frame.is_on_fiber = fiber && fiber->stack.low;
    if (!frame.is_on_fiber) // a task above an implicit one may have taken the stack to another thread
        frame.stack_high = fiber && fiber->top ? (uintptr_t)fiber->top : top_of_thread_stack(rsp);
    else if (rsp - (uintptr_t)fiber->stack.low < fiber->stack.size) // else on a coroutine's stack, or a handler's
        frame.stack_high = (uintptr_t)fiber->stack.low + fiber->stack.size;
    return frame;
}

static struct frame interrupted_frame(const ucontext_t *interrupted)
{
    const greg_t *registers = interrupted->uc_mcontext.gregs;
    return innermost_frame(registers[REG_RIP], registers[REG_RSP], registers[REG_RBP]);
}

// A return address may lie just past the end of its function.
static uintptr_t address_within(const struct frame *frame)
{
    return frame->slot ? frame->address - 1 : frame->address;
}

static struct code code_of(const struct frame *frame)
{
    return code_at(address_within(frame));
}

__attribute__((no_sanitize("address"))) static bool read_stack(const struct frame *frame, uintptr_t at, uintptr_t *word)
{
    if (!at || at < frame->stack_low || at >= frame->stack_high || at % sizeof *word)
        return false;
    *word = *(const uintptr_t *)at;
    return true;
}

static bool step_to_caller(struct frame *frame, struct code code)
{
    uintptr_t top = (code.base == FRAME_BY_RSP ? frame->rsp : frame->rbp) + code.top_offset;
    if (code.base == FRAME_UNKNOWN || (code.base == FRAME_REALIGNED && !read_stack(frame, top, &top)))
        return false;
    if (top <= frame->rsp || !read_stack(frame, top - sizeof top, &frame->address))
        return false;
    uintptr_t saved_rbp = code.rbp_offset == RBP_AT_RBP ? frame->rbp : top + code.rbp_offset;
    if (code.rbp_offset == RBP_LOST || (code.rbp_offset != RBP_UNCHANGED && !read_stack(frame, saved_rbp, &frame->rbp)))
        frame->rbp = 0;
    frame->address = return_hook_original(frame->address);
    frame->slot = (uintptr_t *)top - 1;
    frame->rsp = top;
    return true;
}

static bool returns_to(const struct frame *frame, const char *label)
{
    return frame->slot && frame->address == (uintptr_t)label;
}

static bool calls_a_task(const struct frame *frame)
{
    return frame->slot && is_return_from_task(frame->address);
}

static bool calls_a_body(const struct frame *frame)
{
    return calls_a_task(frame) || returns_to(frame, preempt_call_apart_return);
}

static bool is_libgomps(const struct frame *frame, struct code code)
{
    return code.kind == OBJECT_OPENMP || returns_to(frame, region_call_return);
}

// Our own frames hold nothing while they call a task, and none that the caller vouches for does.
static enum refusal first_refusal(struct frame frame, bool are_ours_harmless)
{
    enum refusal mildest = NO_REFUSAL; // so REFUSAL_TLS says that there is no other reason
    while (!returns_to(&frame, fiber_base_return) && !returns_to(&frame, preempt_call_apart_return)) {
        struct code code = code_of(&frame);
        if (is_libgomps(&frame, code) && are_ours_harmless && !frame.is_on_fiber)
            break; // it started the outermost region, where the context begins
        are_ours_harmless = code.kind == OBJECT_OWN && (are_ours_harmless || calls_a_task(&frame));
        if (is_libgomps(&frame, code) || (code.kind == OBJECT_OWN && !are_ours_harmless))
            return REFUSAL_RUNTIME;
        if (object_is_systems(code.kind) || code.is_allocator)
            return REFUSAL_LIBRARY;
        if (code.has_unseen_tls)
            mildest = REFUSAL_TLS;
        if (code.kind == OBJECT_UNKNOWN || !step_to_caller(&frame, code))
            return REFUSAL_UNKNOWN_FRAME;
    }
    return mildest;
}

enum refusal safe_point_refusal(const ucontext_t *interrupted)
{
    struct frame frame = interrupted_frame(interrupted);
    return first_refusal(frame, frame.address == (uintptr_t)return_hook_signalled);
}

static bool is_to_blame(struct code code, enum refusal refusal)
{
    if (refusal == REFUSAL_TLS)
        return code.has_unseen_tls;
    return refusal == REFUSAL_LIBRARY && (object_is_systems(code.kind) || code.is_allocator);
}

struct culprit safe_point_culprit(const ucontext_t *interrupted, enum refusal refusal)
{
    struct frame frame = interrupted_frame(interrupted), blamed = frame;
    while (!is_to_blame(code_of(&frame), refusal) && step_to_caller(&frame, code_of(&frame)))
        blamed = frame;
    // Of libraries that have called each other, the program knows the outermost.
    while (refusal == REFUSAL_LIBRARY && step_to_caller(&frame, code_of(&frame)) &&
           is_to_blame(code_of(&frame), refusal))
        blamed = frame;
    bool is_function = refusal == REFUSAL_UNKNOWN_FRAME && code_of(&blamed).kind != OBJECT_UNKNOWN;
    return (struct culprit){.code = (const void *)address_within(&blamed), .is_file = !is_function};
}

// The stubs of interpose/libc jump on to functions that read their return address, such as dlsym.
static bool is_in_stub(const struct frame *frame)
{
    extern HIDDEN const char libc_stubs_start[], libc_stubs_end[];
    return frame->address >= (uintptr_t)libc_stubs_start && frame->address < (uintptr_t)libc_stubs_end;
}

uintptr_t *safe_point_way_out(const ucontext_t *interrupted)
{
    // An exception's search has noted its handler's frame by the top of the next one, and a hook would come between.
    if (fiber_has_exception_in_flight())
        return NULL;
    // libunwind takes a hook's top for the stack pointer, and writes to a return address that a hook only computes.
    if (objects_include_libunwind())
        return NULL;
    struct frame frame = interrupted_frame(interrupted);
    for (struct code code; !object_is_programs((code = code_of(&frame)).kind);)
        if (code.kind == OBJECT_UNWINDER || is_in_stub(&frame) || calls_a_body(&frame) || !step_to_caller(&frame, code))
            return NULL;
    return frame.slot && first_refusal(frame, false) == NO_REFUSAL ? frame.slot : NULL;
}

// `record` is a function's frame address: its caller's rbp, then its return address.
static struct frame calling_frame(uintptr_t *record)
{
    struct frame frame = innermost_frame(return_hook_original(record[1]), (uintptr_t)(record + 2), record[0]);
    frame.slot = record + 1;
    return frame;
}

static enum refusal refusal_outside_handler(const struct frame *frame)
{
    enum refusal refusal = first_refusal(*frame, true);
    if (likely(refusal != REFUSAL_UNKNOWN_FRAME))
        return refusal;
    preempt_objects_changed(); // the frame's object may be new
    return first_refusal(*frame, true);
}

NEVER_INLINE enum refusal preempt_caller_refusal(void)
{
    struct frame frame = calling_frame(__builtin_frame_address(0));
    return refusal_outside_handler(&frame);
}

NEVER_INLINE bool preempt_caller_is_system(void)
{
    struct frame frame = calling_frame(__builtin_frame_address(0));
    struct code code;
    while ((code = code_of(&frame)).kind == OBJECT_OWN || code.kind == OBJECT_CXX)
        if (calls_a_body(&frame) || !step_to_caller(&frame, code))
            return false;
    return object_is_systems(code.kind);
}

NEVER_INLINE struct program_call preempt_program_call(void)
{
    struct frame frame = calling_frame(__builtin_frame_address(0));
    struct code code;
    while ((code = code_of(&frame)).kind == OBJECT_OWN)
        if (calls_a_body(&frame) || returns_to(&frame, region_call_return) || !step_to_caller(&frame, code))
            return (struct program_call){frame.rsp, NULL};
    return (struct program_call){frame.rsp, code.kind == OBJECT_OPENMP ? NULL : (const void *)frame.address};
}

NEVER_INLINE struct culprit preempt_caller_culprit(void)
{
    struct frame frame = calling_frame(__builtin_frame_address(0)), entry = frame;
    while (code_of(&frame).kind == OBJECT_OWN && !calls_a_body(&frame)) {
        entry = frame;
        if (!step_to_caller(&frame, code_of(&frame)))
            break;
    }
    struct culprit culprit = {.code = (const void *)address_within(&entry)};
    if (code_of(&frame).kind != OBJECT_OWN) // else the body has ended in a jump
        culprit.detail = cause_detail((struct culprit){.code = (const void *)address_within(&frame)});
    return culprit;
}

// libc's way back from a handler: mov $SYS_rt_sigreturn, %rax; syscall
static bool returns_from_signal(const struct frame *frame, struct code code)
{
    static const unsigned char restorer[] = {0x48, 0xc7, 0xc0, SYS_rt_sigreturn, 0, 0, 0, 0x0f, 0x05};
    return code.kind == OBJECT_SYSTEM && memcmp((const void *)frame->address, restorer, sizeof restorer) == 0;
}

static bool is_in_handler(struct frame frame)
{
    while (!calls_a_body(&frame)) {
        struct code code = code_of(&frame);
        if (step_to_caller(&frame, code))
            continue;
        stack_t alternate = {0};
        if (frame.rsp >= frame.stack_high) // on some other stack
            system_call(SYS_sigaltstack, 0, (long)&alternate, 0, 0);
        return alternate.ss_flags & SS_ONSTACK || returns_from_signal(&frame, code);
    }
    return false;
}

NEVER_INLINE bool preempt_caller_is_in_handler(void)
{
    return is_in_handler(calling_frame(__builtin_frame_address(0)));
}

// The loader's lock knows its owner by the thread, and an allocator and libgomp are in the middle of the thread's data.
NEVER_INLINE bool preempt_caller_can_move(void)
{
    struct frame frame = calling_frame(__builtin_frame_address(0));
    if (is_in_handler(frame))
        return false;
    while (!returns_to(&frame, fiber_base_return) && !returns_to(&frame, preempt_call_apart_return)) {
        struct code code = code_of(&frame);
        if (code.kind == OBJECT_UNWINDER || is_libgomps(&frame, code) || code.is_allocator)
            return false;
        if (!step_to_caller(&frame, code))
            break;
    }
    return true;
}
