/* An untied task waits for a large message. The time counts from when another, on the other rank, begins to send it. */
#define OVER_MPI
#include "messages.h"

enum { MESSAGES = 8 };

int main(int argc, char **argv)
{
    expect_arguments(argc, 1, "MEGABYTES");
    int size = parse_integer("MEGABYTES", argv[1], 1, 1000) * 1000000;
    char *message = memset(allocate(size, 1), 1, size);
    double seconds = 0;
    open_channels(true);
    message[size - 1] = (char)side;
#pragma omp parallel num_threads(1)
#pragma omp task untied
    for (int i = 0; i < MESSAGES; i++) {
        if (side == 0) {
            MPI_Recv(message, size, MPI_CHAR, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
            continue;
        }
        sleep_for(0.02);
        double start = seconds_now();
        MPI_Ssend(message, size, MPI_CHAR, 0, 0, MPI_COMM_WORLD);
        seconds += seconds_now() - start;
    }
    if (side == 1)
        report("ms", 1e3 * seconds / MESSAGES);
    verify(message[size - 1] == 1);
    free(message);
    close_channels();
    return 0;
}
