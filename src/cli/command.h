// The `ulmt` command. It is short-lived: an error ends it, and memory is left for the exit to free.
#pragma once

#include "base/compiler.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/types.h>

// As with diff and grep: 1 is an answer, 2 is trouble.
enum { STATUS_YES = 0, STATUS_NO = 1, STATUS_TROUBLE = 2 };

// Writes "ulmt: ..." as one clean line on standard error.
void complain(const char *format, ...) __attribute__((format(printf, 1, 2)));
#define fail(...) (complain(__VA_ARGS__), exit(STATUS_TROUBLE))

// Exits, once standard output is written.
_Noreturn void finish(int status);

// The file that is being read, if any, for the message when memory runs out.
extern const char *file_in_hand;
_Noreturn void run_out_of_memory(void);

// These end the command if memory runs out.
void *checked(void *allocated);
char *format_text(const char *format, ...) __attribute__((format(printf, 1, 2)));
char *clean_copy(const char *text);
ssize_t read_line(char **line, size_t *size, FILE *file); // as getline

// Appends a zeroed item to an array that starts as NULL, and yields its address.
#define APPEND(array, count) ((array) = grown(array, count, sizeof *(array)), &(array)[(count)++])
void *grown(void *array, size_t count, size_t item_size);

// An unnamed file that the programs do not inherit.
FILE *scratch_file(void);

// If the next word is `--NAME=VALUE`, or `--NAME` with the value after it, moves past them and returns the value.
const char *take_flag(char ***words, const char *name);
// If the next word is `--NAME`, moves past it.
bool take_switch(char ***words, const char *name);
double number_for_flag(const char *name, const char *value, double least, double most);
// If the word is --help or -h, prints the subcommand's help and exits.
void answer_help_flag(const char *word);
// Answers --help, and fails on any other word that looks like a flag, since no one has taken it. Moves past "--".
void end_flags(char ***words);

const char *plural(size_t count); // "s" or ""

// Three significant digits and a unit, such as "1.25 ms"; "-" for NaN.
struct duration_text {
    char text[32];
};
struct duration_text duration(double nanoseconds);
