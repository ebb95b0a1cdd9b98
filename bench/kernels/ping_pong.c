/* A number goes to another process and back. Each side makes its calls in its initial task, or in an untied one. */
#include "messages.h"

enum { LAST = -1 };

static double seconds;

static void round_trips(long rounds)
{
    for (int i = 0; i < rounds; i++) {
        send_number(0, i);
        verify(receive_number(0) == i);
    }
}

static void play(void)
{
    if (side == 0) {
        report("us", 1e6 * seconds_per_round(round_trips, 100, seconds));
        send_number(0, LAST);
    }
    for (int value; side == 1 && (value = receive_number(0)) != LAST;)
        send_number(0, value);
}

int main(int argc, char **argv)
{
    expect_arguments(argc, 2, "outside|inside SECONDS");
    seconds = parse_real("SECONDS", argv[2], 0, 60);
    bool is_inside = parse_choice("the place", argv[1], "outside|inside");
    open_channels(true);
#pragma omp parallel num_threads(1)
    if (is_inside) {
#pragma omp task untied
        play();
    }
    if (!is_inside)
        play();
    close_channels();
    return 0;
}
