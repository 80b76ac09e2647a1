/* N touched pages are exactly N page faults, through every counting call, on the real kernel. */
#include "sets.h"

#include <pthread.h>

static const char *const NAMES[] = {"perf::PAGE-FAULTS", "perf::TASK-CLOCK", "perf::MAJOR-FAULTS",
                                    "perf::MINOR-FAULTS"};

/* Checks the event at `at`, with no dry run of the library: its own first calls must not fault. */
static void count(int set, int at, long pages) {
    long long values[4] = {0}, sums[4] = {1000, 1000, 1000, 1000}, cycles = 0;
    touch_pages(1);
    OK(PAPI_start(set));
    touch_pages(pages);
    OK(PAPI_read(set, values));
    CHECK_EQ(values[at], pages);
    touch_pages(7);
    OK(PAPI_accum(set, sums));
    CHECK_EQ(sums[at], 1000 + pages + 7);
    touch_pages(11);
    OK(PAPI_read(set, values));
    CHECK_EQ(values[at], 11);
    OK(PAPI_reset(set));
    touch_pages(13);
    OK(PAPI_stop(set, values));
    CHECK_EQ(values[at], 13);

    touch_pages(17);
    OK(PAPI_read_ts(set, values, &cycles));
    CHECK_EQ(values[at], 13);
    CHECK(cycles > 0);
    OK(PAPI_start(set));
    touch_pages(19);
    OK(PAPI_stop(set, NULL));
    OK(PAPI_read(set, values));
    CHECK_EQ(values[at], 19);
    OK(PAPI_reset(set));
    OK(PAPI_read(set, values));
    CHECK_EQ(values[at], 0);
}

static void *every_shape(void *pages) {
    for (int multiplexed = 0; multiplexed < 2; multiplexed++) {
        int set = set_of(NAMES, 4, multiplexed);
        count(set, 0, (long)pages);
        count(set, 3, (long)pages);
        OK(PAPI_remove_named_event(set, NAMES[1]));
        count(set, 2, (long)pages);
        OK(PAPI_remove_named_event(set, NAMES[0]));
        count(set, 1, (long)pages);
        OK(PAPI_add_named_event(set, NAMES[0]));
        count(set, 2, (long)pages);
        /* A second name for a counter that is there already. */
        OK(PAPI_add_named_event(set, "perf::PERF_COUNT_SW_PAGE_FAULTS"));
        count(set, 3, (long)pages);
        count(set, 2, (long)pages);
        discard(set);
    }
    return NULL;
}

static void *count_given_set(void *set) {
    count(*(int *)set, 0, 50);
    return NULL;
}

int main(void) {
    pthread_t threads[4];
    int descriptors = open_descriptors(), set;
    INIT();
    every_shape((void *)1000);
    for (long i = 0; i < 4; i++) CHECK(!pthread_create(&threads[i], NULL, every_shape, (void *)(100 + i)));
    for (int i = 0; i < 4; i++) CHECK(!pthread_join(threads[i], NULL));

    /* A set counts the thread that starts it, even one that has an ended thread's pthread_t. */
    set = set_of(NAMES, 1, 0);
    for (int i = 0; i < 3; i++) {
        CHECK(!pthread_create(&threads[0], NULL, count_given_set, &set));
        CHECK(!pthread_join(threads[0], NULL));
    }
    count(set, 0, 60);
    PAPI_shutdown();
    CHECK_EQ(open_descriptors(), descriptors);
    return 0;
}
