// A task is never set aside inside an allocator, wherever that is defined and whatever is trusted.
#include "allocator.h"
#include "stage.h"

static void keep_only_thread(void)
{
    keep_thread(0);
}

static void allocate_slowly(int unused)
{
    (void)unused;
    free(allocate(SLOW_SIZE));
}

static void inside_allocator(void)
{
    while_allocating = keep_only_thread;
    run_pairs(allocate_slowly, do_nothing);
}

int main(int argc, char **argv)
{
    return run_in_form(argc, argv, &(struct scenario)SCENARIO(inside_allocator), 1);
}
