/* perf's user_time and system_time, against the thread's own CPU clock. */
#include "check.h"

#include <time.h>

static long long thread_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1000000000LL + now.tv_nsec;
}

int main(void) {
    long long values[2], start, spent;
    volatile int spin;
    int set = PAPI_NULL;
    INIT();
    OK(PAPI_create_eventset(&set));
    OK(PAPI_add_named_event(set, "user_time"));
    OK(PAPI_add_named_event(set, "system_time"));
    start = thread_ns();
    OK(PAPI_start(set));
    while (thread_ns() - start < 100000000)
        for (spin = 0; spin < 100000; spin++) continue;
    OK(PAPI_stop(set, values));
    spent = thread_ns() - start;
    /* getrusage may lag by a tick of 10 ms at either end. */
    CHECK(llabs(values[0] + values[1] - spent) < 11000000);
    CHECK(values[0] > 2 * values[1]);
    return 0;
}
