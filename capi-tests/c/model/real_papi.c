/* PAPI 7.2 counts ordinary events right on the model and in the guest, and goes wrong with top-down on Sapphire
 * Rapids in the ways that its users have reported from real hardware. */
#include "bare.h"

static const char *const topdown[] = {
    "perf::slots", "perf::topdown-retiring", "perf::topdown-bad-spec", "perf::topdown-fe-bound",
    "perf::topdown-be-bound", "INT_MISC:UOP_DROPPING", "perf_raw::r8400", "perf_raw::r8500",
    "perf_raw::r8600", "perf_raw::r8700",
};
static long long values[10];

/* Returns what PAPI_add_events does. */
static int build(int *set, const char *const *names, int count, int multiplexed) {
    int codes[10];
    INIT();
    OK(PAPI_multiplex_init());
    *set = PAPI_NULL;
    OK(PAPI_create_eventset(set));
    OK(PAPI_assign_eventset_component(*set, 0));
    if (multiplexed) OK(PAPI_set_multiplex(*set));
    for (int i = 0; i < count; i++) OK(PAPI_event_name_to_code(names[i], &codes[i]));
    return PAPI_add_events(*set, codes, count);
}

static void measure(const char *const *names, int count) {
    pmu_model_work stretch = {.ns = 80 * MS, .instructions = 123456789};
    int set;
    OK(build(&set, names, count, 0));
    OK(PAPI_start(set));
    pmu_model_run(&stretch);
    OK(PAPI_stop(set, values));
}

static void ordinary_events(void) {
    measure((const char *[]){"PAPI_TOT_INS", "PAPI_TOT_CYC", "PAPI_BR_INS"}, 3);
    CHECK(values[0] == 123456789 && values[1] == 160 * MS);
    CHECK_EQ(values[2], pmu_model_total("branches"));
}

static void one_event_when_multiplexed(void) {
    int set;
    CHECK_EQ(build(&set, topdown, 10, 1), 1);
}

static void four_equal_shares(void) {
    measure(topdown, 10);
    double sum = (double)values[1] + values[2] + values[3] + values[4];
    for (int i = 1; i <= 4; i++) CHECK_NEAR(values[i] / sum, 0.25, 0.001);
    CHECK(llabs(values[1]) > 100 * (long long)pmu_model_total("slots"));
}

static void sane_without_rdpmc(void) {
    measure(topdown, 10);
    CHECK_NEAR(values[0], pmu_model_total("slots"), 2);
    CHECK_NEAR(values[1], 0.4 * values[0], values[0] / 255.0);
    CHECK_NEAR(values[4], 0.3 * values[0], values[0] / 255.0);
}

static void backend_bound_reads_zero(void) {
    measure((const char *[]){"TOPDOWN:BACKEND_BOUND_SLOTS", "TOPDOWN:MEMORY_BOUND_SLOTS",
                             "TOPDOWN:BR_MISPREDICT_SLOTS", "perf_raw::r02a4"},
            4);
    /* The newest kernels give libpfm4's first code to the fixed counter of cycles, which is no better. */
    CHECK(values[0] == 0 || (pmu_model_in_guest() && values[0] == (long long)pmu_model_total("cycles")));
    CHECK(values[1] == 0 && values[2] == 0);
    CHECK(values[3] > 0 && values[3] == (long long)pmu_model_total("backend_bound"));
}

CASES(CASE(ordinary_events), CASE(one_event_when_multiplexed), CASE(four_equal_shares),
      CASE(sane_without_rdpmc), CASE(backend_bound_reads_zero))
