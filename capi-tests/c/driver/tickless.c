/* On a nohz_full core, CPU 1, the kernel pauses even slow sampling: it counts overflows between ticks. */
#include "sets.h"

#include "mixes.h"

#include <sched.h>

static volatile long calls;

static void count_call(int set, void *address, long long vector, void *context) {
    (void)set, (void)address, (void)vector, (void)context;
    calls++;
}

int main(void) {
    long long cycles;
    cpu_set_t cpus;
    CPU_ZERO(&cpus);
    CPU_SET(1, &cpus);
    CHECK(!sched_setaffinity(0, sizeof cpus, &cpus));
    INIT();
    int set = set_with("PAPI_TOT_CYC");
    MUST(PAPI_overflow(set, PAPI_TOT_CYC, 5 * MS, 0, count_call));
    MUST(PAPI_start(set));
    run_mix(TYPICAL, 4000 * MS);
    MUST(PAPI_stop(set, &cycles));
    /* That some are missing shows that it was paused. */
    CHECK_BETWEEN(cycles, 7960 * MS, 8000 * MS - 1000);
    CHECK_EQ(calls, cycles / (5 * MS));
    return 0;
}
