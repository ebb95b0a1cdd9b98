#include "cli/difference.h"

#include "cli/command.h"

#include <regex.h>
#include <string.h>

enum { SHOWN_EACH_WAY = 60 };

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

// The bytes around one, as a string in C, so that lines which differ never look alike.
static const char *shown(const struct cursor *cursor, ssize_t middle)
{
    static const char special[] = "\n\r\t\"\\", letters[] = "nrt\"\\";
    if (cursor->length < 0)
        return "(end of output)";
    ssize_t at = middle > SHOWN_EACH_WAY ? middle - SHOWN_EACH_WAY : 0;
    const char *text = at ? "...\"" : "\"";
    for (; at < cursor->length && at < middle + SHOWN_EACH_WAY; at++) {
        unsigned char byte = (unsigned char)cursor->line[at];
        const char *found = byte ? strchr(special, byte) : NULL;
        text = found ? format_text("%s\\%c", text, letters[found - special])
                     : format_text(byte >= ' ' && byte <= '~' ? "%s%c" : "%s\\%03o", text, byte);
    }
    return format_text("%s\"%s", text, at < cursor->length ? "..." : "");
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
        ssize_t same = 0;
        while (same < left.length && same < right.length && left.line[same] == right.line[same])
            same++;
        if (same < left.length || same < right.length)
            difference = format_text("line %zu, column %zd\n  < %s\n  > %s", left.number, same + 1, shown(&left, same),
                                     shown(&right, same));
    }
    free(left.line);
    free(right.line);
    return difference;
}

size_t count_compared_lines(const struct trial *trial)
{
    struct cursor cursor = start_of(trial);
    while (advance(&cursor))
        continue;
    size_t lines = cursor.number - 1;
    if (pattern_count)
        printf("--ignore left out %zu of %zu line%s.\n", cursor.ignored, lines, plural(lines));
    return lines - cursor.ignored;
}
