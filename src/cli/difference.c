#include "cli/difference.h"

#include "cli/command.h"

#include <regex.h>
#include <string.h>

enum { LONGEST_SHOWN = 200 };

struct cursor {
    FILE *file;
    char *line;
    ssize_t length; // negative at the end
    size_t size, number, ignored;
};

static regex_t **patterns;
static size_t pattern_count;

void ignore_lines(const char *pattern)
{
    if (!*pattern)
        fail("--ignore needs a pattern: an empty one would match every line");
    regex_t *compiled = checked(malloc(sizeof *compiled));
    int error = regcomp(compiled, pattern, REG_EXTENDED | REG_NOSUB | REG_NEWLINE);
    if (error) {
        char fault[128];
        regerror(error, compiled, fault, sizeof fault);
        fail("--ignore=%s is not a regular expression of `grep -E`: %s", pattern, fault);
    }
    *APPEND(patterns, pattern_count) = compiled;
}

static bool is_ignored(const char *line)
{
    char *text = checked(strndup(line, strcspn(line, "\n")));
    size_t length = strlen(text);
    if (length && text[length - 1] == '\r')
        text[length - 1] = '\0';
    bool matches = false;
    for (size_t i = 0; i < pattern_count && !matches; i++)
        matches = regexec(patterns[i], text, 0, NULL, 0) == 0;
    free(text);
    return matches;
}

static struct cursor start_of(const struct trial *trial)
{
    rewind(trial->output);
    return (struct cursor){.file = trial->output};
}

// To the next line that counts. Returns false at the end.
static bool advance(struct cursor *cursor)
{
    for (;; cursor->ignored++) {
        cursor->number++;
        cursor->length = read_line(&cursor->line, &cursor->size, cursor->file);
        if (cursor->length < 0 || !pattern_count || !is_ignored(cursor->line))
            return cursor->length >= 0;
    }
}

static const char *shown(const struct cursor *cursor)
{
    if (cursor->length < 0)
        return "(end of output)";
    return clean_copy(format_text("%.*s", (int)strcspn(cursor->line, "\n"), cursor->line));
}

const char *difference_between(const struct trial *expected, const struct trial *got)
{
    if (!end_alike(expected, got))
        return format_text("the ending\n  < %s\n  > %s", ending_of(expected), ending_of(got));
    struct cursor left = start_of(expected), right = start_of(got);
    const char *difference = NULL;
    for (bool more = true; more && !difference;) {
        more = advance(&left);
        advance(&right);
        if (left.length != right.length || (more && memcmp(left.line, right.line, (size_t)left.length) != 0))
            difference = format_text("line %zu\n  < %.*s\n  > %.*s", left.number, LONGEST_SHOWN, shown(&left),
                                     LONGEST_SHOWN, shown(&right));
    }
    free(left.line);
    free(right.line);
    return difference;
}

const char *describe_ignored(const struct trial *trial)
{
    if (!pattern_count)
        return NULL;
    struct cursor cursor = start_of(trial);
    while (advance(&cursor))
        continue;
    return format_text("--ignore left out %zu of %zu line%s.", cursor.ignored, cursor.number - 1,
                       plural(cursor.number - 1));
}
