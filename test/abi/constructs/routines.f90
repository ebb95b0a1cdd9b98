! The Fortran names of the routines. Also built with -fdefault-integer-8, which selects the wide ones.
program routines
  use omp_lib
  implicit none

  !$omp parallel
  !$omp single
  call keep_settings_per_task
  call wait_for_event
  call pass_internal_procedure
  !$omp end single
  !$omp end parallel
  call know_position
  call exclude
  call check(omp_pause_resource_all(omp_pause_soft) == 0, 'pause')
  call know_position

contains

  subroutine check(condition, what)
    logical, intent(in) :: condition
    character(*), intent(in) :: what
    if (.not. condition) error stop what
  end subroutine

  subroutine keep_settings_per_task
    integer :: i, chunk
    integer(omp_sched_kind) :: schedule
    do i = 2, 20
      call omp_set_num_threads(i)
      call omp_set_max_active_levels(i)
      call omp_set_default_device(i)
      call omp_set_dynamic(mod(i, 2) == 0)
      call omp_set_schedule(omp_sched_guided, i)
      !$omp task firstprivate(i) private(schedule, chunk) final(.true.)
      call omp_get_schedule(schedule, chunk)
      call check(schedule == omp_sched_guided .and. chunk == i, 'schedule')
      call check(omp_get_max_threads() == i, 'threads')
      call check(omp_get_max_active_levels() == i, 'levels')
      call check(omp_get_default_device() == i, 'device')
      call check(logical(omp_get_dynamic() .eqv. mod(i, 2) == 0), 'dynamic')
      call check(logical(omp_in_final()), 'final')
      !$omp end task
    end do
    !$omp taskwait
  end subroutine

  subroutine wait_for_event
    integer(omp_event_handle_kind) :: event
    integer :: value
    value = 0
    !$omp task detach(event) depend(out: value) shared(value)
    !$omp end task
    !$omp task depend(in: value) shared(value)
    call check(value == 1, 'detach')
    !$omp end task
    value = 1
    call omp_fulfill_event(event)
    !$omp taskwait
  end subroutine

  subroutine pass_internal_procedure
    integer :: i
    integer, external :: add_through_trampoline
    do i = 1, 20
      !$omp task firstprivate(i)
      call check(add_through_trampoline(i) == i + 1, 'trampoline')
      !$omp end task
    end do
    !$omp taskwait
  end subroutine

  subroutine know_position
    logical :: seen(0:2)
    seen = .false.
    !$omp parallel num_threads(3)
    seen(omp_get_thread_num()) = .true.
    !$omp task
    call check(omp_get_num_threads() == 3, 'size')
    call check(omp_get_team_size(1) == 3, 'team size')
    call check(omp_get_team_size(huge(1)) == -1, 'no such level')
    call check(omp_get_ancestor_thread_num(1) == omp_get_thread_num(), 'ancestor')
    call check(omp_get_level() == 1, 'level')
    call check(omp_get_active_level() == 1, 'active level')
    call check(logical(omp_in_parallel()), 'in parallel')
    call check(omp_get_num_teams() == 1, 'teams')
    !$omp end task
    !$omp end parallel
    call check(all(seen), 'thread numbers')
  end subroutine

  subroutine exclude
    integer(omp_lock_kind) :: lock
    integer(omp_nest_lock_kind) :: nest_locks(2)
    integer :: i, simple, nested
    simple = 0
    nested = 0
    nest_locks(2) = -1
    call omp_init_lock(lock)
    call omp_init_nest_lock(nest_locks(1))
    !$omp parallel do
    do i = 1, 300
      !$omp task priority(mod(i, 3))
      if (.not. omp_test_lock(lock)) call omp_set_lock(lock)
      simple = simple + 1
      call omp_unset_lock(lock)
      call omp_set_nest_lock(nest_locks(1))
      nested = nested + omp_test_nest_lock(nest_locks(1))
      call omp_unset_nest_lock(nest_locks(1))
      call omp_unset_nest_lock(nest_locks(1))
      !$omp end task
    end do
    call omp_destroy_lock(lock)
    call omp_destroy_nest_lock(nest_locks(1))
    call check(simple == 300 .and. nested == 600 .and. nest_locks(2) == -1, 'locks')
  end subroutine
end program

! An internal procedure that is passed on runs through code on the stack, so a task's stack must be executable.
integer function add_through_trampoline(base)
  implicit none
  integer, intent(in) :: base
  abstract interface
    integer function unary(amount)
      integer, intent(in) :: amount
    end function
  end interface
  procedure(unary), pointer :: operation
  operation => add
  add_through_trampoline = operation(1)
contains
  integer function add(amount)
    integer, intent(in) :: amount
    add = base + amount
  end function
end function
