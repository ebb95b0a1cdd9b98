// The Boehm collector scans each thread's stack, from where the thread is to where it began.
#include "stage.h"

#define GC_THREADS
#include <gc.h>

enum { LENGTH = 5000 };

struct node {
    struct node *next;
    int value;
};

static struct node *make_list(int value)
{
    struct node *list = NULL;
    for (int i = 0; i < LENGTH; i++) {
        struct node *node = GC_MALLOC(sizeof *node);
        *node = (struct node){list, value};
        list = node;
    }
    return list;
}

static void collect_and_overwrite(int unused)
{
    (void)unused;
    GC_gcollect();
    make_list(-1);
}

// Only its stack refers to the list.
static void keep_list(int pair)
{
    struct node *list = make_list(pair);
    keep_thread(pair);
    collect_and_overwrite(pair);
    int length = 0;
    for (; list && list->value == pair; list = list->next)
        length++;
    CHECK_EQ(length, LENGTH);
}

static void lists_survive_collection(void)
{
    GC_INIT();
    GC_allow_register_threads();
#pragma omp parallel
    {
        struct GC_stack_base base;
        CHECK_EQ(GC_get_stack_base(&base), GC_SUCCESS);
        GC_register_my_thread(&base);
        pair_up(keep_list, collect_and_overwrite);
    }
}

int main(int argc, char **argv)
{
    return run_in_form(argc, argv, &(struct scenario)SCENARIO(lists_survive_collection), 1);
}
