/* Regions of known work in two threads, for the tests of the tools that read reports.
 *
 * Thread t (1 or 2) passes through "solve" t times, and through the region that the argument names
 * once. The first also has "setup", with a read on the way. */
#include "check.h"

#include <pthread.h>
#include <stdint.h>
#include <time.h>

#include "pmu_model.h"

static const char *odd_name;

static void work(int pages, uint64_t milliseconds, double retiring) {
    touch_pages(pages);
    if (pmu_model_present()) {
        pmu_model_work steady = {.ns = milliseconds * 1000000, .instructions = milliseconds * 3000000};
        steady.fma[PMU_MODEL_DOUBLE][PMU_MODEL_256] = milliseconds * 500000;
        steady.retiring = retiring;
        steady.bad_speculation = 0.05;
        steady.frontend_bound = 0.1;
        steady.backend_bound = 0.85 - retiring;
        pmu_model_run(&steady);
    }
    nanosleep(&(struct timespec){.tv_nsec = (long)milliseconds * 1000000}, NULL);
}

static void *thread(void *number) {
    for (intptr_t call = 0; call < (intptr_t)number; call++) {
        OK(PAPI_hl_region_begin("solve"));
        work(1000, 30, 0.2);
        OK(PAPI_hl_region_end("solve"));
    }
    OK(PAPI_hl_region_begin(odd_name));
    work(100, 10, 0.7);
    OK(PAPI_hl_region_end(odd_name));
    OK(PAPI_hl_stop());
    return NULL;
}

int main(int argc, char **argv) {
    CHECK_EQ(argc, 2);
    odd_name = argv[1];
    OK(PAPI_hl_region_begin("setup"));
    work(200, 10, 0.5);
    OK(PAPI_hl_read("setup"));
    work(200, 10, 0.5);
    OK(PAPI_hl_region_end("setup"));

    pthread_t other;
    CHECK_EQ(pthread_create(&other, NULL, thread, (void *)2), 0);
    CHECK_EQ(pthread_join(other, NULL), 0);
    thread((void *)1);
    return 0;
}
