/* Command lines and allocation for the examples and the benchmarks. Every failure is one line and an exit. */
#pragma once

#include <err.h>
#include <stdlib.h>
#include <string.h>

enum { EXIT_USAGE = 2 };

static inline void *allocate(size_t count, size_t size)
{
    void *memory = calloc(count ? count : 1, size);
    if (!memory)
        errx(EXIT_FAILURE, "no memory for %zu items of %zu bytes", count, size);
    return memory;
}

static inline double parse_real(const char *name, const char *text, double least, double most)
{
    char *end;
    double value = strtod(text, &end);
    if (end == text || *end || !(value >= least && value <= most))
        errx(EXIT_USAGE, "%s must be a number from %g to %g, not '%s'", name, least, most, text);
    return value;
}

static inline int parse_integer(const char *name, const char *text, int least, int most)
{
    char *end;
    long value = strtol(text, &end, 10);
    if (end == text || *end || value < least || value > most)
        errx(EXIT_USAGE, "%s must be a whole number from %d to %d, not '%s'", name, least, most, text);
    return (int)value;
}

/* The position of `text` among `choices`, which are written "one|two|three". */
static inline int parse_choice(const char *name, const char *text, const char *choices)
{
    const char *choice = choices;
    for (int position = 0; *choice; position++) {
        size_t length = strcspn(choice, "|");
        if (strlen(text) == length && memcmp(text, choice, length) == 0)
            return position;
        choice += length + (choice[length] == '|');
    }
    errx(EXIT_USAGE, "%s must be one of %s, not '%s'", name, choices, text);
}

/* Steps from a flag to its value. */
static inline const char *flag_value(char ***cursor)
{
    if (!(*cursor)[1])
        errx(EXIT_USAGE, "%s needs a value", **cursor);
    return *++*cursor;
}

static inline _Noreturn void reject_argument(const char *argument)
{
    errx(EXIT_USAGE, "unknown argument '%s'; --help lists the options", argument);
}
