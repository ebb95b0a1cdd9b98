#include "cli/command.h"

#include "trace/text.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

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

void *checked(void *allocated)
{
    if (!allocated)
        fail("out of memory");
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

double number_for_flag(const char *name, const char *value, double least, double most)
{
    char *end;
    double number = strtod(value, &end);
    if (end == value || *end || !(number >= least && number <= most))
        fail("%s=%s is not valid: expected a number from %g to %g", name, value, least, most);
    return number;
}

void end_flags(char ***words)
{
    if (**words && strcmp(**words, "--") == 0)
        ++*words;
    else if (**words && ***words == '-')
        fail("%s is not a flag of this command; see `ulmt --help`", **words);
}

struct duration_text duration(double nanoseconds)
{
    static const char *const units[] = {"ns", "us", "ms", "s"};
    size_t unit = 0;
    double value = nanoseconds;
    for (; fabs(value) >= 999.5 && unit + 1 < COUNT_OF(units); unit++)
        value /= 1000;
    int decimals = unit ? (value < 99.95) + (value < 9.995) : 0;
    struct duration_text result;
    (void)snprintf(result.text, sizeof result.text, "%.*f %s", decimals, value, units[unit]);
    return result;
}
