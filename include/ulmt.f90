! libulmt's simple calls for Fortran; ulmt.h describes them. Compile this file with the program, because module files
! differ between compilers.
module ulmt
    use, intrinsic :: iso_c_binding, only: c_int
    implicit none
    private :: c_int

    integer(c_int), parameter :: ulmt_ok = 0, ulmt_must_block = 2, ulmt_error_argument = -1, ulmt_error_state = -2
    integer(c_int), parameter :: ulmt_source_none = 0, ulmt_source_signal = 1, ulmt_source_kmod = 2, &
                                 ulmt_source_ibs = 3, ulmt_source_timer = 4

    interface
        integer(c_int) function ulmt_is_active() bind(c)
            import :: c_int
        end function

        integer(c_int) function ulmt_interrupt_source() bind(c)
            import :: c_int
        end function

        integer(c_int) function ulmt_preempt_disable() bind(c)
            import :: c_int
        end function

        integer(c_int) function ulmt_preempt_enable() bind(c)
            import :: c_int
        end function

        integer(c_int) function ulmt_trust_task() bind(c)
            import :: c_int
        end function

        integer(c_int) function ulmt_gang_begin() bind(c)
            import :: c_int
        end function

        integer(c_int) function ulmt_gang_end() bind(c)
            import :: c_int
        end function

        integer(c_int) function ulmt_suspend_until(test, argument) bind(c)
            use, intrinsic :: iso_c_binding, only: c_funptr, c_ptr
            import :: c_int
            type(c_funptr), value :: test
            type(c_ptr), value :: argument
        end function

        integer(c_int) function ulmt_get_priority() bind(c)
            import :: c_int
        end function

        integer(c_int) function ulmt_set_priority(priority) bind(c)
            import :: c_int
            integer(c_int), value :: priority
        end function
    end interface
end module
