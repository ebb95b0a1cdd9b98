! Fortran: I/O statements, allocation, random numbers and, with HAS_TLS, threadprivate data.
module storm_scenarios
    use iso_c_binding
    implicit none

    interface
        subroutine storm_rain(step, urgent, count) bind(c)
            import
            type(c_funptr), value :: step, urgent
            integer(c_int), value :: count
        end subroutine
        subroutine storm_duel(victim, urgent, rounds) bind(c)
            import
            type(c_funptr), value :: victim, urgent
            integer(c_int), value :: rounds
        end subroutine
        logical(c_bool) function storm_expose(victim) bind(c)
            import
            integer(c_int), value :: victim
        end function
        subroutine storm_await_urgent() bind(c)
        end subroutine
    end interface

    integer :: sink, kept
#ifdef HAS_TLS
    !$omp threadprivate(kept)
#endif

contains

    subroutine compute(victim) bind(c)
        integer(c_int), value :: victim
        real(8), allocatable :: matrix(:, :), square(:, :)
        character(40) :: text
        real(8) :: back
        allocate (matrix(40, 40))
        matrix = victim + 1
        square = matmul(matrix, matrix)
        write (text, *) sum(square)
        read (text, *) back
        if (nint(back) /= 40**3*(victim + 1)**2) error stop "wrong sum"
        write (sink, *) victim, back
    end subroutine

    subroutine compute_too() bind(c)
        call compute(100)
    end subroutine

    subroutine stay(victim)
        integer(c_int), intent(in) :: victim
        if (storm_expose(victim)) error stop "preempted"
    end subroutine

    integer function item(victim)
        integer(c_int), intent(in) :: victim
        call stay(victim)
        item = victim
    end function

    ! No frame of the runtime is on the stack while the item is evaluated, but the unit is locked.
    subroutine write_an_item(victim) bind(c)
        integer(c_int), value :: victim
        write (sink, *) "before", item(victim), "after"
        call storm_await_urgent()
    end subroutine

    subroutine draw(victim) bind(c)
        integer(c_int), value :: victim
        real :: number
        call random_number(number)
        call stay(victim)
    end subroutine

    subroutine keep(victim) bind(c)
        integer(c_int), value :: victim
        kept = victim
        call stay(victim)
        if (kept /= victim) error stop "lost"
    end subroutine

    subroutine spoil() bind(c)
        kept = -1
    end subroutine
end module

program storm
    use storm_scenarios
    implicit none
    integer, parameter :: rounds = 2000
    character(20) :: name

    open (newunit=sink, file="/dev/null", action="write")
    call get_command_argument(1, name)
    select case (name)
    case ("compute")
        call storm_rain(c_funloc(compute), c_funloc(compute_too), rounds)
    case ("statement")
        call storm_duel(c_funloc(write_an_item), c_funloc(compute_too), rounds)
    case ("random")
        call storm_duel(c_funloc(draw), c_null_funptr, rounds)
    case ("threadprivate")
        call storm_duel(c_funloc(keep), c_funloc(spoil), rounds)
    case default
        error stop "no such scenario"
    end select
end program
