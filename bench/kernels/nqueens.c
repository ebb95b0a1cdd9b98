/* Counts the solutions of the n-queens problem with bit masks, and a task for each legal placement in the top rows. */
#include "kernel.h"

enum { LARGEST = 16 };

/* The squares of the next row that queens attack along columns and along both diagonals. */
struct attacks {
    unsigned columns, left, right;
};

static unsigned whole_row;

static unsigned safe_squares(struct attacks board)
{
    return whole_row & ~(board.columns | board.left | board.right);
}

static struct attacks place(struct attacks board, unsigned square)
{
    return (struct attacks){board.columns | square, (board.left | square) << 1, (board.right | square) >> 1};
}

static long serial_solutions(struct attacks board)
{
    long count = board.columns == whole_row;
    for (unsigned safe = safe_squares(board); safe; safe &= safe - 1)
        count += serial_solutions(place(board, safe & -safe));
    return count;
}

static long solutions(struct attacks board, int task_rows)
{
    if (task_rows == 0)
        return serial_solutions(board);
    long counts[LARGEST], total = 0;
    int children = 0;
    for (unsigned safe = safe_squares(board); safe; safe &= safe - 1) {
        long *count = &counts[children++];
        struct attacks next = place(board, safe & -safe);
#pragma omp task TIEDNESS
        *count = solutions(next, task_rows - 1);
    }
#pragma omp taskwait
    for (int i = 0; i < children; i++)
        total += counts[i];
    return total;
}

int main(int argc, char **argv)
{
    static const long known[LARGEST + 1] = {1,   1,   0,    0,     2,     10,     4,       40,      92,
                                            352, 724, 2680, 14200, 73712, 365596, 2279184, 14772512};
    expect_arguments(argc, 2, "N ROWS (the first ROWS rows make tasks; N for no cut-off)");
    int n = parse_integer("N", argv[1], 1, LARGEST);
    int task_rows = parse_integer("ROWS", argv[2], 1, n);
    whole_row = (1U << n) - 1;
    long result = 0;

    double start = start_clock();
#pragma omp parallel
#pragma omp single
    result = solutions((struct attacks){0, 0, 0}, task_rows);
    report_time(start);

    verify(result == known[n]);
    return 0;
}
