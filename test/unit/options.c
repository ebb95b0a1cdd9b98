#include "base/options.h"

#include <criterion/criterion.h>
#include <criterion/redirect.h>
#include <stdlib.h>
#include <string.h>

Test(options, every_described_default_parses_to_the_default)
{
    for (const struct option_entry *entry = option_table; entry < option_table + option_count; entry++) {
        if (entry->kind == OPTION_TEXT)
            continue;
        char text[OPTION_TEXT_SIZE];
        struct options parsed;
        memset(&parsed, 0x55, sizeof parsed);
        option_describe_default(entry, text);
        cr_assert(option_parse(entry, text, &parsed), "%s=%s", entry->variable, text);
        size_t size = entry->kind == OPTION_SWITCH ? sizeof(bool) : sizeof(int);
        cr_assert_arr_eq((char *)&parsed + entry->offset, (char *)&options + entry->offset, size, "%s",
                         entry->variable);
    }
}

Test(options, a_bad_value_leaves_the_others_to_load, .init = cr_redirect_stderr)
{
    int tick_us = options.tick_us;
    setenv("ULMT_TICK_US", "soon", 1);
    setenv("ULMT_TIED", "strict", 1);
    options_load();
    cr_assert_eq(options.tick_us, tick_us);
    cr_assert_eq(options.tied, TIED_STRICT);
}
