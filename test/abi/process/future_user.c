#include "work.h"

int GOMP_future(void);

int main(void)
{
    do_work();
    CHECK_EQ(GOMP_future(), 99);
    return 0;
}
