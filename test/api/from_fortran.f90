program from_fortran
    use ulmt
    implicit none

    if (ulmt_is_active() /= 1) error stop 'inactive'
    if (ulmt_interrupt_source() /= ulmt_source_signal) error stop 'source'
    if (ulmt_trust_task() /= ulmt_error_state) error stop 'trust outside a task'
    !$omp parallel
    !$omp task priority(4)
    if (ulmt_get_priority() /= 4) error stop 'first priority'
    if (ulmt_set_priority(-1) /= ulmt_error_argument) error stop 'negative priority'
    if (ulmt_set_priority(6) /= ulmt_ok) error stop 'set priority'
    if (ulmt_get_priority() /= 6) error stop 'second priority'
    if (ulmt_trust_task() /= ulmt_ok) error stop 'trust'
    if (ulmt_preempt_disable() /= ulmt_ok) error stop 'disable'
    if (ulmt_preempt_enable() /= ulmt_ok) error stop 'enable'
    if (ulmt_preempt_enable() /= ulmt_error_state) error stop 'enable twice'
    !$omp end task
    !$omp end parallel
end program
