// The calls that cannot have a frame of ours below them. Each stub calls a function of real.h, with its caller and the call's
// first two arguments, and then jumps to the function that this returns.
//
// A thread or a process inherits its creator's weight, and vfork and sigsetjmp return twice.
// dlopen and dlsym look at their caller.

// With `oldest_of`, it stands for the first version of that function; see versions.S.
.macro STUB name, before, oldest_of
    .section .rodata
    .ifb \oldest_of
1:  .asciz "\name"
    .else
1:  .asciz "\oldest_of@GLIBC_2.2.5"
    .endif
    .bss
    .p2align 3
2:  .zero 8
    .text
    .p2align 4
    .hidden \before
    .globl \name
    .type \name, @function
\name:
    .cfi_startproc
    // Seven registers, which leaves the stack aligned. None of these calls takes a floating-point argument.
    .irp register, rax, rdi, rsi, rdx, rcx, r8, r9
    pushq %\register
    .cfi_adjust_cfa_offset 8
    .endr
    movq %rdi, %rcx
    movq %rsi, %r8
    movq 56(%rsp), %rdx
    leaq 2b(%rip), %rdi
    leaq 1b(%rip), %rsi
    call \before
    movq %rax, %r11
    .irp register, r9, r8, rcx, rdx, rsi, rdi, rax
    popq %\register
    .cfi_adjust_cfa_offset -8
    .endr
    jmp *%r11
    .cfi_endproc
    .size \name, . - \name
.endm

    .text
    .globl libc_stubs_start, libc_stubs_end
    .hidden libc_stubs_start, libc_stubs_end
libc_stubs_start:
    .irp name, pthread_create, thrd_create, clone, vfork, _Fork, posix_spawn, posix_spawnp, system, popen
    STUB \name, libc_before_start
    .endr
    STUB old_posix_spawn, libc_before_start, posix_spawn
    STUB old_posix_spawnp, libc_before_start, posix_spawnp
    // These read or change a property of the calling thread, or call back under a lock that knows its owner.
    .irp name, sched_getaffinity, sched_setscheduler, sched_setparam, nice, setpriority, prctl, pkey_set, dl_iterate_phdr
    STUB \name, libc_before_touch
    .endr
    STUB __sigsetjmp, libc_before_sigsetjmp
    STUB dlmopen, libc_before_loading
    STUB dlopen, libc_before_dlopen
    STUB dlsym, libc_before_dlsym
libc_stubs_end:

    .globl libc_call_from
    .hidden libc_call_from
    .type libc_call_from, @function
libc_call_from:
    .cfi_startproc
    leaq 1f(%rip), %rax
    .irp register, rax, rcx
    pushq %\register
    .cfi_adjust_cfa_offset 8
    .endr
    jmp *%rdx
    .cfi_adjust_cfa_offset -16
1:  ret
    .cfi_endproc
    .size libc_call_from, . - libc_call_from

    .section .note.GNU-stack, "", @progbits
