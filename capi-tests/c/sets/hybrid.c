/* A thread that moves between the core types of the model's Alder Lake. */
#include "sets.h"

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

int main(void) {
    INIT();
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
