#include "cli/launch.h"

#include "cli/command.h"
#include "cli/listing.h"
#include "trace/files.h"

#include <ctype.h>
#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static const char mpi_library[] = "libulmt-mpi.so";

const char *note_on_taken_word = "";

char *flag_of_option(const struct option_entry *entry)
{
    char *flag = format_text("--%s", entry->variable + strlen("ULMT_"));
    for (char *next = flag; *next; next++)
        *next = *next == '_' ? '-' : (char)tolower(*next);
    return flag;
}

static bool is_program(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode) && access(path, X_OK) == 0;
}

char *find_program(const char *name)
{
    if (strchr(name, '/'))
        return is_program(name) ? format_text("%s", name) : NULL;
    const char *search = getenv("PATH");
    char *directories = format_text("%s", search ? search : "/bin:/usr/bin"), *rest = directories, *path = NULL;
    for (const char *directory; !path && (directory = strsep(&rest, ":"));) {
        path = format_text("%s/%s", *directory ? directory : ".", name);
        if (!is_program(path)) {
            free(path);
            path = NULL;
        }
    }
    free(directories);
    return path;
}

// The format of the file that the setting names, or NULL.
static const struct file_format *format_of(const struct option_entry *entry)
{
    for (int kind = 0; kind < FILE_KINDS; kind++)
        if (strcmp(entry->variable, file_formats[kind].variable) == 0)
            return &file_formats[kind];
    return NULL;
}

// Whether the word after an output's flag is the program to run, rather than the output's file.
static bool begins_program(const char *flag, const struct file_format *format, char **following)
{
    const char *word = following[0], *program = find_program(word);
    if (!program && following[1][0] != '-')
        note_on_taken_word = format_text("; %s is no program, so it was taken as the file for %s", word, flag);
    if (!program || file_may_be_replaced(program, format->opening))
        return false;
    // A later "--" may be the end of our flags, or an argument of the program's.
    while (*++following)
        if (strcmp(*following, "--") == 0)
            fail("%s is a program, so `%s %s` is unclear: write %s=FILE, or put -- before the program", word, flag,
                 word, flag);
    return true;
}

// A switch or an output's flag may stand alone, for yes.
static bool stands_alone(const struct option_entry *entry, const char *flag, char **following)
{
    const struct file_format *format = format_of(entry);
    if (!format && entry->kind != OPTION_SWITCH)
        return false;
    if (!following[0] || following[0][0] == '-' || !following[1])
        return true;
    if (option_is_answer(following[0])) // even true and yes, which are programs too
        return false;
    return !format || begins_program(flag, format, following);
}

static const char *take_value(char ***words, const struct option_entry *entry, const char *flag)
{
    if (strcmp(**words, flag) != 0 || !stands_alone(entry, flag, *words + 1))
        return take_flag(words, flag);
    ++*words;
    return OPTION_YES;
}

bool take_option_flag(char ***words)
{
    for (const struct option_entry *entry = option_table; **words && entry < option_table + option_count; entry++) {
        const char *flag = flag_of_option(entry), *value = take_value(words, entry, flag);
        if (!value)
            continue;
        char accepted[OPTION_TEXT_SIZE];
        option_describe_accepted(entry, accepted);
        if (!option_parse(entry, value, &options))
            fail("%s=%s is not valid: expected %s", flag, value, accepted);
        setenv(entry->variable, value, true);
        return true;
    }
    return false;
}

void check_outputs(void)
{
    static const char *const flags[FILE_KINDS] = {"--stats", "--trace", "--graph"};
    const char *patterns[FILE_KINDS] = {options.stats, options.trace, options.graph};
    const char *paths[FILE_KINDS] = {0};
    for (int kind = 0; kind < FILE_KINDS; kind++) {
        const char *pattern = patterns[kind];
        char path[PATH_MAX];
        if (!pattern || option_is_yes(pattern) || file_expand("", pattern, path) != 0)
            continue;
        paths[kind] = format_text("%s", path);
        for (int other = 0; other < kind; other++)
            if (paths[other] && files_collide(paths[other], path))
                fail("%s=%s and %s=%s name the same file", flags[other], patterns[other], flags[kind], pattern);
        if (!file_may_be_replaced(path, file_formats[kind].opening))
            fail("%s=%s is not an earlier %s, and will not be overwritten", flags[kind], pattern,
                 file_formats[kind].noun);
    }
}

// Beside the command in a build tree, where it was installed relative to the command, or in the Python package: `pip
// install --target` leaves out lib.
static char *library_directory(void)
{
    char *home = realpath("/proc/self/exe", NULL);
    if (!home)
        fail("cannot tell where this command is: /proc/self/exe: %s", strerror(errno));
    *strrchr(home, '/') = '\0';
    char *places[] = {home, format_text("%s/" ULMT_LIBDIR_FROM_BINDIR, home), format_text("%s/../ulmt", home)};
    for (size_t i = 0; i < COUNT_OF(places); i++)
        if (access(format_text("%s/" ULMT_LIBRARY_NAME, places[i]), R_OK) == 0)
            return checked(realpath(places[i], NULL));
    fail("cannot find " ULMT_LIBRARY_NAME " in %s or %s", places[0], places[1]);
}

static char *joined(const char *first, const char *second)
{
    return format_text("%s%s%s", first, *first && *second ? ":" : "", second);
}

static const char *value_of(const char *variable)
{
    const char *value = getenv(variable);
    return value ? value : "";
}

static bool links_our_mpi(const char *program)
{
#ifdef ULMT_MPI_SONAME
    const char *path = find_program(program);
    return path && program_needs(path, ULMT_MPI_SONAME " ");
#else
    (void)program;
    return false;
#endif
}

void search_first(struct loading *loading, const char *directory)
{
    loading->search_path = joined(directory, loading->search_path);
}

// LD_PRELOAD cannot hold a path with a space, but the search path can.
static const char *libraries_for_preload(struct loading *loading, bool has_mpi, const char *program)
{
    char *directory = library_directory();
    if (strchr(directory, ':'))
        fail("the loader cannot preload from %s: the name has a colon", directory);
    const char *prefix = strchr(directory, ' ') ? "" : format_text("%s/", directory);
    if (!*prefix)
        search_first(loading, directory);
    // links_our_mpi starts the loader, so it comes last.
    bool with_mpi =
        !has_mpi && access(format_text("%s/%s", directory, mpi_library), R_OK) == 0 && links_our_mpi(program);
    return joined(format_text("%s" ULMT_LIBRARY_NAME, prefix),
                  with_mpi ? format_text("%s%s", prefix, mpi_library) : "");
}

struct loading loading_for(bool with_libulmt, const char *program)
{
    struct loading loading = {.search_path = format_text("%s", value_of("LD_LIBRARY_PATH"))};
    // libulmt must come before any OpenMP runtime, and AddressSanitizer insists on being first.
    const char *before = "", *after = "";
    bool has_mpi = false; // the user's choice, perhaps for another MPI
    char *rest = format_text("%s", value_of("LD_PRELOAD"));
    for (const char *library; (library = strsep(&rest, ": "));) {
        bool is_mpi = strcmp(basename(library), mpi_library) == 0;
        has_mpi |= is_mpi;
        if (strstr(basename(library), "asan"))
            before = joined(before, library);
        else if (is_mpi ? with_libulmt : strncmp(basename(library), "libulmt.so", strlen("libulmt.so")) != 0)
            after = joined(after, library);
    }
    const char *ours = with_libulmt ? libraries_for_preload(&loading, has_mpi, program) : "";
    loading.preload = joined(joined(before, ours), after);
    return loading;
}

void set_loading(struct loading loading)
{
    if (*loading.search_path)
        setenv("LD_LIBRARY_PATH", loading.search_path, true);
    if (*loading.preload)
        setenv("LD_PRELOAD", loading.preload, true);
    else
        unsetenv("LD_PRELOAD");
}

void allow_priorities(void)
{
    setenv("OMP_MAX_TASK_PRIORITY", DEFAULT_MAX_PRIORITY, false);
}

void become(char **program)
{
    execvp(program[0], program);
    int error = errno;
    complain("cannot run %s: %s%s", program[0], strerror(error), note_on_taken_word);
    _exit(error == ENOENT ? 127 : 126);
}
