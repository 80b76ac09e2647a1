/* Virtual and tuned machines. */
#include "sets.h"

#include "cases.h"

static void check_counts(const char *name, const char *quantity) {
    long long value, before = pmu_model_total(quantity);
    int set = set_with(name);
    MUST(PAPI_start(set));
    run_mix(TYPICAL, 10 * MS);
    MUST(PAPI_stop(set, &value));
    /* Under a hypervisor, the code around the work counts 1 each time that it gets the counter. */
    CHECK_NEAR(value, pmu_model_total(quantity) - before, 10);
    discard(set);
}

static void check_refused(const char *name) {
    int set = set_of(NULL, 0, 0);
    CHECK(PAPI_add_named_event(set, name) != PAPI_OK);
    CHECK(*papirus_last_error());
    CHECK(PAPI_query_named_event(name) != PAPI_OK);
}

static void no_off_core_registers(void) {
    INIT();
    const PAPI_component_info_t *cpu = PAPI_get_component_info(0);
    CHECK(!cpu->disabled && cpu->num_native_events > 20 && cpu->num_preset_events > 10);
    check_refused("cpu/event=0x2a,umask=1,offcore_rsp=0x10001/");
    check_counts("PAPI_BR_INS", "branches");
}

static void filtered_events(void) {
    int level = pmu_model_get("filtered");
    INIT();
    level < 1 ? check_counts("PAPI_BR_INS", "branches") : check_refused("PAPI_BR_INS");
    level < 2 ? check_counts("PAPI_TOT_INS", "instructions") : check_refused("PAPI_TOT_INS");
}

static volatile long calls;

static void count_call(int set, void *address, long long vector, void *context) {
    (void)set, (void)address, (void)vector, (void)context;
    calls++;
}

/* Without a tick, the kernel never forgets the overflows that it has seen, and in time pauses the event. */
static void overflow_without_a_tick(void) {
    long long cycles;
    FILE *limit = fopen("/proc/sys/kernel/perf_event_max_sample_rate", "w");
    CHECK(limit && fputs("25000", limit) >= 0 && !fclose(limit));
    INIT();
    pmu_model_move(1);
    int set = set_with("PAPI_TOT_CYC");
    MUST(PAPI_overflow(set, PAPI_TOT_CYC, 20000000, 0, count_call));
    MUST(PAPI_start(set));
    run_mix(TYPICAL, 20000 * MS);
    MUST(PAPI_stop(set, &cycles));
    CHECK_NEAR(cycles, 40e9, 40e9 * .005);
    CHECK_NEAR(calls, 2000, 10);
}

/* Events of both kinds of core that name their PMU by its own type, which every kernel takes. */
static void multiplexed_on_two_kinds_of_core(void) {
    long long values[20];
    INIT();
    int set = set_of(NULL, 0, 1);
    for (int i = 0; i < LENGTH(values); i++) {
        char name[64];
        snprintf(name, sizeof name, "%s/event=0xc4,umask=%d/", i % 2 ? "cpu_atom" : "cpu_core", i / 2);
        MUST(PAPI_add_named_event(set, name));
    }
    MUST(PAPI_start(set));
    pmu_model_run(&(pmu_model_work){.ns = 900 * MS, .branches = 60000000});
    pmu_model_move(pmu_model_get("cpus") - 1);
    pmu_model_run(&(pmu_model_work){.ns = 600 * MS, .branches = 9000000});
    MUST(PAPI_stop(set, values));
    CHECK_NEAR(values[0], 60000000, 60000000 * .02);
    CHECK_NEAR(values[1], 9000000, 9000000 * .02);
}

/* One socket whose halves each have an L3 cache, and each name a CPU for the package's energy. */
static void instances_within_a_socket(void) {
    const int second = (pmu_model_get("cpus") + 1) / 2, cpus[] = {0, second, -1};
    const long long misses[] = {1000, 9000, 10000};
    INIT();
    for (int i = 0; i < LENGTH(cpus); i++) {
        int sets[] = {set_with("amd_l3/event=4,umask=1/"), set_with("rapl:::PACKAGE_ENERGY")};
        long long values[2], energy = pmu_model_total("package_energy");
        for (int set = 0; set < 2; set++) {
            PAPI_option_t option = {.cpu = {.eventset = sets[set], .cpu_num = cpus[i]}};
            if (cpus[i] >= 0) MUST(PAPI_set_opt(PAPI_CPU_ATTACH, &option));
            MUST(PAPI_start(sets[set]));
        }
        for (int half = 0; half < 2; half++) {
            pmu_model_move(cpus[half]);
            pmu_model_run(&(pmu_model_work){.ns = 10 * MS, .l3_misses = misses[half]});
        }
        for (int set = 0; set < 2; set++) {
            MUST(PAPI_stop(sets[set], &values[set]));
            discard(sets[set]);
        }
        CHECK_EQ(values[0], misses[i]);
        CHECK_NEAR(values[1], (pmu_model_total("package_energy") - energy) * 1e9 / 4294967296., 1);
    }
}

CASES(CASE(instances_within_a_socket), CASE(no_off_core_registers), CASE(filtered_events), CASE(overflow_without_a_tick),
      CASE(multiplexed_on_two_kinds_of_core))
