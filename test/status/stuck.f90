! A Fortran program that hangs on purpose, for status.py.
module solver
    use omp_lib
    integer(omp_lock_kind) :: grid_lock
contains
    subroutine sweep()
        call omp_init_lock(grid_lock)
        !$omp parallel num_threads(1)
        call omp_set_lock(grid_lock)
        call omp_set_lock(grid_lock)
        !$omp end parallel
    end subroutine
end module

program stuck
    use solver
    call sweep()
end program
