// ulmt --help and ulmt options: the options table, for a terminal and as docs/options.md.
#include "cli/command.h"
#include "cli/launch.h"

#include <stdio.h>
#include <string.h>

enum { HELP_WIDTH = 80, HELP_INDENT = 6 };

static const char usage[] = "Usage:\n"
                            "  ulmt run [OPTIONS] -- PROGRAM [ARGUMENTS]\n"
                            "      Run an OpenMP program on libulmt. Sets LD_PRELOAD, and if it is unset,\n"
                            "      OMP_MAX_TASK_PRIORITY=" DEFAULT_MAX_PRIORITY ".\n"
                            "  ulmt compare [--runs=N] [--timeout=SECONDS] [OPTIONS] -- PROGRAM [ARGUMENTS]\n"
                            "      Time it on stock libgomp and on libulmt, and compare its output.\n"
                            "  ulmt check [OPTIONS] PROGRAM\n"
                            "      Without running it: can libulmt take over, and preempt its tasks?\n"
                            "  ulmt report [--output=FILE] [--html] [--from=US] [--to=US] FILE\n"
                            "      Show statistics as tables, or draw a trace as SVG or HTML.\n"
                            "  ulmt options | --help | --version\n"
                            "\n"
                            "Options, each of which sets the variable beside it:\n";

static const char file_names[] = "In a file name, %p stands for the process id, %r for the MPI rank and %% for %.";

static void print_wrapped(const char *text)
{
    for (int column = 0; *text; text += strspn(text, " ")) {
        int length = (int)strcspn(text, " ");
        if (column && column + 1 + length > HELP_WIDTH) {
            putchar('\n');
            column = 0;
        }
        column += printf("%*s%.*s", column ? 1 : HELP_INDENT, "", length, text);
        text += length;
    }
    putchar('\n');
}

int command_help(char **words)
{
    (void)words;
    printf("%s", usage);
    for (const struct option_entry *entry = option_table; entry < option_table + option_count; entry++) {
        char standard[OPTION_TEXT_SIZE];
        option_describe_default(entry, standard);
        printf("  %-44s%s\n", format_text("%s=%s", flag_of_option(entry), entry->words), entry->variable);
        const char *range = entry->kind == OPTION_NUMBER ? format_text(" %d to %d.", entry->least, entry->most) : "";
        print_wrapped(format_text("%s%s Default: %s.", entry->help, range, standard));
    }
    printf("\n%s\n", file_names);
    return STATUS_YES;
}

int command_options(char **words)
{
    (void)words;
    printf("# Options\n\n"
           "<!-- Generated from src/base/options.def by `ulmt options`. -->\n\n"
           "libulmt reads these variables at a program's first OpenMP call. `ulmt run` has a flag for each.\n"
           "A bad value gets one line on standard error, and the default is used. An empty value means the default.\n"
           "Set-user-ID programs ignore them all.\n\n"
           "| Variable | Flag | Values | Default | Meaning |\n|---|---|---|---|---|\n");
    for (const struct option_entry *entry = option_table; entry < option_table + option_count; entry++) {
        char accepted[OPTION_TEXT_SIZE], standard[OPTION_TEXT_SIZE];
        option_describe_accepted(entry, accepted);
        option_describe_default(entry, standard);
        printf("| `%s` | `%s` | %s | %s | %s |\n", entry->variable, flag_of_option(entry), accepted, standard,
               entry->help);
    }
    printf("\n%s\n0 in place of a file name turns that file off. [Observing](observing.md) describes the files.\n\n"
           "The `OMP_*` variables keep their meaning. Priorities have no effect until `OMP_MAX_TASK_PRIORITY` is set;\n"
           "`ulmt run` sets it to " DEFAULT_MAX_PRIORITY " if it is unset.\n",
           file_names);
    return STATUS_YES;
}
