/* The ten events of a Sapphire Rapids top-down analysis, against the model's truth. */
#include "sets.h"

#include "pmu_model.h"

enum { TOPDOWN = 10, ALL = 20 };

static struct event {
    const char *name;
    unsigned long long config;
} events[ALL] = {
    {"perf::slots", 0x400},
    {"perf::topdown-retiring", 0x8000},
    {"perf::topdown-bad-spec", 0x8100},
    {"perf::topdown-fe-bound", 0x8200},
    {"perf::topdown-be-bound", 0x8300},
    {"INT_MISC:UOP_DROPPING", 0x10ad},
    {"perf_raw::r8400", 0x8400},
    {"perf_raw::r8500", 0x8500},
    {"perf_raw::r8600", 0x8600},
    {"perf_raw::r8700", 0x8700},
    /* The first three are those that libpfm4 encodes wrongly. */
    {"TOPDOWN:BACKEND_BOUND_SLOTS", 0x2a4},
    {"TOPDOWN:MEMORY_BOUND_SLOTS", 0x10a4},
    {"TOPDOWN:BR_MISPREDICT_SLOTS", 0x8a4},
    {"TOPDOWN:BAD_SPEC_SLOTS", 0x4a4},
    {"BR_INST_RETIRED:ALL_BRANCHES", 0xc4},
    {"BR_MISP_RETIRED.ALL_BRANCHES", 0xc5},
    {"MEM_INST_RETIRED:ALL_LOADS", 0x81d0},
    {"MEM_INST_RETIRED:ALL_STORES", 0x82d0},
    {"MEM_LOAD_RETIRED:L1_MISS", 0x8d1},
    {"cpu/event=0xd1,umask=0x10/", 0x10d1},
};

static const pmu_model_work MEMORY_BOUND = {
    .ns = 400000000, .retiring = .21, .frontend_bound = .01, .backend_bound = .78,
    .heavy_operations = .02, .fetch_latency = .005, .memory_bound = .7};
static const pmu_model_work BRANCHY = {
    .ns = 300000000, .branches = 90000000, .retiring = .35, .bad_speculation = .3, .frontend_bound = .25,
    .backend_bound = .1, .heavy_operations = .05, .branch_mispredicts = .27, .fetch_latency = .2,
    .memory_bound = .03, .dropped = .04};

static unsigned long long truth[ALL], true_slots;

static void begin_interval(int count) {
    true_slots = pmu_model_total("slots");
    for (int i = 0; i < count; i++) truth[i] = pmu_model_truth(4, events[i].config);
}

static void check_interval(const long long *values, int count, int multiplexed) {
    double slots = pmu_model_total("slots") - true_slots;
    for (int i = 0; i < count; i++) {
        double expected = pmu_model_truth(4, events[i].config) - truth[i];
        double tolerance = events[i].config % 0x100 == 0 ? slots / 255 : multiplexed ? expected * .02 : 0;
        if (values[i] < expected - tolerance || values[i] > expected + tolerance)
            FAIL("%s is %lld, not %.0f", events[i].name, values[i], expected);
    }
}

static void regions(int count, int multiplexed) {
    long long values[ALL], sums[ALL] = {0};
    int set = set_of(NULL, 0, multiplexed);
    for (int i = 0; i < count; i++) MUST(PAPI_add_named_event(set, events[i].name));
    for (int run = 0; run < 2; run++) {
        MUST(PAPI_start(set));
        begin_interval(count);
        pmu_model_run(&MEMORY_BOUND);
        MUST(PAPI_read(set, values));
        check_interval(values, count, multiplexed);

        MUST(PAPI_reset(set));
        begin_interval(count);
        pmu_model_run(&BRANCHY);
        memset(sums, 0, sizeof sums);
        MUST(PAPI_accum(set, sums));
        check_interval(sums, count, multiplexed);

        begin_interval(count);
        pmu_model_run(&BRANCHY);
        MUST(PAPI_read(set, values));
        pmu_model_run(&MEMORY_BOUND);
        MUST(PAPI_stop(set, values));
        check_interval(values, count, multiplexed);
        pmu_model_run(&BRANCHY);
    }
    discard(set);
}

static void shuffle(int count) {
    for (int i = count - 1; i > 0; i--) {
        int other = rand() % (i + 1);
        struct event moved = events[i];
        events[i] = events[other];
        events[other] = moved;
    }
}

static void slots_is_added_unseen_and_names_share_counters(void) {
    const char *const names[] = {"topdown-mem-bound", "TOPDOWN_M:MEMORY_BOUND", " perf_raw::R8700 "};
    long long values[4] = {0, 0, 0, -1}, reads;
    int set = set_of(names, 3, 0);
    CHECK_EQ(PAPI_num_events(set), 3);
    /* The metric, slots, their witness and the timer that has the kernel read them. */
    CHECK_EQ(pmu_model_get("events"), 4);
    REFUSED(PAPI_add_named_event(set, names[0]), PAPI_ECNFLCT, "already");
    MUST(PAPI_start(set));
    pmu_model_run(&MEMORY_BOUND);
    reads = pmu_model_get("read");
    MUST(PAPI_read(set, values));
    CHECK_EQ(pmu_model_get("read") - reads, 1);
    CHECK(values[0] > 0 && values[0] == values[1] && values[1] == values[2] && values[3] == -1);
    MUST(PAPI_stop(set, NULL));
    discard(set);
}

int main(void) {
    INIT();
    srand(4);
    for (int order = 0; order < 6; order++) {
        regions(TOPDOWN, 0);
        regions(TOPDOWN, 1);
        shuffle(TOPDOWN);
    }
    for (int order = 0; order < 6; order++) {
        regions(ALL, 1);
        shuffle(ALL);
    }
    slots_is_added_unseen_and_names_share_counters();
    CHECK_EQ(pmu_model_get("rdpmc"), 0);
    return 0;
}
