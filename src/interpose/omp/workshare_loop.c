// The entry points of loops: {long, unsigned long long} x {plain, ordered, doacross} x the schedules.
#include "interpose/omp/workshare.h"
#include "sched/team/workshare_doacross.h"

#include <stdarg.h>

// The two types of loop variable are passed and stored alike, so the same code serves both.
typedef uint64_t word;

ALWAYS_INLINE bool next_bounds(struct member *member, word *from, word *to)
{
    if (!loop_next_chunk(member, &member->workshare))
        return false;
    const struct workshare_member *state = &member->workshare;
    *from = state->loop.start + state->first * state->loop.step;
    *to = state->end == state->loop.count ? state->loop.end : state->loop.start + state->end * state->loop.step;
    return true;
}

// Without `from`, the program divides the loop itself and has come only for the reductions or the scratch memory.
static bool first_bounds(struct member *member, const struct construct *construct, word *from, word *to)
{
    if (!construct_begin(member, construct))
        return false;
    if (unlikely(has_tool) && from)
        tool_work_began(WORK_LOOP, construct->loop.count, construct->depth);
    return !from || next_bounds(member, from, to);
}

ALWAYS_INLINE bool first_unordered_bounds(struct member *member, struct loop loop, long kind, word chunk, word *from,
                                          word *to)
{
    if (!loop.count && workshare_pass(member))
        return false;
    return first_bounds(member, &(struct construct){loop, kind, chunk, .may_be_passed = true}, from, to);
}

static struct loop ordered(struct loop loop)
{
    loop.is_ordered = true;
    return loop;
}

// The ways to give a range: its parameters, its arguments, and the fields of the construct.
#define SIGNED_PARAMETERS long start, long end, long step
#define SIGNED_ARGUMENTS start, end, step
#define SIGNED_LOOP signed_loop(start, end, step)
#define SIGNED_FIELDS .loop = SIGNED_LOOP
#define SIGNED_ORDERED_PARAMETERS SIGNED_PARAMETERS
#define SIGNED_ORDERED_ARGUMENTS SIGNED_ARGUMENTS
#define SIGNED_ORDERED_FIELDS .loop = ordered(SIGNED_LOOP)
#define UNSIGNED_PARAMETERS bool ascends, word start, word end, word step
#define UNSIGNED_ARGUMENTS ascends, start, end, step
#define UNSIGNED_LOOP unsigned_loop(ascends, start, end, step)
#define UNSIGNED_FIELDS .loop = UNSIGNED_LOOP
#define UNSIGNED_ORDERED_PARAMETERS UNSIGNED_PARAMETERS
#define UNSIGNED_ORDERED_ARGUMENTS UNSIGNED_ARGUMENTS
#define UNSIGNED_ORDERED_FIELDS .loop = ordered(UNSIGNED_LOOP)
#define NEST_PARAMETERS unsigned depth, const word *counts
#define NEST_ARGUMENTS depth, counts
#define NEST_FIELDS .loop = unsigned_loop(true, 0, counts[0], 1), .depth = depth, .counts = counts

#define BEGIN(...) first_bounds(member, &(struct construct){__VA_ARGS__}, from, to)

#define START_WITH_CHUNK(name, RANGE, KIND)                                                                            \
    ENTRY_POINT(bool, name##_start, (RANGE##_PARAMETERS, word chunk, word * from, word * to),                          \
                (RANGE##_ARGUMENTS, chunk, from, to), BEGIN(RANGE##_FIELDS, .kind = (KIND), .chunk = chunk))

#define START_UNORDERED(name, RANGE, KIND)                                                                             \
    ENTRY_POINT(bool, name##_start, (RANGE##_PARAMETERS, word chunk, word * from, word * to),                          \
                (RANGE##_ARGUMENTS, chunk, from, to),                                                                  \
                first_unordered_bounds(member, RANGE##_LOOP, KIND, chunk, from, to))

#define START_AT_RUNTIME(name, RANGE)                                                                                  \
    ENTRY_POINT(bool, name##_start, (RANGE##_PARAMETERS, word * from, word * to), (RANGE##_ARGUMENTS, from, to),       \
                BEGIN(RANGE##_FIELDS, .kind = KIND_RUNTIME))

#define START_IN_GENERAL(name, RANGE)                                                                                  \
    ENTRY_POINT(                                                                                                       \
        bool, name##_start,                                                                                            \
        (RANGE##_PARAMETERS, long kind, word chunk, word *from, word *to, uintptr_t *reductions, void **scratch),      \
        (RANGE##_ARGUMENTS, kind, chunk, from, to, reductions, scratch),                                               \
        BEGIN(RANGE##_FIELDS, .kind = kind, .chunk = chunk, .reductions = reductions, .scratch = scratch))

#define NEXT(name) ENTRY_POINT(bool, name##_next, (word * from, word * to), (from, to), next_bounds(member, from, to))

#define STARTS(prefix, RANGE, START)                                                                                   \
    START_IN_GENERAL(prefix, RANGE)                                                                                    \
    START_WITH_CHUNK(prefix##_static, RANGE, KIND_STATIC)                                                              \
    START(prefix##_dynamic, RANGE, KIND_DYNAMIC)                                                                       \
    START(prefix##_guided, RANGE, KIND_GUIDED)                                                                         \
    START_AT_RUNTIME(prefix##_runtime, RANGE)

#define NEXTS(prefix)                                                                                                  \
    NEXT(prefix##_static)                                                                                              \
    NEXT(prefix##_dynamic)                                                                                             \
    NEXT(prefix##_guided)                                                                                              \
    NEXT(prefix##_runtime)

#define LOOPS(prefix, RANGE)                                                                                           \
    STARTS(prefix, RANGE, START_UNORDERED)                                                                             \
    NEXTS(prefix)                                                                                                      \
    STARTS(prefix##_ordered, RANGE##_ORDERED, START_WITH_CHUNK)                                                        \
    NEXTS(prefix##_ordered)                                                                                            \
    STARTS(prefix##_doacross, NEST, START_WITH_CHUNK)                                                                  \
    START_UNORDERED(prefix##_nonmonotonic_dynamic, RANGE, KIND_DYNAMIC)                                                \
    NEXT(prefix##_nonmonotonic_dynamic)                                                                                \
    START_UNORDERED(prefix##_nonmonotonic_guided, RANGE, KIND_GUIDED)                                                  \
    NEXT(prefix##_nonmonotonic_guided)                                                                                 \
    START_AT_RUNTIME(prefix##_nonmonotonic_runtime, RANGE)                                                             \
    NEXT(prefix##_nonmonotonic_runtime)                                                                                \
    START_AT_RUNTIME(prefix##_maybe_nonmonotonic_runtime, RANGE)                                                       \
    NEXT(prefix##_maybe_nonmonotonic_runtime)

LOOPS(GOMP_loop, SIGNED)
LOOPS(GOMP_loop_ull, UNSIGNED)

static const struct doacross *doacross_of(const struct member *member)
{
    return member->workshare.current ? member->workshare.current->doacross : NULL;
}

static void post(struct member *member, const word *indices)
{
    if (unlikely(has_tool))
        tool_doacross(ON_SOURCE, indices);
    if (doacross_of(member))
        doacross_post(member, indices);
}

ENTRY_POINT(void, GOMP_doacross_post, (const word *indices), (indices), post(member, indices))
ENTRY_POINT(void, GOMP_doacross_ull_post, (const word *indices), (indices), post(member, indices))

static void wait_for_iteration(struct member *member, word outermost, va_list inner_indices)
{
    const struct doacross *doacross = doacross_of(member);
    if (!doacross)
        return;
    uint64_t position = outermost;
    for (unsigned level = 1; level < doacross->depth; level++)
        position = doacross_descend(doacross, position, level, va_arg(inner_indices, word));
    doacross_wait(member, outermost, position);
}

static COLD void wait_before_tool(struct member *member, word outermost, va_list inner_indices)
{
    unsigned depth = tool_doacross_depth();
    word indices[depth + 1];
    va_list copy;
    va_copy(copy, inner_indices);
    indices[0] = outermost;
    for (unsigned level = 1; level < depth; level++)
        indices[level] = va_arg(copy, word);
    va_end(copy);
    wait_for_iteration(member, outermost, inner_indices);
    tool_doacross(ON_SINK, indices);
}

// Only libgomp knows how many arguments one of its loops takes, so pass on as many words as any real nest has. They
// come from the caller's stack, which is at least that deep.
enum { MOST_INNER_INDICES = 64 };

__attribute__((no_sanitize_address)) static COLD void pass_wait(void (*real)(word, ...), word outermost,
                                                                va_list inner_indices)
{
    enum { IN_REGISTERS = 5 };
    word first[IN_REGISTERS];
    struct {
        word indices[MOST_INNER_INDICES - IN_REGISTERS];
    } rest; // passed on the stack, as its elements would be
    for (size_t i = 0; i < COUNT_OF(first); i++)
        first[i] = va_arg(inner_indices, word);
    for (size_t i = 0; i < COUNT_OF(rest.indices); i++)
        rest.indices[i] = va_arg(inner_indices, word);
    real(outermost, first[0], first[1], first[2], first[3], first[4], rest);
}

#define DOACROSS_WAIT(name)                                                                                            \
    EXPORTED void name(word outermost, ...)                                                                            \
    {                                                                                                                  \
        va_list inner_indices;                                                                                         \
        va_start(inner_indices, outermost);                                                                            \
        struct member *member = sharing_member();                                                                      \
        if (likely(member))                                                                                            \
            (unlikely(has_tool) ? wait_before_tool : wait_for_iteration)(member, outermost, inner_indices);            \
        else                                                                                                           \
            pass_wait(PASS(name), outermost, inner_indices);                                                           \
        va_end(inner_indices);                                                                                         \
    }

DOACROSS_WAIT(GOMP_doacross_wait)
DOACROSS_WAIT(GOMP_doacross_ull_wait)
