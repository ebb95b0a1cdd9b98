#include "cli/command.h"
#include "cli/subcommands.h"

#include <string.h>

// LeakSanitizer asks this. See command.h.
int __lsan_is_turned_off(void)
{
    return 1;
}

int main(int count, char **words)
{
    if (count < 2)
        fail("expected a command, such as run; see `ulmt --help`");
    if (strcmp(words[1], "--version") == 0) {
        puts("ulmt " ULMT_VERSION);
        finish(STATUS_YES);
    }
    current_subcommand = find_subcommand(is_help_flag(words[1]) ? "help" : words[1]);
    answer_help_flag(words[2]);
    finish(current_subcommand->perform(words + 2));
}
