// The context switch. A stopped fiber's stack holds, from its stack pointer up: MXCSR and the x87 control word,
// r15, r14, r13, r12, rbx, rbp and a return address. fiber.c mirrors this in struct saved_frame.
//
// There is no note that claims support for shadow stacks, so the loader leaves them off.

#define FUNCTION(name) .p2align 4; .globl name; .hidden name; .type name, @function; name: .cfi_startproc
#define END(name) .cfi_endproc; .size name, . - name
#define LABEL(name) .globl name; .hidden name; name:
#define PUSH(register) pushq register; .cfi_adjust_cfa_offset 8; .cfi_rel_offset register, 0
#define POP(register) popq register; .cfi_adjust_cfa_offset -8; .cfi_restore register

    .text

// void switch_stacks(void **save, void *resume)
FUNCTION(switch_stacks)
    PUSH(%rbp)
    PUSH(%rbx)
    PUSH(%r12)
    PUSH(%r13)
    PUSH(%r14)
    PUSH(%r15)
    subq $8, %rsp
    .cfi_adjust_cfa_offset 8
    stmxcsr (%rsp)
    fnstcw 4(%rsp)
    movq %rsp, (%rdi)
    movq %rsi, %rsp
    ldmxcsr (%rsp)
    fldcw 4(%rsp)
    addq $8, %rsp
    .cfi_adjust_cfa_offset -8
    POP(%r15)
    POP(%r14)
    POP(%r13)
    POP(%r12)
    POP(%rbx)
    POP(%rbp)
    ret
END(switch_stacks)

// A new fiber returns to fiber_base_entry with a function in rbx and its argument in r12. Unwinders look one byte
// before a return address, hence the nop.
FUNCTION(fiber_base)
    .cfi_undefined %rip
    nop
LABEL(fiber_base_entry)
    movq %r12, %rdi
    call *%rbx
LABEL(fiber_base_return)
    ud2
END(fiber_base)

// void task_call(void *data, void (*body)(void *))
FUNCTION(task_call)
    subq $8, %rsp
    .cfi_adjust_cfa_offset 8
    call *%rsi
LABEL(task_call_return)
    addq $8, %rsp
    .cfi_adjust_cfa_offset -8
    ret
END(task_call)

    .section .note.GNU-stack, "", @progbits
