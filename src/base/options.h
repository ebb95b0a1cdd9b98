// The ULMT_* settings. options.def declares them.
#pragma once

#include "base/compiler.h"

enum option_preempt { PREEMPT_AUTO, PREEMPT_SIGNAL, PREEMPT_KMOD, PREEMPT_IBS, PREEMPT_TIMER, PREEMPT_OFF };
enum option_tied { TIED_AUTO, TIED_RELAXED, TIED_STRICT };
enum option_nested { NESTED_MICRO, NESTED_THREADS };
enum option_nested_bind { NESTED_BIND_INHERIT, NESTED_BIND_UNSET };
enum option_collectives { COLLECTIVES_BLOCKING, COLLECTIVES_NONBLOCKING };

struct options {
#define CHOICE(field, variable, type, ...) type field;
#define NUMBER(field, ...) int field;
#define SWITCH(field, ...) bool field;
#define SIGNAL(field, ...) int field;
#define TEXT(field, ...) const char *field;
#include "base/options.def"
#undef CHOICE
#undef NUMBER
#undef SWITCH
#undef SIGNAL
#undef TEXT
};

// What a text holds for every word for yes.
#define OPTION_YES "1"
bool option_is_yes(const char *text);

// Holds the defaults until options_load.
extern HIDDEN struct options options;

// Reads the environment; called once, at the first OpenMP call. Each bad value and unknown variable gets a line.
void options_load(void);
// Whether a field of `options` has a value that the user chose.
bool option_is_given(const void *field);

// The table itself, for those who describe or check settings.

enum option_kind { OPTION_CHOICE, OPTION_NUMBER, OPTION_SWITCH, OPTION_SIGNAL, OPTION_TEXT };

struct option_entry {
    const char *variable;
    const char *words; // a choice's words, separated by '|'; what a text stands for
    const char *help;
    const char *yes, *no, *accepted; // see options.def
    size_t offset;                   // in struct options
    enum option_kind kind;
    int standard, least, most;
};

extern HIDDEN const struct option_entry option_table[];
extern HIDDEN const size_t option_count;

enum { OPTION_TEXT_SIZE = 128 };

// Whether the value is a word for yes or for no.
bool option_is_answer(const char *value);
// Returns false, and changes nothing, if the value is not accepted. An empty one means the default. A text is copied.
bool option_parse(const struct option_entry *entry, const char *value, void *into);
// The same from the environment. Returns whether a value was given and accepted; a bad one gets a line.
bool option_load_into(const struct option_entry *entry, void *record);
// Returns where the value begins without the white space around it, and sets its length.
const char *option_trim(const char *value, size_t *length);
void option_describe_accepted(const struct option_entry *entry, char text[OPTION_TEXT_SIZE]);
void option_describe_default(const struct option_entry *entry, char text[OPTION_TEXT_SIZE]);
