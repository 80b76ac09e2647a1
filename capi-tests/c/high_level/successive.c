/* Four threads, each joined before the next begins, do the work of known_work.h in a region. */
#include "check.h"

#include <pthread.h>
#include <unistd.h>

#include "known_work.h"

static void *work(void *unused) {
    CHECK_EQ(PAPI_hl_region_begin("work"), PAPI_OK);
    known_work();
    /* Declared work takes no real time. */
    usleep(100000);
    CHECK_EQ(PAPI_hl_region_end("work"), PAPI_OK);
    return unused;
}

int main(void) {
    for (int made = 0; made < 4; made++) {
        pthread_t thread;
        CHECK_EQ(pthread_create(&thread, NULL, work, NULL), 0);
        CHECK_EQ(pthread_join(thread, NULL), 0);
    }
    return 0;
}
