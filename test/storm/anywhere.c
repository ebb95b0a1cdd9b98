// Tasks that must be preempted, and must not notice.
#include "storm.h"

#include <dlfcn.h>
#include <errno.h>
#include <fenv.h>
#include <math.h>
#include <omp.h>
#include <pthread.h>
#include <setjmp.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>
#include <xmmintrin.h>

#define KEEP(pointer) __asm__ volatile("" : : "r"(pointer) : "memory")

// Loads `count` registers, counts down, and stores them. The red zone holds the count.
#define HOLD_REGISTERS(move, name, size, numbers, in, out)                                                             \
    __asm__ volatile(".irp n," numbers "\n" move " \\n*" size "(%0), %%" name "\\n\n.endr\n"                           \
                     "movq $5000, -128(%%rsp)\n1: decq -128(%%rsp)\njnz 1b\n"                                          \
                     ".irp n," numbers "\n" move " %%" name "\\n, \\n*" size "(%1)\n.endr"                             \
                     :                                                                                                 \
                     : "r"(in), "r"(out)                                                                               \
                     : "memory", "cc")
#define LOW "0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15"
#define HIGH "16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31"

// Returns the number of bytes that it copied. The ABI lets a call destroy all these registers.
__attribute__((noipa)) static size_t copy_through_registers(const char *in, char *out)
{
    if (__builtin_cpu_supports("avx512f")) {
        HOLD_REGISTERS("vmovups", "zmm", "64", LOW "," HIGH, in, out);
        return 32 * 64;
    }
    if (__builtin_cpu_supports("avx")) {
        HOLD_REGISTERS("vmovups", "ymm", "32", LOW, in, out);
        return 16 * 32;
    }
    HOLD_REGISTERS("movups", "xmm", "16", LOW, in, out);
    return 16 * 16;
}

static void hold_registers(int victim)
{
    char in[32 * 64], out[sizeof in];
    memset(in, victim + 1, sizeof in);
    CHECK(memcmp(in, out, copy_through_registers(in, out)) == 0);
    long double sum = 0;
    for (int i = 0; i < 1000; i++)
        __asm__ volatile("fld1; faddp" : "+t"(sum) : : "st(7)");
    CHECK(sum == 1000);
}

static void spoil_registers(void)
{
    hold_registers(100);
}

static void registers(void)
{
    storm_rain(hold_registers, spoil_registers, STORM_ROUNDS);
}

static void hold_modes(int victim)
{
    errno = 1000 + victim;
    fesetround(FE_UPWARD);
    _MM_SET_FLUSH_ZERO_MODE(_MM_FLUSH_ZERO_ON);
    storm_spin(5000);
    CHECK_EQ(errno, 1000 + victim);
    CHECK_EQ(fegetround(), FE_UPWARD);
    CHECK_EQ(_MM_GET_ROUNDING_MODE(), _MM_ROUND_UP);
    CHECK_EQ(_MM_GET_FLUSH_ZERO_MODE(), _MM_FLUSH_ZERO_ON);
    fesetround(FE_TONEAREST); // or its thread would keep them, as on libgomp
    _MM_SET_FLUSH_ZERO_MODE(_MM_FLUSH_ZERO_OFF);
}

static void spoil_modes(void)
{
    CHECK_EQ(fegetround(), FE_TONEAREST);
    CHECK_EQ(_MM_GET_FLUSH_ZERO_MODE(), _MM_FLUSH_ZERO_OFF);
    CHECK(close(-1) == -1);
}

static void modes(void)
{
    storm_rain(hold_modes, spoil_modes, STORM_ROUNDS);
}

static void allocate(int victim)
{
    enum { BLOCKS = 32 };
    int *blocks[BLOCKS];
    for (int i = 0; i < BLOCKS; i++) {
        blocks[i] = malloc(16 + (size_t)i * 100);
        *blocks[i] = victim + i;
    }
    KEEP(blocks);
    for (int i = 0; i < BLOCKS; i++) {
        CHECK_EQ(*blocks[i], victim + i);
        free(blocks[i]);
    }
}

static void allocate_too(void)
{
    allocate(1000);
}

static void in_malloc(void)
{
    storm_rain(allocate, allocate_too, STORM_ROUNDS);
}

static const char LINE[] = "0.333333 text 42 1e+100\n";
static FILE *stream;

static ssize_t check_lines(void *cookie, const char *data, size_t size)
{
    size_t *position = cookie;
    for (size_t i = 0; i < size; i++)
        CHECK_EQ(data[i], LINE[(*position)++ % strlen(LINE)]);
    return (ssize_t)size;
}

static void print(int victim)
{
    (void)victim;
    CHECK_EQ(fprintf(stream, "%f %s %d %g\n", 1.0 / 3, "text", 42, 1e100), strlen(LINE));
}

static void print_too(void)
{
    print(0);
}

static void in_fprintf(void)
{
    size_t position = 0;
    stream = fopencookie(&position, "w", (cookie_io_functions_t){.write = check_lines});
    storm_rain(print, print_too, STORM_ROUNDS);
    CHECK(fclose(stream) == 0 && position % strlen(LINE) == 0);
}

// Results come back in rax and rdx, in xmm0 and on the x87 stack.
static void convert(int victim)
{
    static const char *volatile number = "12345.6250000000000000000000000";
    static lldiv_t (*volatile divide)(long long, long long) = lldiv;
    CHECK(strtod(number, NULL) == 12345.625 && strtold(number, NULL) == 12345.625L);
    lldiv_t result = divide(700 + victim, 100);
    CHECK(result.quot == 7 && result.rem == victim);
}

static void results(void)
{
    storm_rain(convert, NULL, STORM_ROUNDS);
}

static void calculate(int victim)
{
    volatile double x = 1e9 + victim;
    double sine = sin(x), cosine = cos(x);
    CHECK(fabs(sine * sine + cosine * cosine - 1) < 1e-12 && fabs(log(pow(x, 1.5)) / log(x) - 1.5) < 1e-12);
}

static void in_libm(void)
{
    storm_rain(calculate, NULL, STORM_ROUNDS);
}

enum { COPY_SIZE = 4 << 20 };
static char *buffers[STORM_MOST_VICTIMS];

static void copy(int victim)
{
    char *buffer = buffers[victim];
    buffer[COPY_SIZE / 2]++;
    memcpy(buffer + COPY_SIZE, buffer, COPY_SIZE);
    KEEP(buffer);
    CHECK_EQ(buffer[COPY_SIZE + COPY_SIZE / 2], buffer[COPY_SIZE / 2]);
}

static void in_memcpy(void)
{
    for (int victim = 0; victim < STORM_MOST_VICTIMS; victim++)
        buffers[victim] = calloc(2, COPY_SIZE);
    storm_rain(copy, NULL, STORM_ROUNDS);
}

static int jump_out(const void *a, const void *b, void *target)
{
    (void)a, (void)b;
    longjmp(*(jmp_buf *)target, 1);
}

static void jump(int victim)
{
    jmp_buf target;
    int pair[2] = {victim, 0};
    // A call that never returns offers no way out, and under a sanitizer it is slow.
    storm_spin(10000);
    if (setjmp(target))
        return;
    qsort_r(pair, 2, sizeof *pair, jump_out, &target);
    CHECK(false);
}

static void in_longjmp(void)
{
    storm_rain(jump, NULL, STORM_ROUNDS);
}

// GCC realigns this frame through a second register, and describes it by expressions.
static void realign(int victim)
{
    _Alignas(128) char aligned[128];
    char sized[victim + 1];
    KEEP(aligned);
    KEEP(sized);
    storm_expose(victim);
    storm_await_urgent();
    KEEP(sized);
}

static void odd_frames(void)
{
    storm_duel(realign, NULL, STORM_ROUNDS);
}

// No retry could find the thread between the return and the check.
static void skip_zeros(int victim)
{
    (void)victim;
    char byte = 0;
    FILE *input = fdopen(storm_endless_zeros(), "r");
    CHECK(input && fscanf(input, "%*[^x]%c", &byte) < 1 && storm_urgent_has_run());
    fclose(input);
}

static void on_return(void)
{
    storm_intercept(skip_zeros, 300);
}

// The plugin comes and goes while the task runs.
static void call_plugin(int victim)
{
    void *plugin = dlopen(PLUGIN, RTLD_NOW);
    CHECK(plugin);
    void (*call_back)(void (*)(int), int) = dlsym(plugin, "plugin_call_back");
    call_back(realign, victim);
    CHECK(dlclose(plugin) == 0);
}

static void in_plugin(void)
{
    storm_duel(call_plugin, NULL, 100);
}

// The answer depends on who asks: with a hook for its return address, it would be libulmt.
static void *next_function;

static void look_up_next(int victim)
{
    (void)victim;
    CHECK(dlsym(RTLD_NEXT, "pthread_cond_wait") == next_function);
    CHECK(dlvsym(RTLD_NEXT, "pthread_cond_wait", "GLIBC_2.3.2") == next_function);
    for (volatile int turn = 0; turn < 100; turn++)
        continue;
}

static void in_dlsym(void)
{
    next_function = dlsym(RTLD_NEXT, "pthread_cond_wait");
    storm_rain(look_up_next, NULL, 1500);
}

// Other code lies where a plug-in was, as after a dlopen that failed, and calls a wrapper that looks at its caller.
static void after_plugin(void)
{
    enum { PAGE = 4096 };
    static const unsigned char call_argument[] = {0x50, 0xff, 0xd7, 0x59, 0xc3}; // push, call *%rdi, pop, ret
    int (*close_unseen)(void *) = dlsym(dlopen("libdl.so.2", RTLD_NOW), "dlclose");
    void *plugin = dlopen(PLUGIN, RTLD_NOW);
    char *page = (char *)((uintptr_t)dlsym(plugin, "plugin_call_back") / PAGE * PAGE);
#pragma omp parallel num_threads(1)
#pragma omp task priority(1)
    {
        CHECK_EQ(close_unseen(plugin), 0);
        CHECK(mmap(page, PAGE, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) == page);
        memcpy(page, call_argument, sizeof call_argument);
        CHECK(((pthread_t(*)(pthread_t(*)(void)))page)(pthread_self) == pthread_self());
    }
}

static void after_fork(void)
{
    storm_rain(allocate, NULL, 10);
    CHECK(omp_pause_resource_all(omp_pause_hard) == 0); // libgomp's own threads do not survive a fork
    pid_t child = fork();
    if (child == 0) {
        storm_rain(allocate, NULL, 100);
        _exit(0);
    }
    int status = -1;
    CHECK(waitpid(child, &status, 0) == child && status == 0);
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {
        {"registers", registers},       {"modes", modes},        {"malloc", in_malloc},
        {"fprintf", in_fprintf},        {"results", results},    {"libm", in_libm},
        {"memcpy", in_memcpy},          {"longjmp", in_longjmp}, {"odd_frames", odd_frames},
        {"on_return", on_return},       {"plugin", in_plugin},   {"dlsym", in_dlsym},
        {"after_plugin", after_plugin}, {"fork", after_fork},    {0},
    };
    return storm_main(argc, argv, scenarios);
}
