/* On a nohz_full core the kernel pauses even slow sampling for a tick now and then. The model pauses
 * for the rest of its millisecond at every overflow, which gives the same records. */
#include "sets.h"

#include "pmu_model.h"

enum { MILLISECOND = 1000000 };

static void ignore(int set, void *address, long long vector, void *context) {
    (void)set, (void)address, (void)vector, (void)context;
}

static void work(long milliseconds, long instructions) {
    pmu_model_run(&(pmu_model_work){.ns = milliseconds * MILLISECOND, .instructions = instructions});
}

int main(void) {
    long long count;
    INIT();
    int set = set_with("PAPI_TOT_INS");
    MUST(PAPI_overflow(set, PAPI_TOT_INS, 1000 * MILLISECOND, 0, ignore));

    /* A millisecond in each second. */
    MUST(PAPI_start(set));
    work(20500, 20500L * MILLISECOND);
    MUST(PAPI_read(set, &count));
    CHECK_BETWEEN(count, 20480L * MILLISECOND, 20499L * MILLISECOND);

    /* The time before a reset does not excuse a pause after it. */
    work(490, 490L * MILLISECOND);
    MUST(PAPI_reset(set));
    work(50, 50L * MILLISECOND);
    REFUSED(PAPI_read(set, &count), PAPI_ECLOST, "paused");
    work(900, 900L * MILLISECOND);
    MUST(PAPI_stop(set, &count));

    /* Nor does a long quiet time excuse the pauses in a burst. */
    MUST(PAPI_start(set));
    work(20000, 1000);
    work(3, 30000L * MILLISECOND);
    REFUSED(PAPI_stop(set, &count), PAPI_ECLOST, "paused");
    return 0;
}
