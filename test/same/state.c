// What a task keeps in its thread either goes with it, or keeps it there.
#include "stage.h"

#include <dlfcn.h>
#include <errno.h>
#include <fenv.h>
#include <sched.h>
#include <sys/mman.h>
#include <time.h>

// The compiler asks for errno's address once, before the move.
static void fail_after_move(int pair)
{
    volatile int *error = &errno;
    *error = 0;
    be_set_aside(pair);
    CHECK(strtol("1000000000000000000000", NULL, 10) > 0);
    CHECK_EQ(*error, ERANGE);
    *error = ENOTDIR;
    release_newcomer(pair);
}

static void keep_errno(int pair)
{
    errno = EDOM;
    await_release(pair);
    CHECK_EQ(errno, EDOM);
}

static void errno_after_move(void)
{
    run_pairs(fail_after_move, keep_errno);
}

static volatile double huge = 1e300, zero = 0;
static volatile long double tiny = 1e-4000L;

// Both units have a rounding mode, and fegetround reads the x87's.
static void check_rounding(void)
{
    CHECK(fegetround() == FE_UPWARD && huge + 1 > huge);
}

static void overflow_after_move(int pair)
{
    be_set_aside(pair);
    check_rounding();
    volatile double result = huge * huge;
    (void)result;
    release_newcomer(pair);
}

static void divide_and_underflow(int pair)
{
    check_rounding();
    volatile long double results[] = {huge / zero, tiny * tiny};
    (void)results;
    await_release(pair);
}

// Each thread sets its mode before its tasks run, and looks for their flags afterwards.
static void floating_point(void)
{
    int flags = 0;
#pragma omp parallel reduction(| : flags)
    {
        CHECK(feclearexcept(FE_ALL_EXCEPT) == 0 && fesetround(FE_UPWARD) == 0);
        pair_up(overflow_after_move, divide_and_underflow);
        flags |= fetestexcept(FE_ALL_EXCEPT & ~FE_INEXACT);
    }
    CHECK_EQ(flags, FE_OVERFLOW | FE_DIVBYZERO | FE_UNDERFLOW);
}

static void split_own_words(int unused)
{
    (void)unused;
    char words[] = "other words";
    CHECK(strtok(words, " ") && strtok(NULL, " ") && !strtok(NULL, " "));
}

static void split_with_pause(int pair)
{
    char words[] = "first second";
    CHECK(strtok(words, " "));
    offer_thread(pair);
    CHECK(strtok(NULL, " ") == words + strlen("first "));
}

// For one thread, since the process has only one place in a text.
static void place_of_strtok(void)
{
    run_pairs(split_with_pause, split_own_words);
}

static void convert_another_time(int unused)
{
    (void)unused;
    CHECK_EQ(gmtime(&(time_t){1000000000})->tm_year, 101);
}

static void convert_time_with_pause(int pair)
{
    const struct tm *time = gmtime(&(time_t){0});
    offer_thread(pair);
    CHECK_EQ(time->tm_year, 70);
}

// For one thread, as is the next.
static void result_of_gmtime(void)
{
    run_pairs(convert_time_with_pause, convert_another_time);
}

static void seed_again(int unused)
{
    (void)unused;
    srand48(2);
}

static void draw_with_pause(int pair)
{
    srand48(1);
    long first = lrand48();
    srand48(1);
    offer_thread(pair);
    CHECK_EQ(lrand48(), first);
}

static void seeded_sequence(void)
{
    run_pairs(draw_with_pause, seed_again);
}

static void describe_numbers(int pair)
{
    const char *error = strerror(1001), *signal = strsignal(1002);
    be_set_aside(pair);
    CHECK(strstr(error, "1001") && strstr(signal, "1002"));
    release_newcomer(pair);
}

static void describe_other_numbers(int pair)
{
    CHECK(strstr(strerror(2001), "2001") && strstr(strsignal(2002), "2002"));
    await_release(pair);
}

static void texts_of_numbers(void)
{
    run_pairs(describe_numbers, describe_other_numbers);
}

static void fail_to_load(int pair)
{
    CHECK(!dlopen("/nonexistent/first.so", RTLD_NOW));
    be_set_aside(pair);
    const char *message = dlerror();
    CHECK(message && strstr(message, "first.so") && !dlerror());
    release_newcomer(pair);
}

static void fail_to_load_another(int pair)
{
    CHECK(!dlopen("/nonexistent/newcomer.so", RTLD_NOW));
    const char *message = dlerror();
    CHECK(message && strstr(message, "newcomer.so"));
    await_release(pair);
}

static void message_of_dlerror(void)
{
    run_pairs(fail_to_load, fail_to_load_another);
}

static void ask_for_processor(int pair)
{
    CHECK(sched_getcpu() >= 0);
    keep_thread(pair);
}

static void answer_of_getcpu(void)
{
    run_pairs(ask_for_processor, do_nothing);
}

static void read_thread_clock(int pair)
{
    struct timespec time;
    CHECK_EQ(clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time), 0);
    keep_thread(pair);
}

static void clock_of_thread(void)
{
    run_pairs(read_thread_clock, do_nothing);
}

void with_block_from_pool(void (*function)(int), int argument);

static void use_pool(int pair)
{
    with_block_from_pool(keep_thread, pair);
}

static void pool_of_libstdcxx(void)
{
    run_pairs(use_pool, do_nothing);
}

// Instructions of AMX, in bytes, for assemblers that do not know it. All take their address from %rax.
#define LOAD_SHAPES ".byte 0xc4, 0xe2, 0x78, 0x49, 0x00;"
#define STORE_SHAPES ".byte 0xc4, 0xe2, 0x79, 0x49, 0x00;"
#define LOAD_TILE ".byte 0xc4, 0xe2, 0x7b, 0x4b, 0x04, 0x08;"  // tileloadd (%rax,%rcx), %tmm0
#define STORE_TILE ".byte 0xc4, 0xe2, 0x7a, 0x4b, 0x04, 0x08;" // tilestored %tmm0, (%rax,%rcx)

enum { ROW = 64, ROWS = 16 };
static const unsigned char shapes[64] = {[0] = 1, [16] = ROW, [48] = ROWS};
static unsigned char pattern[2 * ROWS][ROW], copy[2 * ROWS][ROW];
static atomic_int is_loaded;
static bool has_tiles;

// Loads the registers, says so, and waits for the newcomer, though on libgomp not for long.
#define HOLD_REGISTERS(numbers, move, name)                                                                            \
    __asm__ volatile(".irp n," numbers ";" move " \\n*64(%[pattern]), %%" name "\\n; .endr;"                           \
                     "movl $1, %[is_loaded];"                                                                          \
                     "1: cmpl $0, %[has_newcomer]; jne 2f; dec %[turns]; jnz 1b; 2:;"                                  \
                     ".irp n," numbers ";" move " %%" name "\\n, \\n*64(%[copy]); .endr; vzeroupper"                   \
                     : [is_loaded] "=m"(is_loaded), [turns] "+r"(turns)                                                \
                     : [pattern] "r"(pattern), [copy] "r"(copy), [has_newcomer] "m"(pairs->has_newcomer)               \
                     : "memory", "xmm0", "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", "xmm6", "xmm7", "xmm8", "xmm9",       \
                       "xmm10", "xmm11", "xmm12", "xmm13", "xmm14", "xmm15")
#define LOW_NUMBERS "0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15"
#define HIGH_NUMBERS "16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31"

static void hold_vectors(int pair)
{
    uint64_t turns = ulmt_is_active && form == PRIORITIES ? UINT64_MAX : 1;
    bool is_wide = __builtin_cpu_supports("avx512f");
    if (has_tiles)
        __asm__ volatile(LOAD_TILE : : "a"(pattern), "c"((long)ROW) : "memory");
    if (is_wide)
        HOLD_REGISTERS(LOW_NUMBERS "," HIGH_NUMBERS, "vmovdqu64", "zmm");
    else
        HOLD_REGISTERS(LOW_NUMBERS, "vmovdqu", "ymm");
    for (int row = 0; row < (is_wide ? 2 * ROWS : ROWS); row++)
        CHECK(memcmp(copy[row], pattern[row], is_wide ? ROW : ROW / 2) == 0);
    if (has_tiles) {
        memset(copy, 0, sizeof copy);
        __asm__ volatile(STORE_TILE : : "a"(copy), "c"((long)ROW) : "memory");
        CHECK(memcmp(copy, pattern, ROWS * sizeof *copy) == 0);
    }
    pairs[pair].is_released = 1;
}

// A handler starts without shapes, but the newcomer must find its thread's.
static void take_thread(int pair)
{
    unsigned char found[sizeof shapes];
    if (has_tiles) {
        __asm__ volatile(STORE_SHAPES : : "a"(found) : "memory");
        CHECK(memcmp(found, shapes, sizeof shapes) == 0);
    }
    pairs[pair].has_newcomer = 1;
    compute_until(&pairs[pair].is_released, 1);
}

// The task moves to a spare, which has never used a tile, and so has smaller signal frames.
static void vectors_after_move(void)
{
    if (!__builtin_cpu_supports("avx"))
        exit(CHECK_SKIPPED);
    for (size_t i = 0; i < sizeof pattern; i++)
        pattern[i / ROW][i % ROW] = 1 + i % 251;
#pragma omp parallel num_threads(2)
    if (omp_get_thread_num() == 0) {
        start(hold_vectors, 0, 0);
        doze_until(&is_loaded, 1);
        start(take_thread, 0, URGENT);
        doze_until(&pairs->is_released, 1);
    } else if (has_tiles) {
        __asm__ volatile(LOAD_SHAPES : : "a"(shapes) : "memory");
    }
}

static void tiles_after_move(void)
{
    enum { REQUEST_PERMISSION = 0x1023, TILE_DATA = 18 };
    if (raw_call(SYS_arch_prctl, REQUEST_PERMISSION, TILE_DATA, 0, 0) != 0)
        exit(CHECK_SKIPPED);
    has_tiles = true;
    vectors_after_move();
}

static atomic_int *guarded;

static void write_after_move(int pair)
{
    be_set_aside(pair);
    ++*guarded;
    release_newcomer(pair);
}

// A handler starts without access to any key but the first.
static void write_as_newcomer(int pair)
{
    ++*guarded;
    await_release(pair);
}

static void protection_keys(void)
{
    int key = pkey_alloc(0, 0);
    if (key < 0)
        exit(CHECK_SKIPPED);
    guarded = mmap(NULL, sizeof *guarded, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK_EQ(pkey_mprotect(guarded, sizeof *guarded, PROT_READ | PROT_WRITE, key), 0);
    run_pairs(write_after_move, write_as_newcomer);
    CHECK_EQ(*guarded, 2 * omp_get_max_threads());
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {
        SCENARIO(errno_after_move),   SCENARIO(floating_point),     SCENARIO(place_of_strtok),
        SCENARIO(message_of_dlerror), SCENARIO(answer_of_getcpu),   SCENARIO(clock_of_thread),
        SCENARIO(pool_of_libstdcxx),  SCENARIO(vectors_after_move), SCENARIO(tiles_after_move),
        SCENARIO(protection_keys),    SCENARIO(result_of_gmtime),   SCENARIO(seeded_sequence),
        SCENARIO(texts_of_numbers),
    };
    return run_in_form(argc, argv, scenarios, COUNT_OF(scenarios));
}
