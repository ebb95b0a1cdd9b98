#include "cli/subcommands.h"

#include "cli/command.h"
#include "cli/launch.h"

#include <string.h>

// Stands in for a subcommand whose library the build did not find.
#define LEFT_OUT(name, library)                                                                                        \
    int command_##name(char **words)                                                                                   \
    {                                                                                                                  \
        (void)words;                                                                                                   \
        fail("`ulmt " #name "` needs " library ", whose development files were missing when this command was built");  \
    }

#ifdef ULMT_LIBELF_IS_MISSING
LEFT_OUT(check, "libelf")
#endif
#ifdef ULMT_LIBDW_IS_MISSING
LEFT_OUT(status, "libdw")
#endif
#ifdef ULMT_JANSSON_IS_MISSING
LEFT_OUT(compare, "jansson")
LEFT_OUT(report, "jansson")
#endif
#ifdef ULMT_ZLIB_IS_MISSING
LEFT_OUT(report, "zlib")
#endif

const struct subcommand *current_subcommand;

const struct subcommand subcommands[] = {
    {
        .name = "run",
        .perform = command_run,
        .arguments = "[OPTIONS] -- PROGRAM [ARGUMENTS]",
        .summary = "run an OpenMP program on libulmt",
        .details = "Execs the program, with libulmt added to LD_PRELOAD, and libulmt-mpi.so too if the program links "
                   "the MPI that it was built for. Sets OMP_MAX_TASK_PRIORITY=" DEFAULT_MAX_PRIORITY " if it is unset.",
        .lists_options = true,
    },
    {
        .name = "compare",
        .perform = command_compare,
        .arguments = "[FLAGS] [OPTIONS] -- PROGRAM [ARGUMENTS]",
        .summary = "time a program on libgomp and on libulmt, and compare its output",
        .details =
            "Runs the program once to see that libulmt is active, then on each runtime in turn. The exit status is "
            "1 if any run differs in standard output or exit status, or if all crash or time out. OPTIONS are those of "
            "`ulmt run --help`.",
        .flags = "--runs=N\tTimed runs on each runtime; 3 by default.\n"
                 "--timeout=SECONDS\tEnd a run that takes longer, with the processes that it started.\n"
                 "--ignore=REGEX\tDo not compare lines that match, such as timings. The syntax is that of `grep -E`. "
                 "May be repeated.\n"
                 "--libomp[=FILE]\tAlso time LLVM's libomp: the installed one, or this one.",
    },
    {
        .name = "check",
        .perform = command_check,
        .arguments = "[OPTIONS] PROGRAM",
        .summary = "whether libulmt can take over a program, and preempt its tasks",
        .details = "Reads a program or a shared library, and the libraries that it needs, without running them. The "
                   "exit status is 1 unless libulmt can take over. OPTIONS are those of `ulmt run --help`.\n"
                   "It cannot see what a program will dlopen, or what a script will start: name that file instead.",
    },
    {
        .name = "report",
        .perform = command_report,
        .arguments = "[FLAGS] FILE...",
        .summary = "show statistics as tables, or draw traces as SVG or HTML",
        .details = "Reads the files of `ulmt run --stats=FILE` or `--trace=FILE`, plain or compressed by gzip; - is "
                   "standard input. Several files, such as one from each MPI rank, give one report.",
        .flags = "--output=FILE, -o FILE\tWrite there instead of to standard output. Replaces only an empty file or an "
                 "earlier report. Name a picture .svg or .html, and tables .txt.\n"
                 "--html\tPut the picture in a web page.\n"
                 "--from=US, --to=US\tDraw only this part of a trace, in microseconds.",
    },
    {
        .name = "status",
        .perform = command_status,
        .arguments = "PID",
        .summary = "what each thread and task of a running or hung program waits for",
        .details =
            "Reads the memory of a process that runs on libulmt, without stopping it. Only its owner and root "
            "may. Where the kernel restricts ptrace (Yama), use sudo, or start the program with ULMT_INSPECTABLE=1.",
    },
    {
        .name = "options",
        .perform = command_options,
        .arguments = "",
        .summary = "print the table of settings, in Markdown",
    },
    {
        .name = "help",
        .perform = command_help,
        .arguments = "[COMMAND]",
        .summary = "describe all commands, or one; as does `ulmt COMMAND --help`",
    },
    {0},
};

const struct subcommand *find_subcommand(const char *name)
{
    for (const struct subcommand *subcommand = subcommands; subcommand->name; subcommand++)
        if (strcmp(name, subcommand->name) == 0)
            return subcommand;
    fail("%s is not a command; see `ulmt --help`", name);
}

bool is_help_flag(const char *word)
{
    return word && (strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0);
}
