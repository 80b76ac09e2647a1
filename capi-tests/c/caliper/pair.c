/* Slots and retiring alone, asked for twice through the profiler and then by the program itself.
 * Prints what came of each request. */
#include "sets.h"

#include "pmu_model.h"
#include "profiler.h"

static void report(profiler *p, int added) {
    const pmu_model_work work = {.ns = 50000000};
    double values[MOST_COUNTERS], before = pmu_model_total("slots");
    if (added != PAPI_OK) {
        REFUSED(added, PAPI_ENOSUPP, "share/papirus/caliper.json");
        CHECK_EQ(pmu_model_get("events"), 0);
        printf("refused ");
        return;
    }
    pmu_model_run(&work);
    profiler_snapshot(p, values);
    CHECK_EQ(values[0], pmu_model_total("slots") - before);
    CHECK_NEAR(values[1], .4 * values[0], values[0] / 255);
    profiler_close(p);
    printf("counted ");
}

int main(void) {
    profiler p;
    int codes[2];
    for (int time = 0; time < 2; time++) report(&p, profiler_open(&p, NULL, 0));
    p = (profiler){.set = set_of(NULL, 0, 0), .count = 2};
    MUST(PAPI_event_name_to_code("perf::slots", &codes[0]));
    MUST(PAPI_event_name_to_code("perf::topdown-retiring", &codes[1]));
    int added = PAPI_add_events(p.set, codes, 2);
    report(&p, added == PAPI_OK ? PAPI_start(p.set) : added);
    return 0;
}
