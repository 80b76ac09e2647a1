/* The plain counts of slots, taken as TAU and Score-P take counts: by subtracting reads, with no reset. */
#include "sets.h"

#include "pmu_model.h"

#define SLOTS(share) "topdown:::TOPDOWN_" share "SLOTS"
static const char *const events[] = {SLOTS(""), SLOTS("RETIRING_"), SLOTS("BAD_SPEC_"), SLOTS("FE_BOUND_"), SLOTS("BE_BOUND_")};
static const char *const quantities[] = {"slots", "retiring", "bad_speculation", "frontend_bound", "backend_bound"};
enum { EVENTS = LENGTH(events) };

static const pmu_model_work regions[] = {
    {.ns = 137000, .retiring = .1, .bad_speculation = .03, .frontend_bound = .05, .backend_bound = .82},
    {.ns = 2291000, .retiring = .62, .bad_speculation = .17, .frontend_bound = .13, .backend_bound = .08},
};

int main(void) {
    long long before[EVENTS] = {0}, after[EVENTS];
    double sums[LENGTH(regions)][EVENTS] = {{0}}, truth[LENGTH(regions)][EVENTS] = {{0}};
    int set = PAPI_NULL;
    INIT();
    MUST(PAPI_create_eventset(&set));
    for (int i = 0; i < EVENTS; i++) MUST(PAPI_add_named_event(set, events[i]));
    MUST(PAPI_start(set));
    for (int time = 0; time < 200; time++) {
        const int region = time % 2;
        pmu_model_move(time % 3 ? 0 : pmu_model_get("cpus") - 1);
        for (int i = 0; i < EVENTS; i++) truth[region][i] -= pmu_model_total(quantities[i]);
        pmu_model_run(&regions[region]);
        MUST(PAPI_read(set, after));
        for (int i = 0; i < EVENTS; i++) {
            truth[region][i] += pmu_model_total(quantities[i]);
            sums[region][i] += after[i] - before[i];
            before[i] = after[i];
        }
    }
    for (int region = 0; region < LENGTH(regions); region++)
        for (int i = 0; i < EVENTS; i++) CHECK_NEAR(sums[region][i], truth[region][i], truth[region][0] / 100);
    return 0;
}
