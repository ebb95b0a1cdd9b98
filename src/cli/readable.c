#include "cli/readable.h"

#include "cli/command.h"

#include <ctype.h>
#include <dlfcn.h>
#include <string.h>

bool starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

static bool skip(const char **text, const char *prefix)
{
    bool is_there = starts_with(*text, prefix);
    *text += is_there ? strlen(prefix) : 0;
    return is_there;
}

// The command is C, but a machine that runs a C++ program has libstdc++.
static char *demangled(const char *name)
{
    static char *(*demangle)(const char *, char *, size_t *, int *);
    void *library = demangle ? NULL : dlopen("libstdc++.so.6", RTLD_LAZY);
    if (library)
        demangle = (__typeof__(demangle))dlsym(library, "__cxa_demangle");
    return demangle ? demangle(name, NULL, NULL, &(int){0}) : NULL;
}

// Of an operator's name, whose brackets are not paired and whose space ends no return type; else 0.
static size_t operator_length(const char *name, const char *at)
{
    const char *end = at;
    if ((at > name && (isalnum((unsigned char)at[-1]) || at[-1] == '_')) || !skip(&end, "operator"))
        return 0;
    if (!skip(&end, "()") && !skip(&end, "[]"))
        end += strspn(end, "<=>-");
    skip(&end, " ");
    return (size_t)(end - at);
}

// Past the bracket that closes this one. Comparisons read (a)<(b) and ((a)>(b)).
static const char *after_brackets(const char *name, const char *at)
{
    int round = 0, angle = 0;
    do {
        size_t length = operator_length(name, at);
        if (starts_with(at, ")<") && at[1 + strspn(at + 1, "<=")] == '(')
            length = 1 + strspn(at + 1, "<=");
        round += (*at == '(' || *at == '[') - (*at == ')' || *at == ']');
        angle += round ? 0 : (*at == '<') - (*at == '>');
        at += length ? length : 1;
    } while (*at && (round > 0 || angle > 0));
    return at;
}

// Of demangled C++, leaves the scopes, the name, and suffixes such as ._omp_fn.0.
static char *shortened(const char *name)
{
    char *text = checked(calloc(strlen(name) + 1, 1)), *end = text, *start = text, *last_word = text;
    for (const char *at = name; *at;) {
        size_t length = operator_length(name, at);
        if (skip(&at, "(anonymous namespace)::") || skip(&at, " [clone ") || skip(&at, "]"))
            continue;
        if (!strchr("<([", *at)) {
            last_word = *at == ' ' ? end + 1 : last_word;
            end = mempcpy(end, at, length ? length : 1);
            at += length ? length : 1;
            continue;
        }
        if (*at == '(' && at > name && at[-1] == '>') // only a template's name has its return type before it
            start = last_word;
        at = after_brackets(name, at);
        while (skip(&at, " const") || skip(&at, " volatile") || skip(&at, " &&") || skip(&at, " &"))
            continue;
    }
    return start;
}

char *readable_name(const char *name)
{
    int length = (int)strcspn(name, ".+"); // before a suffix such as ._omp_fn.0, or an offset
    const char *stem = starts_with(name, "_Z") ? demangled(format_text("%.*s", length, name)) : NULL;
    const char *in_module = starts_with(name, "__") ? strstr(name + 2, "_MOD_") : NULL;
    if (stem)
        name = format_text("%s%s", shortened(stem), name + length);
    else if (strstr(name, "::") || strstr(name, " [clone ."))
        name = shortened(name);
    else if (in_module)
        name = format_text("%.*s::%s", (int)(in_module - name - 2), name + 2, in_module + strlen("_MOD_"));
    else if (skip(&name, ".gomp_critical_user_"))
        name = format_text("critical(%s)", name);
    return clean_copy(name);
}

int compare_thread_names(const char *left, const char *right)
{
    int numbered_first = starts_with(right, "thread ") - starts_with(left, "thread ");
    return numbered_first ? numbered_first : strverscmp(left, right);
}
