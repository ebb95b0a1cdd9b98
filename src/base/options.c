#include "base/options.h"

#include "base/message.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#define CHOICE(field, variable, type, standard, ...) .field = (standard),
#define NUMBER(field, variable, standard, ...) .field = (standard),
#define SWITCH NUMBER
#define SIGNAL NUMBER
#define TEXT(field, ...) .field = NULL,
struct options options = {
#include "base/options.def"
};
#undef CHOICE
#undef NUMBER
#undef SWITCH
#undef SIGNAL
#undef TEXT

#define ENTRY(kind, field, variable, words, help, ...)                                                                 \
    {variable, words, help, offsetof(struct options, field), kind, __VA_ARGS__},
#define CHOICE(field, variable, type, standard, words, help)                                                           \
    ENTRY(OPTION_CHOICE, field, variable, words, help, standard, 0, 0)
#define NUMBER(field, variable, standard, least, most, help)                                                           \
    ENTRY(OPTION_NUMBER, field, variable, "N", help, standard, least, most)
#define SWITCH(field, variable, standard, help) ENTRY(OPTION_SWITCH, field, variable, "0|1", help, standard, 0, 0)
#define SIGNAL(field, variable, standard, help) ENTRY(OPTION_SIGNAL, field, variable, "SIGNAL", help, standard, 0, 0)
#define TEXT(field, variable, meaning, help) ENTRY(OPTION_TEXT, field, variable, meaning, help, 0, 0, 0)
const struct option_entry option_table[] = {
#include "base/options.def"
};
const size_t option_count = COUNT_OF(option_table);

_Static_assert(sizeof(enum option_preempt) == sizeof(int), "choices are stored as integers");

// Signals that neither the kernel nor libc needs for faults, job control or threads.
static const struct {
    const char *name;
    int number;
} named_signals[] = {{"URG", SIGURG},   {"USR1", SIGUSR1},     {"USR2", SIGUSR2}, {"WINCH", SIGWINCH}, {"PWR", SIGPWR},
                     {"PROF", SIGPROF}, {"VTALRM", SIGVTALRM}, {"IO", SIGIO},     {"ALRM", SIGALRM}};

static bool parse_number(const char *text, int least, int most, int *result)
{
    char *end;
    long number = strtol(text, &end, 10);
    if (end == text || *end || number < least || number > most)
        return false;
    *result = (int)number;
    return true;
}

static bool parse_word(const char *text, const char *words, int *result)
{
    for (int index = 0; *words; index++) {
        size_t length = strcspn(words, "|");
        if (strlen(text) == length && strncasecmp(text, words, length) == 0) {
            *result = index;
            return true;
        }
        words += length + (words[length] == '|');
    }
    return false;
}

static bool parse_switch(const char *text, bool *result)
{
    int index;
    if (!parse_word(text, "0|1|false|true|off|on|no|yes", &index))
        return false;
    *result = index % 2;
    return true;
}

static bool parse_real_time_signal(const char *name, int *result)
{
    static const char low[] = "RTMIN", high[] = "RTMAX";
    bool from_top = strncasecmp(name, high, strlen(high)) == 0;
    if (!from_top && strncasecmp(name, low, strlen(low)) != 0)
        return false;
    const char *rest = name + strlen(low);
    int distance = 0;
    if (*rest && (*rest != (from_top ? '-' : '+') || !parse_number(rest + 1, 0, SIGRTMAX - SIGRTMIN, &distance)))
        return false;
    *result = from_top ? SIGRTMAX - distance : SIGRTMIN + distance;
    return true;
}

static bool parse_signal(const char *text, int *result)
{
    const char *name = strncasecmp(text, "SIG", 3) == 0 ? text + 3 : text;
    for (size_t i = 0; i < COUNT_OF(named_signals); i++) {
        int number = named_signals[i].number;
        if (strcasecmp(name, named_signals[i].name) == 0 || parse_number(text, number, number, &number)) {
            *result = number;
            return true;
        }
    }
    return parse_number(text, SIGRTMIN, SIGRTMAX, result) || parse_real_time_signal(name, result);
}

bool option_parse(const struct option_entry *entry, const char *value, struct options *into)
{
    void *field = (char *)into + entry->offset;
    switch (entry->kind) {
    case OPTION_CHOICE:
        return parse_word(value, entry->words, field);
    case OPTION_NUMBER:
        return parse_number(value, entry->least, entry->most, field);
    case OPTION_SWITCH:
        return parse_switch(value, field);
    case OPTION_SIGNAL:
        return parse_signal(value, field);
    case OPTION_TEXT:
        *(const char **)field = strcmp(value, "0") == 0 ? NULL : value;
        return true;
    }
    return false;
}

static void append(char text[OPTION_TEXT_SIZE], const char *more, size_t length)
{
    size_t used = strlen(text);
    (void)snprintf(text + used, OPTION_TEXT_SIZE - used, "%.*s", (int)length, more);
}

static void list_words(const char *words, char text[OPTION_TEXT_SIZE])
{
    for (const char *bar; (bar = strchr(words, '|')); words = bar + 1) {
        append(text, words, (size_t)(bar - words));
        append(text, strchr(bar + 1, '|') ? ", " : " or ", OPTION_TEXT_SIZE);
    }
    append(text, words, OPTION_TEXT_SIZE);
}

static void list_signals(char text[OPTION_TEXT_SIZE])
{
    for (size_t i = 0; i < COUNT_OF(named_signals); i++) {
        append(text, named_signals[i].name, OPTION_TEXT_SIZE);
        append(text, ", ", OPTION_TEXT_SIZE);
    }
    append(text, "RTMIN+n or RTMAX-n, by name or number", OPTION_TEXT_SIZE);
}

void option_describe_accepted(const struct option_entry *entry, char text[OPTION_TEXT_SIZE])
{
    text[0] = '\0';
    if (entry->kind == OPTION_NUMBER)
        (void)snprintf(text, OPTION_TEXT_SIZE, "a whole number from %d to %d", entry->least, entry->most);
    else if (entry->kind == OPTION_SIGNAL)
        list_signals(text);
    else
        list_words(entry->words, text);
}

void option_describe_default(const struct option_entry *entry, char text[OPTION_TEXT_SIZE])
{
    const char *word = entry->kind == OPTION_TEXT ? "unset" : entry->words;
    if (entry->kind == OPTION_NUMBER) {
        (void)snprintf(text, OPTION_TEXT_SIZE, "%d", entry->standard);
        return;
    }
    if (entry->kind == OPTION_SIGNAL) {
        for (size_t i = 0; i < COUNT_OF(named_signals); i++)
            if (named_signals[i].number == entry->standard)
                word = named_signals[i].name;
    } else {
        for (int i = 0; i < entry->standard; i++)
            word += strcspn(word, "|") + 1;
    }
    text[0] = '\0';
    append(text, word, strcspn(word, "|"));
}

static void load(const struct option_entry *entry)
{
    // A set-user-ID program must not write files that its caller names.
    const char *value = secure_getenv(entry->variable);
    static char *copies[COUNT_OF(option_table)]; // the program may change its environment
    if (value && *value && entry->kind == OPTION_TEXT)
        value = copies[entry - option_table] = strdup(value);
    if (!value || !*value || option_parse(entry, value, &options))
        return;
    char accepted[OPTION_TEXT_SIZE], standard[OPTION_TEXT_SIZE];
    option_describe_accepted(entry, accepted);
    option_describe_default(entry, standard);
    say("%s=%.200s is not valid: expected %s; using %s", entry->variable, value, accepted, standard);
}

static void warn_if_unknown(const char *setting)
{
    static const char prefix[] = "ULMT_";
    size_t length = strcspn(setting, "=");
    if (strncmp(setting, prefix, strlen(prefix)) != 0)
        return;
    for (size_t i = 0; i < option_count; i++)
        if (strlen(option_table[i].variable) == length && strncmp(setting, option_table[i].variable, length) == 0)
            return;
    say("%.*s is not a setting and is ignored; `ulmt --help` lists them", (int)length, setting);
}

void options_load(void)
{
    int saved_errno = errno;
    for (size_t i = 0; i < option_count; i++)
        load(&option_table[i]);
    for (char **setting = environ; setting && *setting; setting++)
        warn_if_unknown(*setting);
    errno = saved_errno;
}
