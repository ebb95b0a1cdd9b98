// Functions that keep a result or a sequence in libc from one call to the next. Only the seeding of a generator shows
// that a task counts on its sequence.
#include "interpose/libc/real.h"
#include "sched/core/binding.h"
#include "sched/core/worker.h"

#include <grp.h>
#include <netdb.h>
#include <pwd.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

// NOLINTBEGIN(bugprone-macro-parentheses)
#define WRAP_STATIC(type, name, parameters, arguments)                                                                 \
    WRAP(type, name, parameters, arguments, (note_static_result(#name, CALLER), REAL(name) arguments))
#define WRAP_SEEDING(name, type)                                                                                       \
    WRAPPER void name(type seed)                                                                                       \
    {                                                                                                                  \
        if (IS_WATCHED())                                                                                              \
            note_static_result(#name, CALLER);                                                                         \
        REAL(name)(seed);                                                                                              \
    }
// NOLINTEND(bugprone-macro-parentheses)

// clang-format off
WRAP_STATIC(struct tm *, gmtime, (const time_t *time), (time))
WRAP_STATIC(struct tm *, localtime, (const time_t *time), (time))
WRAP_STATIC(char *, asctime, (const struct tm *time), (time))
WRAP_STATIC(char *, ctime, (const time_t *time), (time))
WRAP_STATIC(struct passwd *, getpwnam, (const char *name), (name))
WRAP_STATIC(struct passwd *, getpwuid, (uid_t user), (user))
WRAP_STATIC(struct group *, getgrnam, (const char *name), (name))
WRAP_STATIC(struct group *, getgrgid, (gid_t group), (group))
WRAP_STATIC(struct hostent *, gethostbyname, (const char *name), (name))
WRAP_STATIC(struct servent *, getservbyname, (const char *name, const char *protocol), (name, protocol))
WRAP_STATIC(char *, ecvt, (double value, int digits, int *point, int *sign), (value, digits, point, sign))
WRAP_STATIC(char *, fcvt, (double value, int digits, int *point, int *sign), (value, digits, point, sign))
WRAP_STATIC(char *, ptsname, (int file), (file))
WRAP_STATIC(char *, ttyname, (int file), (file))
WRAP_SEEDING(srand, unsigned)
WRAP_SEEDING(srandom, unsigned)
WRAP_SEEDING(srand48, long)
// clang-format on

// For a number without a name of its own, these two keep the text in the thread. It goes with the context instead.

WRAPPER char *strerror(int error)
{
    const struct member *member = IS_WATCHED() ? this_member() : NULL;
    return member ? strerror_r(error, member->context->error_text, sizeof member->context->error_text)
                  : REAL(strerror)(error);
}

WRAPPER char *strsignal(int number)
{
    char *text = REAL(strsignal)(number);
    const struct member *member = IS_WATCHED() ? this_member() : NULL;
    if (!member || (number > 0 && number <= SIGSYS))
        return text;
    (void)snprintf(member->context->signal_text, sizeof member->context->signal_text, "%s", text);
    return member->context->signal_text;
}
