/* Assertions for whole-program tests, in C and C++. Unlike assert, they hold in every build type. */
#ifndef ULMT_TEST_CHECK_H
#define ULMT_TEST_CHECK_H

#include <stdio.h>
#include <stdlib.h>

#if !__GLIBC_PREREQ(2, 30) && !defined(__cplusplus)
#include <sys/syscall.h>
long syscall(long number, ...);
#define gettid() ((pid_t)syscall(SYS_gettid))
#endif

#define CHECK(condition) ((condition) ? (void)0 : check_failed(__FILE__, __LINE__, #condition))

/* For integers. Prints both values when they differ. */
#define CHECK_EQ(actual, expected) check_equal(__FILE__, __LINE__, #actual, (long long)(actual), (long long)(expected))

/* The exit status of a test that cannot run on this machine. */
enum { CHECK_SKIPPED = 77 };

__attribute__((noreturn)) static inline void check_failed(const char *file, int line, const char *condition)
{
    fprintf(stderr, "%s:%d: check failed: %s\n", file, line, condition);
    abort();
}

static inline void check_equal(const char *file, int line, const char *name, long long actual, long long expected)
{
    if (actual == expected)
        return;
    fprintf(stderr, "%s:%d: check failed: %s is %lld, expected %lld\n", file, line, name, actual, expected);
    abort();
}

#endif
