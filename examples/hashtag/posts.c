#include "hashtag/posts.h"

#include <math.h>
#include <stdio.h>

#include "support/measure.h"
#include "support/program.h"

enum { GENERATED_TAGS = 2000, TAGS_PER_POST = 3, WORDS_PER_TAG = 5 };

static void add_line(struct posts *posts, const char *start, size_t length)
{
    if (length > 0 && start[length - 1] == '\r')
        length--;
    if (length > 0)
        posts->lines[posts->count++] = (struct span){start, length};
}

/* Takes over `text`, which ends with its only null byte. */
static struct posts split_into_posts(char *text)
{
    static const char byte_order_mark[] = "\xef\xbb\xbf";
    size_t most_lines = 1;
    for (char *letter = text; *letter; letter++) {
        most_lines += *letter == '\n';
        if (*letter >= 'A' && *letter <= 'Z')
            *letter += 'a' - 'A';
    }
    struct posts posts = {text, allocate(most_lines, sizeof *posts.lines), 0};
    const char *line = text;
    if (strncmp(line, byte_order_mark, strlen(byte_order_mark)) == 0)
        line += strlen(byte_order_mark);
    while (*line) {
        size_t length = strcspn(line, "\n");
        add_line(&posts, line, length);
        line += length + (line[length] == '\n');
    }
    return posts;
}

struct posts posts_read(const char *path)
{
    FILE *file = fopen(path, "r");
    if (!file)
        err(EXIT_FAILURE, "cannot open %s", path);
    char *text = NULL;
    size_t capacity = 0;
    ssize_t length = getdelim(&text, &capacity, '\0', file); /* all of a text, from a pipe too */
    if (ferror(file) || (length < 0 && !feof(file)))
        err(EXIT_FAILURE, "cannot read %s", path);
    if (length <= 0)
        errx(EXIT_FAILURE, "%s is empty", path);
    if (text[length - 1] == '\0')
        errx(EXIT_FAILURE, "%s has null bytes; it must be text in UTF-8, not UTF-16 or binary data", path);
    fclose(file);
    return split_into_posts(text);
}

static void write_post(FILE *out, uint64_t *state)
{
    static const char *const words[] = {"today",  "the",     "crowd",   "watched", "another", "late",
                                        "train",  "leave",   "without", "coffee",  "rain",    "music",
                                        "nobody", "expects", "summer",  "here"};
    for (int tag = 0; tag < TAGS_PER_POST; tag++) {
        for (int word = 0; word < WORDS_PER_TAG; word++)
            fprintf(out, "%s ", words[random_next(state) % (sizeof words / sizeof *words)]);
        fprintf(out, "#tag%d ", (int)pow(GENERATED_TAGS + 1, random_fraction(state)));
    }
    fputc('\n', out);
}

struct posts posts_generate(int count)
{
    char *text = NULL;
    size_t length = 0;
    uint64_t state = 1;
    FILE *out = open_memstream(&text, &length);
    for (int i = 0; out && i < count; i++)
        write_post(out, &state);
    if (!out || ferror(out) || fclose(out) != 0)
        errx(EXIT_FAILURE, "no memory for %d posts", count);
    return split_into_posts(text);
}

void posts_free(struct posts *posts)
{
    free(posts->lines);
    free(posts->text);
}
