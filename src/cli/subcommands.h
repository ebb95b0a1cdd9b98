// The subcommands of `ulmt`. The dispatch and all help come from one table, in subcommands.c.
#pragma once

#include "base/compiler.h"

struct subcommand {
    const char *name;
    int (*perform)(char **words); // takes the words after its name, and returns the exit status
    const char *arguments;
    const char *summary; // one line of `ulmt --help`
    const char *details; // for its own help, or NULL; each line is a paragraph
    const char *flags;   // likewise; each line is a flag, a tab and its meaning
    bool lists_options;  // its help shows the flag of each ULMT_* variable
};

extern const struct subcommand subcommands[]; // the last has no name
extern const struct subcommand *current_subcommand;

// Fails if there is none.
const struct subcommand *find_subcommand(const char *name);
bool is_help_flag(const char *word);
void print_help_of(const struct subcommand *subcommand);

int command_run(char **words);
int command_compare(char **words);
int command_check(char **words);
int command_report(char **words);
int command_status(char **words);
int command_help(char **words);
int command_options(char **words);
