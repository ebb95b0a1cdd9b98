// Two ranks take the same steps in opposite orders, each in an untied task and on a communicator of its own. With a
// thread for each step that is right on libgomp. With one thread, every call that waits must free it.
//
// usage: calls [steps | mixed | crowd | corners | serialized]. With `mixed`, rank 1 takes the steps outside any task.
#include "sched/scenario.h"

#include <mpi.h>

enum { LARGE = 1 << 18, CROWD = 1000, UNTOUCHED = 777 };

static int rank, peer;

static void check_status(const MPI_Status *status, int tag, int count)
{
    int found = -1;
    MPI_Get_count(status, MPI_INT, &found);
    CHECK(status->MPI_SOURCE == peer && status->MPI_TAG == tag && found == count);
}

static void in_order(MPI_Comm world)
{
    for (int i = 0; i < 20; i++) {
        MPI_Status status = {.MPI_ERROR = UNTOUCHED};
        int value[2] = {i};
        if (rank == i / 10) {
            CHECK_EQ((i % 2 ? MPI_Send : MPI_Ssend)(value, 1, MPI_INT, peer, i, world), MPI_SUCCESS);
            continue;
        }
        CHECK_EQ(MPI_Recv(value, 2, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, world, &status), MPI_SUCCESS);
        check_status(&status, i, 1);
        CHECK(value[0] == i && status.MPI_ERROR == UNTOUCHED);
    }
}

static void large(MPI_Comm world)
{
    int *values = calloc(LARGE, sizeof *values);
    values[LARGE - 1] = rank;
    if (rank)
        MPI_Send(values, LARGE, MPI_INT, peer, 0, world);
    else
        MPI_Recv(values, LARGE, MPI_INT, peer, 0, world, MPI_STATUS_IGNORE);
    CHECK_EQ(values[LARGE - 1], 1);
    free(values);
}

static void exchanges(MPI_Comm world)
{
    MPI_Status status;
    int value = -1;
    MPI_Sendrecv(&rank, 1, MPI_INT, peer, rank, &value, 1, MPI_INT, peer, peer, world, &status);
    check_status(&status, peer, 1);
    CHECK_EQ(value, peer);
    MPI_Sendrecv_replace(&value, 1, MPI_INT, peer, 5, peer, 5, world, &status);
    check_status(&status, 5, 1);
    CHECK_EQ(value, rank);
}

static void probes(MPI_Comm world)
{
    MPI_Status status;
    MPI_Message message;
    int values[3] = {1, 2, 3};
    if (rank)
        MPI_Ssend(values, 3, MPI_INT, peer, 8, world);
    else
        MPI_Probe(MPI_ANY_SOURCE, MPI_ANY_TAG, world, &status), check_status(&status, 8, 3);
    if (!rank) {
        MPI_Recv(values, 3, MPI_INT, peer, 8, world, &status);
        MPI_Ssend(values, 2, MPI_INT, peer, 9, world);
        return;
    }
    MPI_Mprobe(peer, MPI_ANY_TAG, world, &message, &status);
    check_status(&status, 9, 2);
    MPI_Mrecv(values + 1, 2, MPI_INT, &message, &status);
    CHECK(values[2] == 2 && message == MPI_MESSAGE_NULL);
}

// NOLINTBEGIN(clang-analyzer-optin.mpi.MPI-Checker): it knows only MPI_Wait and MPI_Waitall
static void waits(MPI_Comm world)
{
    for (int way = 0; way < 4; way++) {
        MPI_Request requests[3] = {MPI_REQUEST_NULL};
        MPI_Status statuses[3];
        int value = -1, count = 0, indices[3];
        MPI_Irecv(&value, 1, MPI_INT, peer, way, world, &requests[1]);
        MPI_Issend(&rank, 1, MPI_INT, peer, way, world, &requests[2]);
        if (way == 0)
            MPI_Wait(&requests[1], &statuses[1]);
        if (way == 1)
            MPI_Waitall(3, requests, statuses);
        if (way == 2)
            MPI_Waitany(2, requests, &indices[0], &statuses[1]), CHECK_EQ(indices[0], 1);
        if (way == 3)
            MPI_Waitsome(2, requests, &count, indices, &statuses[1]), CHECK(count == 1 && indices[0] == 1);
        check_status(&statuses[1], way, 1);
        CHECK(value == peer && requests[1] == MPI_REQUEST_NULL);
        MPI_Waitany(2, requests, &indices[0], statuses);
        MPI_Waitsome(2, requests, &count, indices + 1, statuses);
        CHECK(indices[0] == MPI_UNDEFINED && count == MPI_UNDEFINED);
        MPI_Wait(&requests[2], MPI_STATUS_IGNORE);
    }
}
// NOLINTEND(clang-analyzer-optin.mpi.MPI-Checker)

static int class_of(int error)
{
    MPI_Error_class(error, &error);
    return error;
}

// MPI_COMM_WORLD's handler is still fatal.
static void errors(MPI_Comm world)
{
    int values[2] = {0};
    MPI_Comm_set_errhandler(world, MPI_ERRORS_RETURN);
    CHECK_EQ(class_of(MPI_Recv(values, 1, MPI_INT, 99, 0, world, MPI_STATUS_IGNORE)), MPI_ERR_RANK);
    CHECK_EQ(
        class_of(MPI_Sendrecv(values, 1, MPI_INT, 99, 0, values + 1, 1, MPI_INT, peer, 0, world, MPI_STATUS_IGNORE)),
        MPI_ERR_RANK);
    MPI_Barrier(world);
    if (rank)
        MPI_Send(values, 2, MPI_INT, peer, 0, world);
    else
        CHECK_EQ(class_of(MPI_Recv(values, 1, MPI_INT, peer, 0, world, MPI_STATUS_IGNORE)), MPI_ERR_TRUNCATE);
}

static const int ones[] = {1, 1}, offsets[] = {0, 1};

#define COLLECTIVE(name, call, first, second)                                                                          \
    static void name(MPI_Comm world)                                                                                   \
    {                                                                                                                  \
        int in[2] = {10 * rank + 1, 10 * rank + 2}, out[2] = {in[0], 0};                                               \
        CHECK_EQ(call, MPI_SUCCESS);                                                                                   \
        CHECK(out[0] == (first) && out[1] == (second));                                                                \
    }

// clang-format off
COLLECTIVE(barrier, MPI_Barrier(world), in[0], 0)
COLLECTIVE(bcast, MPI_Bcast(out, 1, MPI_INT, 1, world), 11, 0)
COLLECTIVE(gather, MPI_Gather(in, 1, MPI_INT, out, 1, MPI_INT, 0, world), in[0], rank ? 0 : 11)
COLLECTIVE(gatherv, MPI_Gatherv(in, 1, MPI_INT, out, ones, offsets, MPI_INT, 0, world), in[0], rank ? 0 : 11)
COLLECTIVE(scatter, MPI_Scatter(in, 1, MPI_INT, out, 1, MPI_INT, 1, world), 11 + rank, 0)
COLLECTIVE(scatterv, MPI_Scatterv(in, ones, offsets, MPI_INT, out, 1, MPI_INT, 1, world), 11 + rank, 0)
COLLECTIVE(allgather, MPI_Allgather(in, 1, MPI_INT, out, 1, MPI_INT, world), 1, 11)
COLLECTIVE(allgatherv, MPI_Allgatherv(in, 1, MPI_INT, out, ones, offsets, MPI_INT, world), 1, 11)
COLLECTIVE(alltoall, MPI_Alltoall(in, 1, MPI_INT, out, 1, MPI_INT, world), 1 + rank, 11 + rank)
COLLECTIVE(alltoallv, MPI_Alltoallv(in, ones, offsets, MPI_INT, out, ones, offsets, MPI_INT, world), 1 + rank, 11 + rank)
COLLECTIVE(alltoallw, MPI_Alltoallw(in, ones, (int[]){0, 4}, (MPI_Datatype[]){MPI_INT, MPI_INT}, out, ones, (int[]){0, 4},
                                    (MPI_Datatype[]){MPI_INT, MPI_INT}, world), 1 + rank, 11 + rank)
COLLECTIVE(reduce, MPI_Reduce(in, out, 1, MPI_INT, MPI_SUM, 0, world), 12 - rank, 0)
COLLECTIVE(allreduce, MPI_Allreduce(MPI_IN_PLACE, out, 1, MPI_INT, MPI_SUM, world), 12, 0)
COLLECTIVE(reduce_scatter, MPI_Reduce_scatter(in, out, ones, MPI_INT, MPI_SUM, world), 12 + 2 * rank, 0)
COLLECTIVE(reduce_blocks, MPI_Reduce_scatter_block(in, out, 1, MPI_INT, MPI_SUM, world), 12 + 2 * rank, 0)
COLLECTIVE(scan, MPI_Scan(in, out, 1, MPI_INT, MPI_SUM, world), 1 + 11 * rank, 0)
COLLECTIVE(exscan, MPI_Exscan(in, rank ? out : in + 1, 1, MPI_INT, MPI_SUM, world), 1, 0)
// clang-format on

static void neighbours(MPI_Comm line)
{
    int in[2] = {rank + 1, rank + 1}, out[5][2] = {{0}};
    MPI_Datatype types[] = {MPI_INT, MPI_INT};
    MPI_Aint places[] = {0, sizeof(int)};
    MPI_Neighbor_allgather(in, 1, MPI_INT, out[0], 1, MPI_INT, line);
    MPI_Neighbor_allgatherv(in, 1, MPI_INT, out[1], ones, offsets, MPI_INT, line);
    MPI_Neighbor_alltoall(in, 1, MPI_INT, out[2], 1, MPI_INT, line);
    MPI_Neighbor_alltoallv(in, ones, offsets, MPI_INT, out[3], ones, offsets, MPI_INT, line);
    MPI_Neighbor_alltoallw(in, ones, places, types, out[4], ones, places, types, line);
    for (size_t i = 0; i < COUNT_OF(out); i++)
        CHECK(out[i][peer] == peer + 1 && out[i][rank] == 0);
}

static void communicators(MPI_Comm world)
{
    MPI_Comm made[3];
    MPI_Group group;
    MPI_Comm_group(world, &group);
    MPI_Comm_dup(world, &made[0]);
    MPI_Comm_split(world, 0, rank, &made[1]);
    MPI_Comm_create(world, group, &made[2]);
    for (size_t i = 0; i < COUNT_OF(made); i++)
        allreduce(made[i]);
}

static void (*const all_steps[])(MPI_Comm) = {
    in_order,  large,          exchanges,     probes,    waits,      errors,     barrier,      bcast,     gather,
    gatherv,   scatter,        scatterv,      allgather, allgatherv, alltoall,   alltoallv,    alltoallw, reduce,
    allreduce, reduce_scatter, reduce_blocks, scan,      exscan,     neighbours, communicators};
enum { STEPS = COUNT_OF(all_steps) };

static void take_steps(bool in_tasks)
{
    MPI_Comm worlds[STEPS];
    for (int i = 0; i < STEPS; i++)
        MPI_Cart_create(MPI_COMM_WORLD, 1, (int[]){2}, (int[]){false}, false, &worlds[i]);
#pragma omp parallel if (in_tasks)
#pragma omp single
    for (int i = 0; i < STEPS; i++) {
        int step = rank ? STEPS - 1 - i : i;
#pragma omp task untied if (in_tasks)
        all_steps[step](worlds[step]);
    }
}

static void steps(void)
{
    take_steps(true);
}

static void mixed(void)
{
    take_steps(rank == 0);
}

static void crowd(void)
{
    static atomic_int received;
#pragma omp parallel
#pragma omp single
    for (int i = 0; i < 2 * CROWD; i++) {
#pragma omp task untied
        if (i < CROWD) {
            int value = -1;
            MPI_Recv(&value, 1, MPI_INT, peer, i, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
            received += value == i + CROWD;
        } else {
            MPI_Send(&i, 1, MPI_INT, peer, i - CROWD, MPI_COMM_WORLD);
        }
    }
    CHECK_EQ(received, CROWD);
}

static void check_from_nobody(MPI_Status *status)
{
    int count = -1;
    MPI_Get_count(status, MPI_INT, &count);
    CHECK(status->MPI_SOURCE == MPI_PROC_NULL && status->MPI_TAG == MPI_ANY_TAG && count == 0);
    *status = (MPI_Status){0};
}

// NOLINTBEGIN(clang-analyzer-optin.mpi.MPI-Checker): it knows no persistent request
static void truncate_persistent(bool waits_for_all)
{
    MPI_Request request;
    MPI_Status status;
    int values[2] = {0}, index = -1;
    MPI_Recv_init(values, 1, MPI_INT, peer, 2, MPI_COMM_WORLD, &request);
    MPI_Start(&request);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Send(values, 2, MPI_INT, peer, 2, MPI_COMM_WORLD);
    if (!waits_for_all) {
        CHECK(class_of(MPI_Waitany(1, &request, &index, &status)) == MPI_ERR_TRUNCATE && index == 0);
        return;
    }
    CHECK_EQ(class_of(MPI_Waitall(1, &request, &status)), MPI_ERR_IN_STATUS);
    CHECK_EQ(class_of(status.MPI_ERROR), MPI_ERR_TRUNCATE);
}

static void check_corners(void)
{
    MPI_Status status = {0};
    MPI_Request request = MPI_REQUEST_NULL;
    int value = -1;
    MPI_Recv(&value, 1, MPI_INT, MPI_PROC_NULL, 0, MPI_COMM_WORLD, &status);
    check_from_nobody(&status);
    MPI_Sendrecv(&rank, 1, MPI_INT, peer, 0, &value, 1, MPI_INT, MPI_PROC_NULL, 0, MPI_COMM_WORLD, &status);
    check_from_nobody(&status);
    MPI_Waitany(1, &request, &value, &status);
    CHECK(value == MPI_UNDEFINED && status.MPI_TAG == MPI_ANY_TAG);

    // A call that fails leaves the message that has come.
    MPI_Probe(peer, 0, MPI_COMM_WORLD, &status);
    CHECK(MPI_Sendrecv(&rank, 1, MPI_INT, 99, 0, &value, 1, MPI_INT, peer, 0, MPI_COMM_WORLD, &status) != MPI_SUCCESS);
    MPI_Irecv(&value, 1, MPI_INT, peer, 0, MPI_COMM_WORLD, &request);
    status.MPI_ERROR = UNTOUCHED;
    MPI_Waitall(1, &request, &status);
    CHECK(value == peer && status.MPI_ERROR == MPI_SUCCESS);

    truncate_persistent(false);
    truncate_persistent(true);
}
// NOLINTEND(clang-analyzer-optin.mpi.MPI-Checker)

// Where an MPI's tests differ from its blocking calls.
static void corners(void)
{
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
#pragma omp parallel num_threads(1)
#pragma omp task untied
    check_corners();
}

// The second task would call MPI while the first is in a call, if that one were suspended.
static void serialized(void)
{
    static atomic_int is_in_call;
#pragma omp parallel num_threads(1)
    for (int i = 0; i < 2; i++) {
#pragma omp task untied
        {
            int value = -1;
            CHECK(!atomic_exchange(&is_in_call, true));
            if (rank)
                compute_for(0.05);
            MPI_Sendrecv(&rank, 1, MPI_INT, peer, 0, &value, 1, MPI_INT, peer, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
            CHECK_EQ(value, peer);
            is_in_call = false;
        }
    }
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {SCENARIO(steps), SCENARIO(mixed), SCENARIO(crowd), SCENARIO(corners),
                                                SCENARIO(serialized)};
    const char *name = argc > 1 ? argv[1] : "";
    int level = strcmp(name, "serialized") == 0 ? MPI_THREAD_SERIALIZED : MPI_THREAD_MULTIPLE;
    MPI_Init_thread(NULL, NULL, level, &level);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    peer = 1 - rank;
    int status = run_scenario(name, scenarios, COUNT_OF(scenarios));
    MPI_Finalize();
    return status;
}
