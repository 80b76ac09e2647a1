/* A CPU's table against the model's truth.
 * Usage: cpus presets | cpus topdown SIBLING_BUSY [TOTAL] | cpus flops WIDEST fma|plain PRESET... */
#include "check.h"

#include <math.h>

#include "../model/pmu_model.h"

static int set_of(const char *name) {
    int set = PAPI_NULL;
    CHECK_EQ(PAPI_create_eventset(&set), PAPI_OK);
    if (PAPI_add_named_event(set, name) != PAPI_OK) FAIL("%s cannot be added", name);
    return set;
}

static void expect(const char *name, const pmu_model_work *work, long long truth) {
    int set = set_of(name);
    long long value = -1;
    CHECK_EQ(PAPI_start(set), PAPI_OK);
    pmu_model_run(work);
    CHECK_EQ(PAPI_stop(set, &value), PAPI_OK);
    if (value != truth) FAIL("%s is %lld, not %lld", name, value, truth);
    CHECK_EQ(PAPI_cleanup_eventset(set), PAPI_OK);
}

/* Each precision and width on its own, plain and fused, up to what the CPU has. */
static void flops(int widest, int has_fma, char **presets) {
    for (; *presets; presets++) {
        for (int precision = PMU_MODEL_SINGLE; precision <= PMU_MODEL_DOUBLE; precision++) {
            const char *other = precision == PMU_MODEL_SINGLE ? "PAPI_DP_OPS" : "PAPI_SP_OPS";
            for (int width = 0; width == 0 || 64 << width <= widest; width++) {
                int lanes = width ? (64 << width) / (16 << precision) : 1;
                pmu_model_work work = {0};
                work.fp[precision][width] = 1000;
                work.fma[precision][width] = has_fma ? 30 : 0;
                expect(*presets, &work, strcmp(*presets, other) ? lanes * (1000 + has_fma * 60) : 0);
            }
        }
    }
}

static void presets(void) {
    pmu_model_work work = {.instructions = 900000, .branches = 70000, .taken_branches = 50000,
                           .branch_misses = 600, .loads = 200000, .stores = 80000,
                           .l1_misses = 9000, .l2_misses = 4000, .l3_misses = 1000,
                           .icache_misses = 300, .dtlb_misses = 200, .itlb_misses = 20};
    expect("PAPI_TOT_CYC", &work, 2000000);
    expect("PAPI_REF_CYC", &work, 2000000);
    expect("PAPI_TOT_INS", &work, 900000);
    expect("PAPI_BR_INS", &work, 70000);
    expect("PAPI_BR_NTK", &work, 20000);
    expect("PAPI_BR_MSP", &work, 600);
    expect("PAPI_LD_INS", &work, 200000);
    expect("PAPI_SR_INS", &work, 80000);
    expect("PAPI_LST_INS", &work, 280000);
    expect("PAPI_L1_DCM", &work, 9000);
    expect("PAPI_L1_ICM", &work, 300);
    expect("PAPI_L2_DCM", &work, 4000);
    expect("PAPI_TLB_DM", &work, 200);
    expect("PAPI_TLB_IM", &work, 20);
}

/* Prints the shares that the CPU lacks. The level-1 shares should add up to `total`. */
static void topdown(double sibling_busy, double total) {
    static const char *const names[12] = {
        "RETIRING",  "BAD_SPEC",  "FE_BOUND",  "BE_BOUND",       "HEAVY_OPS",  "BR_MISPREDICT",
        "FETCH_LAT", "MEM_BOUND", "LIGHT_OPS", "MACHINE_CLEARS", "FETCH_BAND", "CORE_BOUND"};
    static const double mixes[][8] = {{0.40, 0.10, 0.20, 0.30, 0.10, 0.07, 0.12, 0.20},
                                      {0.15, 0.04, 0.06, 0.75, 0.02, 0.03, 0.02, 0.60},
                                      {0.60, 0.20, 0.10, 0.10, 0.05, 0.18, 0.05, 0.02}};
    int set = PAPI_NULL;
    CHECK_EQ(PAPI_create_eventset(&set), PAPI_OK);
    for (int share = 0; share < 12; share++) {
        char name[64];
        snprintf(name, sizeof name, "topdown:::TOPDOWN_%s_PERC", names[share]);
        CHECK_EQ(PAPI_add_named_event(set, name), PAPI_OK);
    }
    for (int mix = 0; mix < 3; mix++) {
        const double *truth = mixes[mix];
        pmu_model_work work = {.ns = 100000000, .retiring = truth[0], .bad_speculation = truth[1],
                               .frontend_bound = truth[2], .backend_bound = truth[3],
                               .heavy_operations = truth[4], .branch_mispredicts = truth[5],
                               .fetch_latency = truth[6], .memory_bound = truth[7],
                               .dropped = 0.02, .sibling_busy = sibling_busy};
        long long values[12];
        CHECK_EQ(PAPI_start(set), PAPI_OK);
        pmu_model_run(&work);
        CHECK_EQ(PAPI_stop(set, values), PAPI_OK);
        for (int share = 0; share < 12; share++) {
            double found, wanted = total * (share < 8 ? truth[share] : truth[share - 8] - truth[share - 4]);
            memcpy(&found, &values[share], sizeof found);
            if (isnan(found) && mix == 0) printf("%s ", names[share]);
            if (found < wanted - 1 || found > wanted + 1)
                FAIL("%s of mix %d is %.2f, not %.2f", names[share], mix, found, wanted);
        }
    }
}

int main(int argc, char **argv) {
    CHECK(argc > 1 && pmu_model_present());
    CHECK_EQ(PAPI_library_init(PAPI_VER_CURRENT), PAPI_VER_CURRENT);
    if (getenv("ON_LAST_CPU")) pmu_model_move(pmu_model_get("cpus") - 1);
    if (!strcmp(argv[1], "flops"))
        flops(atoi(argv[2]), !strcmp(argv[3], "fma"), argv + 4);
    else if (!strcmp(argv[1], "topdown"))
        topdown(atof(argv[2]), argc > 3 ? atof(argv[3]) : 100);
    else
        presets();
    return 0;
}
