#include "base/message.h"

#include "base/system.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { LONGEST_LINE = 1024 };

__attribute__((format(printf, 1, 0))) static void write_line(const char *format, va_list arguments)
{
    int saved_errno = errno;
    char line[LONGEST_LINE] = "libulmt: ";
    size_t length = strlen(line);
    (void)vsnprintf(line + length, sizeof line - length - 1, format, arguments);
    for (; line[length]; length++)
        if ((unsigned char)line[length] < ' ' || line[length] == '\x7f')
            line[length] = '?';
    line[length++] = '\n';
    while (system_call(SYS_write, STDERR_FILENO, (long)line, (long)length, 0) == -EINTR)
        continue;
    errno = saved_errno;
}

void say(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    write_line(format, arguments);
    va_end(arguments);
}

void fatal(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    write_line(format, arguments);
    va_end(arguments);
    abort();
}
