# What libulmt does without the module. scripts/test-kernel.sh tests it with the module.
ulmt_program(kernel_preempted SOURCES preempted.c)

set(cause "the kernel module is not loaded")
ulmt_test(kernel_auto_uses_signals_silently PROGRAM kernel_preempted ARGS without-module FEATURE
          STATS "source==signal" "preemptions>0" NOT_STDERR "ULMT_PREEMPT|module")
ulmt_test(kernel_kmod_falls_back PROGRAM kernel_preempted ARGS without-module FEATURE ENV ULMT_PREEMPT=kmod
          STATS "source==signal" "preemptions>0" STDERR "ULMT_PREEMPT=kmod: ${cause}.* using signal$")
ulmt_test(kernel_ibs_falls_back PROGRAM kernel_preempted ARGS without-module FEATURE ENV ULMT_PREEMPT=ibs
          STATS "source==timer" "preemptions>0" STDERR "ULMT_PREEMPT=ibs: ${cause}.* using timer$")
