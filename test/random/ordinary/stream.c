// All tasks print to one stream. Each line must arrive whole, once and in its task's order, and no other task's may
// come between those that a task prints under flockfile.
#include "ordinary.h"

#include <sys/mman.h>

enum { GOES_ON = '+', ENDS = '.' };

static FILE *stream;

void stream_begin(void)
{
    static char buffer[256]; // so small that many a call writes to the file
    stream = fdopen(memfd_create("stream", 0), "w+");
    CHECK(stream && setvbuf(stream, buffer, _IOFBF, sizeof buffer) == 0);
}

static void print_line(struct node *node, char mark)
{
    CHECK(fprintf(stream, "task %td line %u%c\n", node - node->program->nodes, node->lines++, mark) > 0);
}

void print(struct node *node)
{
    print_line(node, holds(node, STREAM_LOCK) ? GOES_ON : ENDS);
}

void with_stream(struct node *node, void (*body)(struct node *))
{
    flockfile(stream);
    print_line(node, GOES_ON);
    body(node);
    print_line(node, ENDS);
    funlockfile(stream);
}

void stream_end(const struct program *program)
{
    unsigned *seen = calloc(program->node_count, sizeof *seen);
    CHECK(seen);
    rewind(stream);
    char mark = ENDS;
    for (unsigned task, line, last_task = 0; !feof(stream); last_task = task) {
        bool goes_on = mark == GOES_ON;
        int fields = fscanf(stream, "task %u line %u%c\n", &task, &line, &mark);
        if (fields == EOF)
            break;
        CHECK(fields == 3 && task < program->node_count && (!goes_on || task == last_task));
        CHECK_EQ(line, seen[task]++);
    }
    for (unsigned task = 0; task < program->node_count; task++)
        CHECK_EQ(seen[task], program->nodes[task].lines);
    free(seen);
    CHECK_EQ(fclose(stream), 0);
}
