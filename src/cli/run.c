// ulmt run. The command becomes the program, so signals, the terminal and the exit status need no passing on.
#include "cli/command.h"
#include "cli/launch.h"
#include "cli/listing.h"
#include "cli/subcommands.h"

#include <elf.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

// Without libelf, which `ulmt run` must not need.
static bool is_static(const char *path)
{
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return false;
    Elf64_Ehdr header = {0};
    Elf64_Phdr segment;
    bool seems_static = read(file, &header, sizeof header) == sizeof header &&
                        memcmp(header.e_ident, ELFMAG, SELFMAG) == 0 && header.e_machine == EM_X86_64;
    for (size_t i = 0; seems_static && i < header.e_phnum; i++)
        seems_static =
            pread(file, &segment, sizeof segment, (off_t)(header.e_phoff + i * sizeof segment)) == sizeof segment &&
            segment.p_type != PT_INTERP;
    close(file);
    return seems_static;
}

// options_load would repeat the library's complaints about other variables.
static bool is_quiet(void)
{
    for (const struct option_entry *entry = option_table; entry < option_table + option_count; entry++)
        if (strcmp(entry->variable, "ULMT_QUIET") == 0 && getenv(entry->variable))
            option_parse(entry, getenv(entry->variable), &options);
    return options.quiet;
}

// In these programs libulmt never starts, so it cannot say why. They still run: they may start others.
static void warn_if_out_of_reach(const char *program)
{
    const char *path = find_program(program);
    if (!path || is_quiet())
        return;
    if (is_static(path))
        complain("%s is linked statically, so libulmt can take over only the programs that it starts", program);
    else if ((options.stats || options.trace || options.graph) && program_needs(path, "libomp.so"))
        complain("%s links LLVM's libomp, and libulmt records nothing of what runs on that; see `ulmt check`", program);
}

int command_run(char **words)
{
    while (take_option_flag(&words))
        continue;
    end_flags(&words);
    if (!*words)
        fail("expected a program: ulmt run [OPTIONS] -- PROGRAM [ARGUMENTS]");
    check_outputs();
    warn_if_out_of_reach(*words);
    set_loading(loading_for(true, *words));
    allow_priorities();
    become(words);
}
