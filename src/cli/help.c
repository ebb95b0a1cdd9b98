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

static const char answers[] = "1, true, on and yes mean the same, as do 0, false, off and no; but where a number is "
                              "expected, digits are a number. "
                              "Spaces around a value do not matter, nor does case, except in the name of a file.";

// The help, and what yes and no stand for.
static const char *meaning_of(const struct option_entry *entry)
{
    return entry->no ? format_text("%s Yes means %s, and no means %s.", entry->help, entry->yes, entry->no)
                     : entry->help;
}

static void print_wrapped(const char *text, int indent)
{
    for (int column = 0; *text; text += strspn(text, " ")) {
        int length = (int)strcspn(text, " ");
        if (column && column + 1 + length > HELP_WIDTH) {
            putchar('\n');
            column = 0;
        }
        column += printf("%*s%.*s", column ? 1 : indent, "", length, text);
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
        print_wrapped(format_text("%s%s Default: %s.", meaning_of(entry), range, standard), HELP_INDENT);
    }
    putchar('\n');
    print_wrapped(answers, 0);
    puts(file_names);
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
               meaning_of(entry));
    }
    printf("\n%s\n0 turns off a setting that takes file names; write `./0` or `./on` for a file of such a name.\n\n"
           "%s\n[Observing](observing.md) describes the files.\n\n"
           "The `OMP_*` variables keep their meaning. Priorities have no effect until `OMP_MAX_TASK_PRIORITY` is set;\n"
           "`ulmt run` sets it to " DEFAULT_MAX_PRIORITY " if it is unset.\n",
           answers, file_names);
    return STATUS_YES;
}
