/* Makes the plug-in work while dlopen holds the loader's lock: on that thread, or on another that it waits for. */
#include "check.h"

#include <pthread.h>

void plugin_run(void);

static void *run(void *unused)
{
    plugin_run();
    return unused;
}

__attribute__((constructor)) static void run_while_loading(void)
{
#ifdef ON_OTHER_THREAD
    pthread_t thread;
    CHECK_EQ(pthread_create(&thread, NULL, run, NULL), 0);
    CHECK_EQ(pthread_join(thread, NULL), 0);
#else
    run(NULL);
#endif
}
