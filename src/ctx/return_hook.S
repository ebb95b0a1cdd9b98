// The frames that preemption puts on a stack: the stubs of preempt/return_hook.h, which explains them and repeats their
// number and size, and the one at which a walk ends.
#include <sys/syscall.h>

#define RETURN_HOOK_COUNT 1024
#define LABEL(name) .globl name; .hidden name; name:

    .hidden return_hook_originals
    .text

// A stub is 16 bytes: a nop, since unwinders look one byte before a return address; a call; and at byte 8 the distance
// from there to its word of return_hook_originals.
    .p2align 4
    .type return_hook_stubs, @function
LABEL(return_hook_stubs)
    .cfi_startproc
    // The frame is empty, but unwinders tell frames apart by their tops. So it claims a byte, and gives rsp back.
    .cfi_def_cfa %rsp, 1
    // rsp = top - 1. (DW_CFA_val_expression, rsp, 2 bytes: lit1, minus)
    .cfi_escape 0x16, 7, 2, 0x31, 0x1c
    // The return address is *(p + *p), with p = (rip & -16) + 8. Valgrind does not know DW_OP_dup.
#define P 0x80, 0, 0x09, 0xf0, 0x1a, 0x23, 8 // breg16 0, const1s -16, and, plus_uconst 8
    .cfi_escape 0x16, 16, 17, P, P, 0x06, 0x22, 0x06 // DW_CFA_val_expression, rip, 17 bytes: p, p, deref, plus, deref
    .set offset, 0
    .rept RETURN_HOOK_COUNT
    nop
    call return_hook_passed
    ud2
    .quad return_hook_originals + offset - .
    .set offset, offset + 8
    .endr
    .cfi_endproc
    .size return_hook_stubs, . - return_hook_stubs

// Returns to the stub's original. Of the general registers, only those that hold a result are live after a return.
    .p2align 4
    .type return_hook_passed, @function
return_hook_passed:
    .cfi_startproc
    movq (%rsp), %rcx
    addq $2, %rcx
    addq (%rcx), %rcx
    movq (%rcx), %rcx
    movq %rcx, (%rsp)
    movq return_hook_signal@gottpoff(%rip), %rcx
    movq %fs:(%rcx), %r10
    testq %r10, %r10
    jz 1f
    movq $0, %fs:(%rcx)
    movq %rax, %r8
    movq %rdx, %r9
    movl 16(%r10), %edi // si_pid, which the child of a fork does not match
    movl $SYS_gettid, %eax
    syscall
    movl %eax, %esi
    movl (%r10), %edx // si_signo
    movl $SYS_rt_tgsigqueueinfo, %eax
    syscall
LABEL(return_hook_signalled)
    movq %r8, %rax
    movq %r9, %rdx
1:  ret
    .cfi_endproc
    .size return_hook_passed, . - return_hook_passed

// void preempt_call_apart(void *data, void (*body)(void *))
    .p2align 4
    .type preempt_call_apart, @function
LABEL(preempt_call_apart)
    .cfi_startproc
    pushq %rax
    .cfi_adjust_cfa_offset 8
    call *%rsi
LABEL(preempt_call_apart_return)
    popq %rax
    .cfi_adjust_cfa_offset -8
    ret
    .cfi_endproc
    .size preempt_call_apart, . - preempt_call_apart

    .section .note.GNU-stack, "", @progbits
