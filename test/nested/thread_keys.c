/* Members that turn out to keep state in their thread do not share it, in that region or in later ones. */
#include <omp.h>
#include <pthread.h>
#include <stdatomic.h>

#include "check.h"

enum { INNER = 5, ROUNDS = 3 };

int main(void)
{
    pthread_key_t key;
    CHECK(!pthread_key_create(&key, NULL));
    omp_set_max_active_levels(2);
    for (int round = 0; round < ROUNDS; round++) {
#pragma omp parallel
        {
            atomic_int arrived = 0;
#pragma omp parallel num_threads(INNER)
            {
                int mine;
                CHECK(!pthread_setspecific(key, &mine));
                for (arrived++; arrived < INNER;)
                    ;
                CHECK(pthread_getspecific(key) == &mine);
            }
        }
    }
    return 0;
}
