// Starting a program, with or without libulmt. Everything works through this process's environment.
#pragma once

#include "base/options.h"

#define DEFAULT_MAX_PRIORITY "65535"

// "--tick-us" for ULMT_TICK_US.
char *flag_of_option(const struct option_entry *entry);
// If the next word is the flag of a setting, moves past it and sets the variable. Fails on a bad value.
bool take_option_flag(char ***words);
// For the message that the program is missing: a mistyped one may have been taken as a flag's file. Otherwise "".
extern const char *note_on_taken_word;
// Fails, before the program runs, if the flags name files that the library would have to leave alone.
void check_outputs(void);

// The file that a shell would run for this name, or NULL.
char *find_program(const char *name);

// LD_PRELOAD and LD_LIBRARY_PATH.
struct loading {
    const char *preload, *search_path;
};

// Keeps whatever else the variables name. Adds libulmt-mpi.so if the program links the MPI that it was built for.
struct loading loading_for(bool with_libulmt, const char *program);
void search_first(struct loading *loading, const char *directory);
void set_loading(struct loading loading);
void allow_priorities(void);

// If it cannot, says why and exits as a shell would: 127 for a missing program, else 126.
_Noreturn void become(char **program);
