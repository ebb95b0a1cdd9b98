// Reading a JSON file whose bulk is one array. That array's items are parsed one at a time and dropped, since as a
// tree they would take fifteen times the file's size.
#pragma once

#include <jansson.h>

struct document_handlers {
    const char *array_key;
    void (*take_item)(json_t *item, void *argument);
    // Owns the top-level object, which lacks the member `array_key`. The name is the file's, with a number after it for
    // any but the first object.
    void (*take_document)(json_t *document, const char *name, void *argument);
    void *argument;
};

// The file may be "-", compressed by gzip, or several joined by cat. Fails, saying why, unless it holds JSON objects.
void documents_read(const char *path, struct document_handlers handlers);

// A member that is missing, null or of another type reads as 0, NaN or "".
double number_at(const json_t *object, const char *key);
double figure_at(const json_t *object, const char *key);
const char *text_at(const json_t *object, const char *key);
