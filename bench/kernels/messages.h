/* Numbered channels between two processes: socket pairs, or with -DOVER_MPI the tags of two ranks. */
#pragma once

#include "kernel.h"

/* 0 or 1. A program that starts no peer talks to itself. */
static int side, other_side;

#ifdef OVER_MPI
#include <mpi.h>

static inline void open_channels(bool with_peer)
{
    int level = 0, ranks = 0;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &level);
    MPI_Comm_rank(MPI_COMM_WORLD, &side);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    verify(level == MPI_THREAD_MULTIPLE && ranks == 1 + with_peer);
    other_side = with_peer - side;
}

static inline void send_number(int channel, int value)
{
    MPI_Send(&value, 1, MPI_INT, other_side, channel, MPI_COMM_WORLD);
}

static inline int receive_number(int channel)
{
    int value = -1;
    MPI_Recv(&value, 1, MPI_INT, other_side, channel, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    return value;
}

static inline void close_channels(void)
{
    MPI_Finalize();
}
#else
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

/* Further channels share these, within the usual limit of 1,024 descriptors. */
enum { PAIRS = 500 };
static int pairs[PAIRS][2];

static inline void open_channels(bool with_peer)
{
    for (int i = 0; i < PAIRS; i++)
        verify(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, pairs[i]) == 0);
    side = with_peer && fork() == 0;
    other_side = with_peer - side;
}

static inline void send_number(int channel, int value)
{
    verify(send(pairs[channel % PAIRS][!other_side], &value, sizeof value, 0) == sizeof value);
}

static inline int receive_number(int channel)
{
    int value = -1;
    verify(recv(pairs[channel % PAIRS][side], &value, sizeof value, 0) == sizeof value);
    return value;
}

static inline void close_channels(void)
{
    int status = 0;
    verify(wait(&status) < 0 || status == 0);
}
#endif
