/* Each timer lies between two readings of the kernel's matching clock. */
#include "check.h"
#include <time.h>

static long long now(clockid_t clock) {
    struct timespec t;
    clock_gettime(clock, &t);
    return t.tv_sec * 1000000000LL + t.tv_nsec;
}

int main(void) {
    long long real = PAPI_get_real_nsec(), usec = PAPI_get_real_usec(), cycles = PAPI_get_real_cyc();
    long long before = now(CLOCK_MONOTONIC), least, ours;
    CHECK_NEAR(real / 1e9, now(CLOCK_REALTIME) / 1e9, 60);
    usleep(20000);
    least = now(CLOCK_MONOTONIC) - before;
    CHECK(PAPI_get_real_nsec() - real >= least);
    CHECK(PAPI_get_real_usec() - usec >= least / 1000);
    CHECK(PAPI_get_real_cyc() > cycles);

    before = PAPI_get_real_nsec();
    ours = PAPI_get_real_usec();
    CHECK_BETWEEN(ours, before / 1000, PAPI_get_real_nsec() / 1000);

    before = now(CLOCK_THREAD_CPUTIME_ID);
    ours = PAPI_get_virt_nsec();
    CHECK_BETWEEN(ours, before, now(CLOCK_THREAD_CPUTIME_ID));
    ours = PAPI_get_virt_usec();
    CHECK_BETWEEN(ours, before / 1000, now(CLOCK_THREAD_CPUTIME_ID) / 1000);
    return 0;
}
