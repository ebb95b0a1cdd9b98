#include "base/options.h"

#include "base/message.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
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

#define ENTRY(KIND, FIELD, VARIABLE, WORDS, ...)                                                                       \
    {.kind = (KIND), .offset = offsetof(struct options, FIELD), .variable = (VARIABLE), .words = (WORDS), __VA_ARGS__},
#define CHOICE(field, variable, type, STANDARD, words, ...)                                                            \
    ENTRY(OPTION_CHOICE, field, variable, words, .standard = (STANDARD), .help = __VA_ARGS__)
#define NUMBER(field, variable, STANDARD, LEAST, MOST, ...)                                                            \
    ENTRY(OPTION_NUMBER, field, variable, "N", .standard = (STANDARD), .least = (LEAST), .most = (MOST),               \
          .help = __VA_ARGS__)
#define SWITCH(field, variable, STANDARD, ...)                                                                         \
    ENTRY(OPTION_SWITCH, field, variable, "0|1", .standard = (STANDARD), .help = __VA_ARGS__)
#define SIGNAL(field, variable, STANDARD, ...)                                                                         \
    ENTRY(OPTION_SIGNAL, field, variable, "SIGNAL", .standard = (STANDARD), .help = __VA_ARGS__)
#define TEXT(field, variable, meaning, ...) ENTRY(OPTION_TEXT, field, variable, meaning, .help = __VA_ARGS__)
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

const char *option_trim(const char *value, size_t *length)
{
    static const char spaces[] = " \t\n\v\f\r";
    value += strspn(value, spaces);
    for (*length = strlen(value); *length && strchr(spaces, value[*length - 1]);)
        --*length;
    return value;
}

static int lower_case(char letter)
{
    return letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter;
}

// Not strncasecmp, which follows the program's locale: in Turkish, I is not the capital of i.
static bool begins_with(const char *text, const char *word, size_t length)
{
    for (size_t i = 0; i < length; i++)
        if (lower_case(text[i]) != lower_case(word[i]))
            return false;
    return true;
}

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
        if (strlen(text) == length && begins_with(text, words, length)) {
            *result = index;
            return true;
        }
        words += length + (words[length] == '|');
    }
    return false;
}

// The value without the white space around it. One that is too long to be a word comes back as it is.
static const char *as_word(const char *value, char word[OPTION_TEXT_SIZE])
{
    size_t length;
    value = option_trim(value, &length);
    return snprintf(word, OPTION_TEXT_SIZE, "%.*s", (int)length, value) < OPTION_TEXT_SIZE ? word : value;
}

static bool parse_answer(const char *value, bool *is_yes)
{
    char word[OPTION_TEXT_SIZE];
    int index;
    if (!parse_word(as_word(value, word), "0|1|false|true|off|on|no|yes", &index))
        return false;
    *is_yes = index % 2;
    return true;
}

bool option_is_answer(const char *value)
{
    bool is_yes;
    return parse_answer(value, &is_yes);
}

bool option_is_yes(const char *text)
{
    return text && strcmp(text, OPTION_YES) == 0;
}

static bool parse_real_time_signal(const char *name, int *result)
{
    static const char low[] = "RTMIN", high[] = "RTMAX";
    bool from_top = begins_with(name, high, strlen(high));
    if (!from_top && !begins_with(name, low, strlen(low)))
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
    const char *name = begins_with(text, "SIG", 3) ? text + 3 : text;
    for (size_t i = 0; i < COUNT_OF(named_signals); i++) {
        int number = named_signals[i].number, index;
        if (parse_word(name, named_signals[i].name, &index) || parse_number(text, number, number, &number)) {
            *result = number;
            return true;
        }
    }
    return parse_number(text, SIGRTMIN, SIGRTMAX, result) || parse_real_time_signal(name, result);
}

static bool parse_text(const struct option_entry *entry, const char *value, const char **result)
{
    bool is_yes;
    if (parse_answer(value, &is_yes))
        value = is_yes ? entry->yes : "";
    if (!value)
        return false;
    size_t length;
    value = option_trim(value, &length);
    char *copy = length ? strndup(value, length) : NULL; // the program may change its environment
    if (length && !copy)
        return false;
    free((char *)*result);
    *result = copy;
    return true;
}

bool option_parse(const struct option_entry *entry, const char *value, void *into)
{
    void *field = (char *)into + entry->offset;
    char buffer[OPTION_TEXT_SIZE];
    const char *word = as_word(value, buffer);
    bool is_yes;
    if (!*word)
        option_describe_default(entry, buffer);
    else if (parse_answer(word, &is_yes) && (is_yes ? entry->yes : entry->no))
        word = is_yes ? entry->yes : entry->no;
    switch (entry->kind) {
    case OPTION_CHOICE:
        return parse_word(word, entry->words, field);
    case OPTION_NUMBER:
        return parse_number(word, entry->least, entry->most, field);
    case OPTION_SWITCH:
        return parse_answer(word, field);
    case OPTION_SIGNAL:
        return parse_signal(word, field);
    case OPTION_TEXT:
        return parse_text(entry, value, field);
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
        list_words(entry->accepted ? entry->accepted : entry->words, text);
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

static bool is_given[sizeof options]; // by the field's offset

bool option_is_given(const void *field)
{
    return is_given[(const char *)field - (const char *)&options];
}

bool option_load_into(const struct option_entry *entry, void *record)
{
    // A set-user-ID program must not write files that its caller names.
    const char *value = secure_getenv(entry->variable);
    size_t length = 0;
    if (value)
        option_trim(value, &length);
    if (!length)
        return false;
    if (option_parse(entry, value, record))
        return true;
    char accepted[OPTION_TEXT_SIZE], standard[OPTION_TEXT_SIZE];
    option_describe_accepted(entry, accepted);
    option_describe_default(entry, standard);
    say("%s=%.200s is not valid: expected %s; %s %s", entry->variable, value, accepted,
        entry->kind == OPTION_TEXT ? "leaving it" : "using", standard);
    return false;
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
        is_given[option_table[i].offset] = option_load_into(&option_table[i], &options);
    for (char **setting = environ; setting && *setting; setting++)
        warn_if_unknown(*setting);
    errno = saved_errno;
}
