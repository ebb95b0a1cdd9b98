// Help, and ulmt options: the tables of subcommands and options, for a terminal and as docs/options.md.
#include "cli/command.h"
#include "cli/launch.h"
#include "cli/subcommands.h"

#include <stdio.h>
#include <string.h>

enum { HELP_WIDTH = 80, HELP_INDENT = 6 };

static const char file_names[] = "In a file name, %p stands for the process id, %r for the MPI rank and %% for %.";

static const char answers[] = "For yes, write 1, true, on or yes; for no, write 0, false, off or no. "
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

static void print_options(void)
{
    puts("\nOptions, each of which sets the variable beside it:");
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
}

void print_help_of(const struct subcommand *subcommand)
{
    if (subcommand->perform == command_help) {
        puts("Usage: ulmt COMMAND [ARGUMENTS], or ulmt --version\n");
        for (const struct subcommand *each = subcommands; each->name; each++)
            printf("  %-9s%s\n", each->name, each->summary);
        print_options();
        return;
    }
    printf("Usage: ulmt %s%s%s\n", subcommand->name, *subcommand->arguments ? " " : "", subcommand->arguments);
    print_wrapped(subcommand->summary, HELP_INDENT);
    for (char *rest = subcommand->details ? format_text("%s", subcommand->details) : NULL; rest;) {
        putchar('\n');
        print_wrapped(strsep(&rest, "\n"), 0);
    }
    if (subcommand->flags)
        puts("\nFlags:");
    for (char *rest = subcommand->flags ? format_text("%s", subcommand->flags) : NULL; rest;) {
        printf("  %s\n", strsep(&rest, "\t"));
        print_wrapped(rest ? strsep(&rest, "\n") : "", HELP_INDENT);
    }
    if (subcommand->lists_options)
        print_options();
}

int command_help(char **words)
{
    print_help_of(find_subcommand(*words ? *words : "help"));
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
    printf("\n%s\n0 turns off a setting that takes file names. For a file named `0` or `on`, write `./0` or `./on`.\n\n"
           "%s\n[Observing](observing.md) describes the files. See also [the kernel module](kernel-module.md) and\n"
           "[nested regions](nested.md).\n\n"
           "The `OMP_*` variables keep their meaning. Priorities have no effect until `OMP_MAX_TASK_PRIORITY` is set;\n"
           "`ulmt run` sets it to " DEFAULT_MAX_PRIORITY " if it is unset.\n",
           answers, file_names);
    return STATUS_YES;
}
