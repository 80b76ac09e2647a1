/* Direct reads on the model's Sapphire Rapids are exactly as right as read(). */
#include "sets.h"

#include <errno.h>
#include <pthread.h>

#include "pmu_model.h"

static const char *const NAMES[] = {"PAPI_TOT_INS", "PAPI_BR_INS"};
static long long instructions;

static void execute(unsigned long long count) {
    pmu_model_work work = {.instructions = count, .branches = 10};
    pmu_model_run(&work);
    instructions += count;
}

/* Reads the set, whose first event is instructions, and returns how many system calls that took. */
static long long read_and_check(int set) {
    long long values[32], reads = pmu_model_get("read");
    MUST(PAPI_read(set, values));
    CHECK_EQ(values[0], instructions);
    return pmu_model_get("read") - reads;
}

static void *read_elsewhere(void *set) {
    CHECK_EQ(read_and_check(*(int *)set), 1);
    return NULL;
}

static int started(int set) {
    instructions = 0;
    MUST(PAPI_start(set));
    execute(1000);
    return set;
}

static void finish(int set) {
    long long values[32];
    MUST(PAPI_stop(set, values));
    CHECK_EQ(values[0], instructions);
    discard(set);
}

static void wherever_the_page_allows(void) {
    long long sums[2] = {0};
    pthread_t thread;
    int set = started(set_of(NAMES, 2, 0));
    CHECK_EQ(read_and_check(set), 0);
    /* Past the 48 bits of the register, several times. */
    for (int i = 0; i < 9; i++) {
        execute((1ULL << 46) + 12345);
        CHECK_EQ(read_and_check(set), 0);
    }
    MUST(PAPI_reset(set));
    instructions = 0;
    execute(77);
    pmu_model_move(1);
    execute(23);
    MUST(PAPI_accum(set, sums));
    CHECK(sums[0] == 100 && sums[1] == 20);
    instructions = 0;
    execute(5);
    pmu_model_fail("rdpmc", 1, 0);
    CHECK_EQ(read_and_check(set), 0);
    CHECK(!pthread_create(&thread, NULL, read_elsewhere, &set) && !pthread_join(thread, NULL));
    execute(5);
    CHECK_EQ(read_and_check(set), 0);
    finish(set);
    CHECK_EQ(pmu_model_get("pages"), 0);
}

static void check_falls_back(int set) {
    long long executed = pmu_model_get("rdpmc");
    CHECK(read_and_check(started(set)) > 0);
    finish(set);
    CHECK_EQ(pmu_model_get("rdpmc"), executed);
}

static void nowhere_else(void) {
    const char *const topdown[] = {"PAPI_TOT_INS", "perf::topdown-retiring"};
    PAPI_option_t inherit;
    long long values[2];
    int set;
    check_falls_back(set_of(topdown, 2, 0));
    check_falls_back(set_of(NAMES, 2, 1));

    set = set_of(NAMES, 2, 0);
    MUST(papirus_set_direct_read(set, 0));
    check_falls_back(set);

    set = set_of(NAMES, 2, 0);
    MUST(PAPI_attach(set, getpid()));
    check_falls_back(set);

    inherit.inherit.eventset = set = set_of(NAMES, 2, 0);
    inherit.inherit.inherit = PAPI_INHERIT_ALL;
    MUST(PAPI_set_opt(PAPI_INHERIT, &inherit));
    check_falls_back(set);

    pmu_model_fail("mmap", -1, EPERM);
    check_falls_back(set_of(NAMES, 2, 0));
    pmu_model_fail("mmap", 0, 0);

    set = started(set_of(NAMES, 2, 0));
    pmu_model_fail("ioctl", 1, PMU_MODEL_EVICT);
    CHECK_EQ(PAPI_stop(set, values), PAPI_ECLOST);
    discard(set);

    pmu_model_set("rdpmc", 0);
    check_falls_back(set_of(NAMES, 2, 0));
}

int main(void) {
    INIT();
    wherever_the_page_allows();
    nowhere_else();
    return 0;
}
