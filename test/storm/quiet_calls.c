// No interrupt reaches the calls of quiet_mocks.c.
#include "storm.h"

#define CALL(name, count) int name(long, long, long, long, long);
#include "quiet_calls.def"
#undef CALL

static int (*call)(long, long, long, long, long);

static void make_call(int victim)
{
    (void)victim;
    CHECK_EQ(call(1, 2, 3, 4, 5), 0);
}

static void all(void)
{
#define CALL(name, count)                                                                                              \
    puts(#name);                                                                                                       \
    call = name;                                                                                                       \
    storm_rain(make_call, NULL, 40);
#include "quiet_calls.def"
}

int main(int argc, char **argv)
{
    return storm_main(argc, argv, (const struct scenario[]){{"all", all}, {0}});
}
