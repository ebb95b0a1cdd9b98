// The functions of calls.def, under the names that C and gfortran give them.
#include "mpi/call.h"

#include <mpi.h>
#include <ulmt.h>

static int pass_at_once(void *unused)
{
    (void)unused;
    return true;
}

// A message between cores takes a few hundred nanoseconds, so a send or a receive outside tasks must add next to none.
ALWAYS_INLINE void (*shortcut(struct entry *entry, const struct routine *routine))(void)
{
    bool has_one = routine->method != AS_COLLECTIVE && load_acquire(&entry->is_resolved) &&
                   ulmt_suspend_until(pass_at_once, NULL) == ULMT_MUST_BLOCK;
    return has_one ? (void (*)(void))load_relaxed(&entry->next) : NULL;
}

// Each declares as many words as the longest, and reads only its own from the stack.
#define WRAPPER(Name, binding, prefix, SUFFIX, IS_FORTRAN)                                                             \
    EXPORTED mpi_function wrap_##Name##_##binding __asm__(prefix SUFFIX);                                              \
    word wrap_##Name##_##binding(word a, word b, word c, word d, word e, word f, word g, word h, word i, word j,       \
                                 word k, word l, word m)                                                               \
    {                                                                                                                  \
        static struct entry entry = {&routine_##Name, prefix SUFFIX, SUFFIX, .is_fortran = (IS_FORTRAN)};              \
        int count = routine_##Name.count + (IS_FORTRAN);                                                               \
        void (*next)(void) = count <= 7 ? shortcut(&entry, &routine_##Name) : NULL;                                    \
        if (likely(next) && count <= 6)                                                                                \
            return ((word(*)(word, word, word, word, word, word))next)(a, b, c, d, e, f);                              \
        if (likely(next))                                                                                              \
            return ((word(*)(word, word, word, word, word, word, word))next)(a, b, c, d, e, f, g);                     \
        return call_make(&entry,                                                                                       \
                         (word[]){a, b, c, d, e, f, count > 6 ? g : 0, count > 7 ? h : 0, count > 8 ? i : 0,           \
                                  count > 9 ? j : 0, count > 10 ? k : 0, count > 11 ? l : 0, count > 12 ? m : 0});     \
    }

#define PLAIN(Name, name, ...)                                                                                         \
    static const struct routine routine_##Name = {__VA_ARGS__};                                                        \
    WRAPPER(Name, c, "MPI_" #Name, "", false)                                                                          \
    WRAPPER(Name, f77, "mpi_" #name, "_", true)                                                                        \
    WRAPPER(Name, f08, "mpi_" #name, "_f08_", true)

#if MPI_VERSION >= 4
#define LARGE(Name) WRAPPER(Name, large, "MPI_" #Name, "_c", false)
#else
#define LARGE(Name)
#endif

// The last takes array descriptors.
#define BUFFERED(Name, name, ...)                                                                                      \
    PLAIN(Name, name, __VA_ARGS__) LARGE(Name) WRAPPER(Name, f08ts, "mpi_" #name, "_f08ts_", true)

#define POSTED(Name, name, before, has_status, position)                                                               \
    BUFFERED(Name, name, BY_REQUEST, "I" #name, (before) + (has_status), has_status, position)
#define EXCHANGE(Name, name) BUFFERED(Name, name, BY_TWO_REQUESTS, "Irecv", 12, true, 10)
#define TESTED_PLAIN(Name, name, method, count, Test, position) PLAIN(Name, name, method, #Test, count, false, position)
#define COLLECTIVE(Name, name, count) BUFFERED(Name, name, AS_COLLECTIVE, "I" #name, count, false, -1)
#define COLLECTIVE_PLAIN(Name, name, count) PLAIN(Name, name, AS_COLLECTIVE, "I" #name, count, false, -1)
#define THREADED(Name, name, count) BUFFERED(Name, name, BY_THREAD, NULL, count, false, -1)
#define THREADED_PLAIN(Name, name, count) PLAIN(Name, name, BY_THREAD, NULL, count, false, -1)

#include "mpi/calls.def"
