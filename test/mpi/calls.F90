! As calls.c, through the module mpi, or with -DF08 through mpi_f08.
#ifdef F08
#define HANDLE(kind) type(kind)
#define STATUS(name) type(MPI_Status) :: name
#define TAG(status) status%MPI_TAG
#define IERROR
#else
#define HANDLE(kind) integer
#define STATUS(name) integer :: name(MPI_STATUS_SIZE)
#define TAG(status) status(MPI_TAG)
#define IERROR , error
#endif

program calls
#ifdef F08
    use mpi_f08
#else
    use mpi
#endif
    implicit none
    integer, parameter :: steps = 7
    HANDLE(MPI_Comm) :: worlds(steps)
    integer :: rank, peer, level, i, failure

    call MPI_Init_thread(MPI_THREAD_MULTIPLE, level, failure)
    call MPI_Comm_rank(MPI_COMM_WORLD, rank, failure)
    peer = 1 - rank
    do i = 1, steps
        call MPI_Comm_dup(MPI_COMM_WORLD, worlds(i), failure)
    end do
    !$omp parallel
    !$omp single
    do i = 1, steps
        !$omp task untied firstprivate(i)
        call take_step(merge(i, steps + 1 - i, rank == 0))
        !$omp end task
    end do
    !$omp end single
    !$omp end parallel
    call MPI_Finalize(failure)

contains

    recursive subroutine take_step(step)
        integer, intent(in) :: step
        integer :: values(4), mine(1), error, which, kind
        HANDLE(MPI_Comm) :: world
        HANDLE(MPI_Request) :: requests(2)
        STATUS(status)

        world = worlds(step)
        values = rank
        mine = rank
        error = -1
        select case (step)
        case (1)
            if (rank == 1) call MPI_Ssend(values, 2, MPI_INTEGER, peer, 7, world, error)
            if (rank == 0) call MPI_Recv(values(1:4:2), 2, MPI_INTEGER, peer, MPI_ANY_TAG, world, status, error)
            if (error /= MPI_SUCCESS) error stop 1
            if (rank == 0 .and. (any(values /= [1, 0, 1, 0]) .or. TAG(status) /= 7)) error stop 1
        case (2)
            call MPI_Sendrecv(mine, 1, MPI_INTEGER, peer, 0, values, 1, MPI_INTEGER, peer, 0, world, &
                              MPI_STATUS_IGNORE IERROR)
            if (values(1) /= peer) error stop 2
        case (3)
            call MPI_Allreduce(MPI_IN_PLACE, values, 4, MPI_INTEGER, MPI_SUM, world IERROR)
            if (any(values /= 1)) error stop 3
        case (4, 5)
            call MPI_Irecv(values, 1, MPI_INTEGER, peer, 4, world, requests(1) IERROR)
            call MPI_Issend(mine, 1, MPI_INTEGER, peer, 4, world, requests(2) IERROR)
            if (step == 5) call MPI_Waitany(1, requests, which, status IERROR)
            if (step == 5 .and. TAG(status) /= 4) error stop 5
            call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE IERROR)
            if (values(1) /= peer .or. requests(2) /= MPI_REQUEST_NULL) error stop 4
        case (6)
            call MPI_Comm_set_errhandler(world, MPI_ERRORS_RETURN IERROR)
            if (rank == 0) call MPI_Send(values, 4, MPI_INTEGER, peer, 6, world IERROR)
            if (rank == 0) return
            call MPI_Probe(peer, MPI_ANY_TAG, world, status IERROR)
            call MPI_Recv(values, 1, MPI_INTEGER, peer, TAG(status), world, MPI_STATUS_IGNORE, which)
            call MPI_Error_class(which, kind IERROR)
            if (kind /= MPI_ERR_TRUNCATE) error stop 6
        case (7)
            call MPI_Barrier(world, error)
            if (error /= MPI_SUCCESS) error stop 7
        end select
    end subroutine
end program
