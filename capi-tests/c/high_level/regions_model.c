/* Regions around modelled work, as the scenario in argv[1] says. The caller checks the report. */
#include "check.h"
#include "pmu_model.h"

static void region(const char *name, const pmu_model_work *work) {
    OK(PAPI_hl_region_begin(name));
    pmu_model_run(work);
    OK(PAPI_hl_region_end(name));
}

/* Each call is a tenth of a turn on the counters. */
static void short_calls(void) {
    pmu_model_work work = {.ns = 100000, .instructions = 200000, .branches = 30000, .loads = 50000};
    work.fma[PMU_MODEL_DOUBLE][PMU_MODEL_256] = 1000;
    region("once", &work);
    for (int i = 0; i < 1000; i++) region("step", &work);
}

static void top_down(void) {
    pmu_model_work fast = {
        .ns = 20000000, .retiring = .7, .bad_speculation = .1, .frontend_bound = .1, .backend_bound = .1};
    pmu_model_work slow = {
        .ns = 60000000, .retiring = .1, .bad_speculation = .1, .frontend_bound = .1, .backend_bound = .7};
    OK(PAPI_hl_region_begin("both"));
    region("fast", &fast);
    region("slow", &slow);
    OK(PAPI_hl_region_end("both"));
}

static void lost(void) {
    pmu_model_work work = {.instructions = 5000};
    region("work", &work);
    pmu_model_fail("read", 2, PMU_MODEL_SHORT_READ);
    region("work", &work);
    region("work", &work);
}

/* The regions' events and a FLOP rate do not fit the counters together. */
static void crowded(void) {
    pmu_model_work work = {.instructions = 5000};
    int set = PAPI_NULL;
    float real, cpu, rate;
    long long count;
    work.fp[PMU_MODEL_DOUBLE][PMU_MODEL_SCALAR] = 700;
    for (int i = 0; i < 2; i++) {
        region("between rates", &work);
        OK(PAPI_flops_rate(PAPI_DP_OPS, &real, &cpu, &count, &rate));
        pmu_model_run(&work);
        OK(PAPI_flops_rate(PAPI_DP_OPS, &real, &cpu, &count, &rate));
        CHECK_EQ(count, 700);
    }
    OK(PAPI_rate_stop());
    OK(PAPI_create_eventset(&set));
    OK(PAPI_add_event(set, PAPI_DP_OPS));
    OK(PAPI_start(set));
    region("crowded out", &work);
    OK(PAPI_stop(set, &count));
    CHECK_EQ(count, 700);
    region("afterwards", &work);
}

int main(int argc, char **argv) {
    CHECK(argc == 2 && pmu_model_present());
    if (!strcmp(argv[1], "short_calls")) short_calls();
    if (!strcmp(argv[1], "top_down")) top_down();
    if (!strcmp(argv[1], "lost")) lost();
    if (!strcmp(argv[1], "crowded")) crowded();
    return 0;
}
