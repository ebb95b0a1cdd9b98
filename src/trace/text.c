#include "trace/text.h"

#include <stdbool.h>
#include <stdint.h>

static bool is_printable(uint32_t code)
{
    return (code >= ' ' && code < 0x7f) || (code >= 0xa0 && code < 0xd800) || (code >= 0xe000 && code < 0xfffe) ||
           (code >= 0x10000 && code < 0x110000);
}

// The length of the printable character that starts here, or 0.
static int character_length(const unsigned char *bytes)
{
    static const uint32_t least_code[] = {0, 0, 0x80, 0x800, 0x10000};
    if (bytes[0] < 0x80)
        return is_printable(bytes[0]);
    if (bytes[0] < 0xc0 || bytes[0] >= 0xf8)
        return 0;
    int length = 2 + (bytes[0] >= 0xe0) + (bytes[0] >= 0xf0);
    uint32_t code = bytes[0] & (0x7fU >> length);
    for (int i = 1; i < length; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (bytes[i] & 0x3fU);
    }
    return code >= least_code[length] && is_printable(code) ? length : 0;
}

char *text_clean(char *text)
{
    for (char *next = text; *next;) {
        int length = character_length((const unsigned char *)next);
        if (length)
            next += length;
        else
            *next++ = '?';
    }
    return text;
}
