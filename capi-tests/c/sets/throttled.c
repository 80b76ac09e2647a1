/* A counter that the kernel pauses for overflowing too often gives an error, and no low count.
 * Needs a kernel that allows some ten overflows in a tick: the model, or the Arm guest. */
#include "sets.h"

#ifdef __x86_64__
#include "pmu_model.h"

static void work(long cycles) {
    pmu_model_work work = {.ns = cycles / 2};
    pmu_model_run(&work);
}
#else
/* The emulator takes a cycle for each instruction. */
static void work(long cycles) {
    __asm__ __volatile__("1: subs %0, %0, #2; b.gt 1b" : "+r"(cycles) : : "cc");
}
#endif

enum { MILLION = 1000000, TOO_OFTEN = 20000, SELDOM = 5 * MILLION };

static volatile long calls;

static void count_call(int set, void *address, long long vector, void *context) {
    (void)set, (void)address, (void)vector, (void)context;
    calls++;
}

static void check(const char *const *names, int position, int multiplexed) {
    int set = set_of(names, 2, multiplexed);
    long long values[2];
    MUST(PAPI_overflow(set, PAPI_TOT_CYC, TOO_OFTEN, 0, count_call));
    /* However many pauses there are. */
    for (int millions = 4; millions < 20; millions++) {
        MUST(PAPI_start(set));
        work(millions * MILLION);
        REFUSED(PAPI_read(set, values), PAPI_ECLOST, "perf_event_max_sample_rate");
        REFUSED(PAPI_accum(set, values), PAPI_ECLOST, "raise the threshold");
        REFUSED(PAPI_stop(set, values), PAPI_ECLOST, "paused");
    }

    /* Too short to be paused, so the last run's pauses must not count against it. */
    MUST(PAPI_start(set));
    work(TOO_OFTEN / 2);
    MUST(PAPI_stop(set, values));
    CHECK_NEAR(values[position], TOO_OFTEN / 2, 2000);

    /* Long enough to go round the ring buffer. */
    MUST(PAPI_overflow(set, PAPI_TOT_CYC, SELDOM, 0, count_call));
    calls = 0;
    MUST(PAPI_start(set));
    work(100L * SELDOM + SELDOM / 2);
    MUST(PAPI_stop(set, values));
    CHECK_EQ(calls, 100);
    CHECK_NEAR(values[position], 100.5 * SELDOM, MILLION);
    discard(set);
}

int main(void) {
    static const char *const NAMES[] = {"PAPI_TOT_CYC", "PAPI_TOT_INS", "PAPI_TOT_CYC"};
    INIT();
    int descriptors = open_descriptors();
    for (int position = 0; position < 2; position++)
        for (int multiplexed = 0; multiplexed < 2; multiplexed++) check(NAMES + position, position, multiplexed);
    CHECK_EQ(open_descriptors(), descriptors);
#ifdef __x86_64__
    CHECK_EQ(pmu_model_get("pages"), 0);
#endif
    return 0;
}
