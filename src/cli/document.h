// Reading a JSON file whose bulk is one array. That array's items are parsed one at a time and dropped, since as a
// tree they would take fifteen times the file's size.
#pragma once

#include <jansson.h>

typedef void item_handler(json_t *item, void *argument);

// Returns the top-level object without the member `array_key`. Fails, saying why, unless the file is a JSON object.
json_t *document_read(const char *path, const char *array_key, item_handler *handle, void *argument);

// A missing member, or one of another type, reads as 0 or "".
double number_at(const json_t *object, const char *key);
const char *text_at(const json_t *object, const char *key);
