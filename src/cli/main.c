#include "cli/command.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

static int command_version(char **words)
{
    (void)words;
    puts("ulmt " ULMT_VERSION);
    return STATUS_YES;
}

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
#ifdef ULMT_JANSSON_IS_MISSING
LEFT_OUT(compare, "jansson")
LEFT_OUT(report, "jansson")
#endif

static const struct {
    const char *name;
    int (*perform)(char **words);
} commands[] = {
    {"run", command_run},       {"compare", command_compare}, {"check", command_check},
    {"report", command_report}, {"options", command_options}, {"help", command_help},
    {"--help", command_help},   {"-h", command_help},         {"--version", command_version},
};

// LeakSanitizer asks this. See command.h.
int __lsan_is_turned_off(void)
{
    return 1;
}

int main(int count, char **words)
{
    if (count < 2)
        fail("expected run, compare, check or report; see `ulmt --help`");
    bool wants_help = count > 2 && (strcmp(words[2], "--help") == 0 || strcmp(words[2], "-h") == 0);
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        if (strcmp(words[1], commands[i].name) != 0)
            continue;
        int status = (wants_help ? command_help : commands[i].perform)(words + 2);
        if (fflush(stdout) != 0 || ferror(stdout))
            fail("cannot write the output: %s", strerror(errno));
        return status;
    }
    fail("%s is not a command; see `ulmt --help`", words[1]);
}
