// The queries about places, which libgomp can answer only where it has chosen them.
#include "interpose/omp/identity.h"
#include "loader/runtime.h"
#include "sched/core/binding.h"

static const struct member *placed_member(void)
{
    const struct member *member = this_member();
    return member && !member->team->is_initial && member->team->nest.has_own_places ? member : NULL;
}

#define QUERY(name, serial, answer, disclose)                                                                          \
    EXPORTED int name(void)                                                                                            \
    {                                                                                                                  \
        disclose;                                                                                                      \
        const struct member *member = placed_member();                                                                 \
        return member ? (int)(answer) : PASS_OR(serial, name, );                                                       \
    }

#define C_AND_FORTRAN(name, ...) QUERY(name, __VA_ARGS__) QUERY(name##_, __VA_ARGS__)

C_AND_FORTRAN(omp_get_proc_bind, 0, member->team->nest.bind_policy, leave_spare_thread())
C_AND_FORTRAN(omp_get_place_num, -1, member->placement.place, identity_disclose_place(__func__, CALLER))
C_AND_FORTRAN(omp_get_partition_num_places, 0, member->placement.count, identity_disclose_place(__func__, CALLER))

// NOLINTBEGIN(bugprone-macro-parentheses): `type` is one
#define PARTITION_QUERY(name, type)                                                                                    \
    EXPORTED void name(type *places)                                                                                   \
    {                                                                                                                  \
        identity_disclose_place(__func__, CALLER);                                                                     \
        const struct member *member = placed_member();                                                                 \
        if (!member)                                                                                                   \
            return PASS_OR((void)0, name, places);                                                                     \
        for (int i = 0; i < member->placement.count; i++)                                                              \
            places[i] = member->placement.first + i;                                                                   \
    }
// NOLINTEND(bugprone-macro-parentheses)

PARTITION_QUERY(omp_get_partition_place_nums, int)
PARTITION_QUERY(omp_get_partition_place_nums_, int32_t)
PARTITION_QUERY(omp_get_partition_place_nums_8_, int64_t)
