// ulmt run. The command becomes the program, so signals, the terminal and the exit status need no passing on.
#include "cli/command.h"
#include "cli/launch.h"
#include "cli/subcommands.h"

int command_run(char **words)
{
    while (take_option_flag(&words))
        continue;
    end_flags(&words);
    if (!*words)
        fail("expected a program: ulmt run [OPTIONS] -- PROGRAM [ARGUMENTS]");
    check_outputs();
    set_loading(loading_for(true, *words));
    allow_priorities();
    become(words);
}
