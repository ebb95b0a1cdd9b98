// Entry points that libgomp answers from the state of its thread. They are exported so that they reach the copy of
// libgomp that runs the teams, and so that a task which learns its place is bound.
#include "interpose/omp/identity.h"
#include "loader/runtime.h"
#include "sched/core/binding.h"
#include "sched/parallel.h"

#include <limits.h>

// None has more than six arguments, and all are integers or pointers: passing the six registers on serves for each.
#define ARGUMENTS long a, long b, long c, long d, long e, long f

#define CONSTRUCT(name)                                                                                                \
    EXPORTED long name(ARGUMENTS)                                                                                      \
    {                                                                                                                  \
        return PASS(name)(a, b, c, d, e, f);                                                                           \
    }

#define ROUTINE(name, serial)                                                                                          \
    EXPORTED long name(ARGUMENTS)                                                                                      \
    {                                                                                                                  \
        leave_spare_thread();                                                                                          \
        return PASS_OR(serial, name, a, b, c, d, e, f);                                                                \
    }

#define DISCLOSING_ROUTINE(name, serial)                                                                               \
    EXPORTED long name(ARGUMENTS)                                                                                      \
    {                                                                                                                  \
        identity_disclose_place(#name, CALLER);                                                                        \
        return PASS_OR(serial, name, a, b, c, d, e, f);                                                                \
    }

#define C_AND_FORTRAN(kind, name, ...) kind(name, __VA_ARGS__) kind(name##_, __VA_ARGS__)

// On the host the teams of a league run one after another, in the task that met them.
EXPORTED void GOMP_teams(unsigned teams, unsigned thread_limit)
{
    PASS(GOMP_teams)(teams, thread_limit);
}

CONSTRUCT(GOMP_teams4)
CONSTRUCT(GOMP_teams_reg)
CONSTRUCT(GOMP_target_end_data)

// Every thread has the same answer.
EXPORTED int omp_get_num_procs(void)
{
    return PASS_OR(1, omp_get_num_procs, );
}

// Inside a region libgomp would answer for the one that opened the kept team.
#define LEAGUE_QUERY(name, field, serial)                                                                              \
    EXPORTED int name(void)                                                                                            \
    {                                                                                                                  \
        const struct region *region = this_member() ? &this_member()->team->region : NULL;                             \
        return region && region->level ? region->league.field : PASS_OR(serial, name, );                               \
    }

C_AND_FORTRAN(LEAGUE_QUERY, omp_get_num_teams, teams, 1)
C_AND_FORTRAN(LEAGUE_QUERY, omp_get_team_num, team_number, 0)
C_AND_FORTRAN(LEAGUE_QUERY, omp_get_thread_limit, thread_limit, INT_MAX)
C_AND_FORTRAN(ROUTINE, omp_get_max_teams, 0)
C_AND_FORTRAN(ROUTINE, omp_get_teams_thread_limit, 0)
C_AND_FORTRAN(ROUTINE, omp_set_num_teams, 0)
C_AND_FORTRAN(ROUTINE, omp_set_teams_thread_limit, 0)
C_AND_FORTRAN(ROUTINE, omp_get_affinity_format, 0)
C_AND_FORTRAN(ROUTINE, omp_set_affinity_format, 0)
ROUTINE(omp_set_num_teams_8_, 0)
ROUTINE(omp_set_teams_thread_limit_8_, 0)

// From GCC 17; see identity.c.
#define DISTRIBUTE(name)                                                                                               \
    EXPORTED struct share name(uint64_t iterations)                                                                    \
    {                                                                                                                  \
        (void)iterations;                                                                                              \
        return (struct share){omp_get_num_teams(), omp_get_team_num()};                                                \
    }

#define FIRST_DIMENSION(name, others)                                                                                  \
    EXPORTED int name##_dim(int dimension)                                                                             \
    {                                                                                                                  \
        return dimension ? (others) : name();                                                                          \
    }

DISTRIBUTE(GOMP_distribute_static_worksharing)
DISTRIBUTE(GOMP_distribute_static_worksharing_start)
FIRST_DIMENSION(omp_get_num_teams, 1)
FIRST_DIMENSION(omp_get_team_num, 0)
FIRST_DIMENSION(omp_get_thread_limit, 1)

C_AND_FORTRAN(DISCLOSING_ROUTINE, omp_capture_affinity, 0)
C_AND_FORTRAN(DISCLOSING_ROUTINE, omp_display_affinity, 0)
