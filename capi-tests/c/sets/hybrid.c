/* A thread that moves between the core types of the model's Alder Lake. */
#include "sets.h"

#include <math.h>

#include "pmu_model.h"

static void work_on_both(void) {
    pmu_model_work fast = {.ns = 300000000, .instructions = 900000000, .branches = 60000000};
    pmu_model_work slow = {.ns = 100000000, .instructions = 50000000, .branches = 9000000};
    pmu_model_move(0);
    pmu_model_run(&fast);
    pmu_model_move(pmu_model_get("cpus") - 1);
    pmu_model_run(&slow);
}

static void count(int multiplexed, int others, double tolerance) {
    const char *const names[] = {"PAPI_TOT_INS", "PAPI_BR_INS", "cpu_atom/event=0xc4/", "cpu_core/event=0xc4/"};
    const double expected[] = {950000000, 69000000, 9000000, 60000000};
    long long values[32];
    int set = set_of(names, LENGTH(names), multiplexed);
    for (int i = 0; i < others; i++) {
        char name[40];
        snprintf(name, sizeof name, "%s/event=%d/", i % 2 ? "cpu_atom" : "cpu_core", 0xe1 + i / 2);
        MUST(PAPI_add_named_event(set, name));
    }
    for (int run = 0; run < 2; run++) {
        MUST(PAPI_start(set));
        work_on_both();
        MUST(PAPI_reset(set));
        work_on_both();
        MUST(PAPI_stop(set, values));
        for (int i = 0; i < LENGTH(names); i++) CHECK_NEAR(values[i], expected[i], expected[i] * tolerance);
    }
    discard(set);
}

/* Other users hold all six counters of the E-cores, so what the P-cores saw is only a part of the count.
 * A stay there of less than a round is no starvation, but leaves the same hole. */
static void kept_off_one_kind(long long ms_there) {
    const char *const names[] = {"PAPI_BR_INS", "cpu_core/event=0xc4/"};
    pmu_model_work work = {.ns = 200000000, .branches = 1000000};
    long long values[14];
    double reals[14], coverage[14];
    int set = set_of(names, LENGTH(names), 1);
    for (int i = 0; i < 12; i++) {
        char name[40];
        snprintf(name, sizeof name, "cpu_core/event=%d/", 0xe1 + i);
        MUST(PAPI_add_named_event(set, name));
    }
    pmu_model_move(0);
    MUST(PAPI_start(set));
    pmu_model_run(&work);
    pmu_model_set("held", 6);
    pmu_model_move(pmu_model_get("cpus") - 1);
    work.ns = ms_there * 1000000;
    pmu_model_run(&work);
    MUST(papirus_read_values(set, reals, coverage));
    CHECK(isnan(reals[0]) && coverage[0] == 0);
    CHECK_NEAR(reals[1], 1000000, 20000);
    if (ms_there < 20) {
        MUST(PAPI_read(set, values));
        MUST(papirus_get_coverage(set, coverage));
        CHECK_NEAR(values[0], 1000000, 20000);
        CHECK(coverage[0] == 0);
        pmu_model_set("held", 0);
        MUST(PAPI_stop(set, values));
    } else {
        REFUSED(PAPI_stop(set, values), PAPI_ECLOST, "never had a turn");
        CHECK_EQ(values[0], 0);
    }
    pmu_model_set("held", 0);
    discard(set);
}

int main(void) {
    INIT();
    kept_off_one_kind(200);
    kept_off_one_kind(15);
    for (int watchdog = 0; watchdog < 2; watchdog++) {
        pmu_model_set("watchdog", watchdog);
        for (int cpu = 0; cpu < 2; cpu++) {
            pmu_model_move(cpu * (pmu_model_get("cpus") - 1));
            count(0, 0, 0);
            count(1, 0, 0);
            count(1, 24, .02);
        }
    }
    return 0;
}
