#include "cli/command.h"

#include "cli/subcommands.h"
#include "trace/text.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

const char *file_in_hand;

void complain(const char *format, ...)
{
    char line[2048];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    (void)fflush(stdout);
    (void)fprintf(stderr, "ulmt: %s\n", text_clean(line));
}

void finish(int status)
{
    if (fflush(stdout) != 0 || ferror(stdout))
        fail("cannot write the output: %s", strerror(errno));
    exit(status);
}

void run_out_of_memory(void)
{
    fail("out of memory%s%s", file_in_hand ? " while reading " : "", file_in_hand ? file_in_hand : "");
}

void *checked(void *allocated)
{
    if (!allocated)
        run_out_of_memory();
    return allocated;
}

char *format_text(const char *format, ...)
{
    char *text;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    return checked(length < 0 ? NULL : text);
}

char *clean_copy(const char *text)
{
    return text_clean(checked(strdup(text ? text : "")));
}

ssize_t read_line(char **line, size_t *size, FILE *file)
{
    errno = 0;
    ssize_t length = getline(line, size, file);
    if (length < 0 && errno == ENOMEM)
        run_out_of_memory();
    return length;
}

// The capacity is not stored: it is the count, rounded up to a power of two.
void *grown(void *array, size_t count, size_t item_size)
{
    if ((count & (count - 1)) == 0)
        array = checked(reallocarray(array, count ? 2 * count : 1, item_size));
    memset((char *)array + count * item_size, 0, item_size);
    return array;
}

FILE *scratch_file(void)
{
    FILE *file = tmpfile();
    if (!file)
        fail("cannot make a temporary file: %s", strerror(errno));
    fcntl(fileno(file), F_SETFD, FD_CLOEXEC);
    return file;
}

const char *take_flag(char ***words, const char *name)
{
    const char *word = **words;
    size_t length = strlen(name);
    if (!word || strncmp(word, name, length) != 0 || (word[length] && word[length] != '='))
        return NULL;
    ++*words;
    if (word[length])
        return word + length + 1;
    if (!**words || strcmp(**words, "--") == 0)
        fail("%s needs a value", name);
    return *(*words)++;
}

bool take_switch(char ***words, const char *name)
{
    bool found = **words && strcmp(**words, name) == 0;
    *words += found;
    return found;
}

double number_for_flag(const char *name, const char *value, double least, double most)
{
    char *end;
    double number = strtod(value, &end);
    if (end == value || *end || !(number >= least && number <= most))
        fail("%s=%s is not valid: expected a number from %g to %g", name, value, least, most);
    return number;
}

void answer_help_flag(const char *word)
{
    if (!is_help_flag(word))
        return;
    print_help_of(current_subcommand);
    finish(STATUS_YES);
}

void end_flags(char ***words)
{
    answer_help_flag(**words);
    if (!take_switch(words, "--") && **words && (**words)[0] == '-' && (**words)[1])
        fail("%s is not a flag of this command; see `ulmt %s --help`", **words, current_subcommand->name);
}

const char *plural(size_t count)
{
    return count == 1 ? "" : "s";
}

struct duration_text duration(double nanoseconds)
{
    static const char *const units[] = {"ns", "us", "ms", "s"};
    if (isnan(nanoseconds))
        return (struct duration_text){"-"};
    size_t unit = 0;
    double value = nanoseconds;
    for (; fabs(value) >= 999.5 && unit + 1 < COUNT_OF(units); unit++)
        value /= 1000;
    int decimals = unit ? (value < 99.95) + (value < 9.995) : 0;
    struct duration_text result;
    (void)snprintf(result.text, sizeof result.text, "%.*f %s", decimals, value, units[unit]);
    return result;
}
