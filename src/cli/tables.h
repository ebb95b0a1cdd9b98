// Statistics as tables, on standard output.
#pragma once

#include "cli/command.h"

#include <jansson.h>

// How each report begins, for file_may_be_replaced.
#define TABLES_OPENING "*, process *\nWork *, span *, parallelism *, peak stacks "
#define RANKS_OPENING "*, * processes\nWork * in all, imbalance "

#define WORDS_OF_WORK                                                                                                  \
    "Work: all time in the program's parallel code. Span: its longest chain. Parallelism: work over span."

struct statistics {
    const char *file; // as clean text
    json_t *document;
};

void print_statistics(const json_t *statistics);
// Of several processes.
void print_ranks(const struct statistics *ranks, size_t count);

// What those two share. A figure that is missing or null shows as "-".

enum { MEASURES = 3 };
extern const char *const measures[MEASURES]; // the keys of a row's percentiles

void print_tables(const json_t *statistics);
struct duration_text time_at(const json_t *object, const char *key);
const char *figure(double value, int decimals);
const char *count_at(const json_t *object, const char *key);
const char *parallelism_of(const json_t *statistics);
// What was unusual about the run, to be appended to its name; or "".
const char *remarks_on(const json_t *statistics);
