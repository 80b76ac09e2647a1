/* Multiplexed counts, read more often than the groups rotate, as the work turns from busy to idle. */
#include "sets.h"

#include "pmu_model.h"

static const char *const NAMES[] = {"perf_raw::rc4", "perf_raw::rc5", "perf_raw::r81d0", "perf_raw::r82d0"};
static const pmu_model_work BUSY = {.ns = 300000, .instructions = 900000, .branches = 200000, .branch_misses = 9000,
                                    .loads = 300000, .stores = 100000};
static const pmu_model_work IDLE = {.ns = 300000, .instructions = 1000, .branches = PMU_MODEL_NONE,
                                    .branch_misses = PMU_MODEL_NONE, .taken_branches = PMU_MODEL_NONE,
                                    .loads = PMU_MODEL_NONE, .stores = PMU_MODEL_NONE};
static long long last[LENGTH(NAMES)];

static void read_often(int set, const pmu_model_work *work, int times) {
    long long values[LENGTH(NAMES)];
    while (times--) {
        pmu_model_run(work);
        MUST(PAPI_read(set, values));
        for (int i = 0; i < LENGTH(NAMES); i++) CHECK(values[i] >= last[i]);
        memcpy(last, values, sizeof last);
    }
}

int main(void) {
    int set;
    INIT();
    pmu_model_set("held", 7);
    set = set_of(NAMES, LENGTH(NAMES), 1);
    MUST(PAPI_start(set));
    read_often(set, &BUSY, 40);
    read_often(set, &IDLE, 40);
    read_often(set, &BUSY, 40);
    CHECK_NEAR(last[0], 80 * BUSY.branches, 20 * BUSY.branches);

    /* The rate before a reset fills no gap after it. */
    MUST(PAPI_reset(set));
    memset(last, 0, sizeof last);
    read_often(set, &IDLE, 40);
    for (int i = 0; i < LENGTH(NAMES); i++) CHECK_EQ(last[i], 0);
    return 0;
}
