#include "cli/document.h"

#include "cli/command.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

enum { PIECE = 1 << 16 };

struct reader {
    const char *path;
    char *text; // ends with a null byte
    size_t size, position;
};

static char peek(struct reader *reader)
{
    reader->position += strspn(reader->text + reader->position, " \t\r\n");
    return reader->text[reader->position];
}

static bool accept(struct reader *reader, char wanted)
{
    bool found = peek(reader) == wanted;
    reader->position += found;
    return found;
}

static bool accept_text(struct reader *reader, const char *wanted)
{
    bool found = strncmp(reader->text + reader->position, wanted, strlen(wanted)) == 0;
    reader->position += found ? strlen(wanted) : 0;
    return found;
}

static void check_opening(struct reader *reader, bool is_plain_file)
{
    if (!reader->size)
        fail("%s is empty", reader->path);
    accept_text(reader, "\xef\xbb\xbf"); // an editor's byte order mark
    if (accept_text(reader, "digraph"))
        fail("%s is a task graph, which Graphviz draws: %sdot -Tsvg %s > graph.svg", reader->path,
             is_plain_file ? "" : "save it uncompressed, and run ", is_plain_file ? reader->path : "FILE");
    if (peek(reader) != '{')
        fail("%s is neither statistics nor a trace from libulmt", reader->path);
}

static void check_stream(const struct reader *reader, gzFile file)
{
    int error, system_error = errno;
    gzerror(file, &error);
    if (error == Z_MEM_ERROR)
        run_out_of_memory();
    if (error == Z_ERRNO)
        fail("cannot read %s: %s", reader->path, strerror(system_error));
    if (error)
        fail("%s is %s", reader->path,
             error == Z_BUF_ERROR ? "cut short: its gzip data ends early" : "damaged gzip data");
}

// Stops early at what cannot be ours, which may be endless.
static void load(struct reader *reader, int descriptor)
{
    if (descriptor < 0)
        fail("cannot read %s: %s", reader->path, strerror(errno));
    gzFile file = checked(gzdopen(descriptor, "r"));
    size_t room = 0;
    for (int length = PIECE; length == PIECE;) {
        if (reader->size == room) {
            room = room ? 2 * room : PIECE;
            reader->text = checked(realloc(reader->text, room + 1));
        }
        length = gzread(file, reader->text + reader->size, PIECE);
        check_stream(reader, file);
        reader->size += (size_t)length;
        reader->text[reader->size] = '\0';
        if (reader->size == (size_t)length)
            check_opening(reader, descriptor != STDIN_FILENO && gzdirect(file));
    }
    gzclose(file);
}

_Noreturn static void reject(const struct reader *reader, const char *fault)
{
    if (reader->position >= reader->size)
        fail("%s is cut short: its JSON ends early, after %zu bytes", reader->path, reader->size);
    fail("%s is not valid JSON, near byte %zu: %s", reader->path, reader->position, fault);
}

static void expect(struct reader *reader, char wanted)
{
    if (!accept(reader, wanted))
        reject(reader, format_text("'%c' expected", wanted));
}

static json_t *read_value(struct reader *reader)
{
    json_error_t error;
    json_t *value = json_loadb(reader->text + reader->position, reader->size - reader->position,
                               JSON_DECODE_ANY | JSON_DISABLE_EOF_CHECK, &error);
    reader->position += (size_t)error.position;
    if (!value)
        reject(reader, error.text);
    return value;
}

static void read_items(struct reader *reader, struct document_handlers handlers)
{
    expect(reader, '[');
    if (accept(reader, ']'))
        return;
    do {
        json_t *item = read_value(reader);
        handlers.take_item(item, handlers.argument);
        json_decref(item);
    } while (accept(reader, ','));
    expect(reader, ']');
}

static json_t *read_document(struct reader *reader, struct document_handlers handlers)
{
    json_t *document = json_object();
    expect(reader, '{');
    for (bool more = peek(reader) != '}'; more; more = accept(reader, ',')) {
        const char *key = json_string_value(read_value(reader));
        if (!key)
            reject(reader, "a key expected");
        expect(reader, ':');
        if (strcmp(key, handlers.array_key) == 0)
            read_items(reader, handlers);
        else
            json_object_set_new(document, key, read_value(reader));
    }
    expect(reader, '}');
    return document;
}

// jansson would report a lack of memory as bad syntax, or not at all.
static void *allocate(size_t size)
{
    return checked(malloc(size));
}

void documents_read(const char *path, struct document_handlers handlers)
{
    bool is_standard_input = strcmp(path, "-") == 0;
    struct reader reader = {.path = is_standard_input ? "standard input" : path};
    json_set_alloc_funcs(allocate, free);
    file_in_hand = reader.path;
    load(&reader, is_standard_input ? STDIN_FILENO : open(path, O_RDONLY | O_CLOEXEC));
    for (size_t number = 1; peek(&reader) == '{'; number++)
        handlers.take_document(read_document(&reader, handlers),
                               number > 1 ? format_text("%s (%zu)", reader.path, number) : reader.path,
                               handlers.argument);
    if (reader.position < reader.size)
        reject(&reader, "text after the end");
    free(reader.text);
    file_in_hand = NULL;
}

double number_at(const json_t *object, const char *key)
{
    return json_number_value(json_object_get(object, key));
}

double figure_at(const json_t *object, const char *key)
{
    return json_is_number(json_object_get(object, key)) ? number_at(object, key) : NAN;
}

const char *text_at(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}
