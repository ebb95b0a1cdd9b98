#include "cli/document.h"

#include "cli/command.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

enum { FIRST_READ = 1 << 16 };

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

// Stops early at what cannot be ours, which may be endless.
static void load(struct reader *reader)
{
    FILE *file = fopen(reader->path, "r");
    if (!file)
        fail("cannot read %s: %s", reader->path, strerror(errno));
    for (size_t room = FIRST_READ; !reader->text || !feof(file); room *= 2) {
        reader->text = checked(realloc(reader->text, room + 1));
        reader->size += fread(reader->text + reader->size, 1, room - reader->size, file);
        reader->text[reader->size] = '\0';
        if (ferror(file))
            fail("cannot read %s: %s", reader->path, strerror(errno));
        if (!reader->size)
            fail("%s is empty", reader->path);
        if (peek(reader) != '{')
            fail("%s is neither statistics nor a trace from libulmt", reader->path);
    }
    (void)fclose(file);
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

static void read_items(struct reader *reader, item_handler *handle, void *argument)
{
    expect(reader, '[');
    if (accept(reader, ']'))
        return;
    do {
        json_t *item = read_value(reader);
        handle(item, argument);
        json_decref(item);
    } while (accept(reader, ','));
    expect(reader, ']');
}

json_t *document_read(const char *path, const char *array_key, item_handler *handle, void *argument)
{
    struct reader reader = {.path = path};
    json_t *document = checked(json_object());
    load(&reader);
    expect(&reader, '{');
    for (bool more = peek(&reader) != '}'; more; more = accept(&reader, ',')) {
        const char *key = json_string_value(read_value(&reader));
        if (!key)
            reject(&reader, "a key expected");
        expect(&reader, ':');
        if (strcmp(key, array_key) == 0)
            read_items(&reader, handle, argument);
        else
            json_object_set_new(document, key, read_value(&reader));
    }
    expect(&reader, '}');
    peek(&reader);
    if (reader.position < reader.size)
        reject(&reader, "text after the end");
    free(reader.text);
    return document;
}

double number_at(const json_t *object, const char *key)
{
    return json_number_value(json_object_get(object, key));
}

const char *text_at(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}
