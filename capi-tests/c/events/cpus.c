/* A CPU's table against the model's truth.
 * Usage: cpus presets | cpus caches | cpus flops WIDEST fma|plain PRESET... | cpus topdown SIBLING_BUSY... */
#include "sets.h"

#include <math.h>

#include "pmu_model.h"

/* The count is exact, or within 0.1% if its terms took turns. */
static void expect_in(int set, const char *name, const pmu_model_work *work, long long truth) {
    long long value = -1;
    double coverage;
    MUST(PAPI_start(set));
    pmu_model_run(work);
    MUST(PAPI_stop(set, &value));
    MUST(papirus_get_coverage(set, &coverage));
    CHECK(coverage == 1 || PAPI_get_multiplex(set));
    if (llabs(value - truth) > (coverage < 1 ? truth / 1000 : 0)) FAIL("%s is %lld, not %lld", name, value, truth);
    discard(set);
}

static void expect(const char *name, const pmu_model_work *work, long long truth) {
    expect_in(set_with(name), name, work, truth);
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

/* The four that PAPI counts together on Sapphire Rapids, where they have four counters between them. */
static void caches(void) {
    int codes[] = {PAPI_L1_DCM, PAPI_L2_DCA, PAPI_L2_DCM, PAPI_LD_INS}, set = PAPI_NULL;
    pmu_model_work work = {.instructions = 900000, .loads = 200000, .l1_misses = 9000, .l2_misses = 4000};
    long long values[4];
    MUST(PAPI_create_eventset(&set));
    MUST(PAPI_add_events(set, codes, 4));
    MUST(PAPI_start(set));
    pmu_model_run(&work);
    MUST(PAPI_stop(set, values));
    CHECK_EQ(values[0], 9000);
    CHECK_EQ(values[1], 9000);
    CHECK_EQ(values[2], 4000);
    CHECK_EQ(values[3], 200000);
}

static long long lanes(int precision, int width) { return width ? (64 << width) / (16 << precision) : 1; }

/* Each precision and width on its own; then in a multiplexed set, all widths of each precision, and of
 * both where the counters can tell them apart, which is on the CPUs with FMA. */
static void operations(const char *preset, int widest, int has_fma) {
    int counted = strstr(preset, "_SP_") ? PMU_MODEL_SINGLE : strstr(preset, "_DP_") ? PMU_MODEL_DOUBLE : 3;
    for (int precisions = 1; precisions <= (has_fma ? 3 : 2); precisions++) {
        pmu_model_work mix = {.ns = 200000000};
        long long truth = 0;
        for (int precision = PMU_MODEL_SINGLE; precision <= PMU_MODEL_DOUBLE; precision++)
            for (int width = 0; 64 << width <= widest && precisions & precision; width++) {
                long long weight = counted & precision ? lanes(precision, width) : 0;
                pmu_model_work alone = {0};
                alone.fp[precision][width] = 1000;
                alone.fma[precision][width] = has_fma * 30;
                if (precisions == precision) expect(preset, &alone, weight * (1000 + has_fma * 60));
                mix.fp[precision][width] = 1000000 + 70000 * width + 3000 * precision;
                mix.fma[precision][width] = has_fma * (500000 + 11000 * width + 100 * precision);
                truth += weight * (mix.fp[precision][width] + 2 * mix.fma[precision][width]);
            }
        expect_in(set_of(&preset, 1, 1), preset, &mix, truth);
    }
}

/* Of the three presets for operations, those that are not `present` must be refused. */
static void flops(int widest, int has_fma, char **present) {
    const char *const all[] = {"PAPI_FP_OPS", "PAPI_DP_OPS", "PAPI_SP_OPS"};
    for (char **preset = present; *preset; preset++) operations(*preset, widest, has_fma);
    for (int i = 0; i < LENGTH(all); i++) {
        char **preset = present;
        while (*preset && strcmp(*preset, all[i])) preset++;
        if (*preset) continue;
        CHECK_EQ(PAPI_query_named_event(all[i]), PAPI_ENOEVNT);
        REFUSED(PAPI_add_named_event(set_of(NULL, 0, 1), all[i]), PAPI_ENOEVNT, all[i]);
    }
}

static const char *const shares[12] = {"RETIRING",  "BAD_SPEC",       "FE_BOUND",   "BE_BOUND",
                                       "HEAVY_OPS", "BR_MISPREDICT",  "FETCH_LAT",  "MEM_BOUND",
                                       "LIGHT_OPS", "MACHINE_CLEARS", "FETCH_BAND", "CORE_BOUND"};

/* The first eight shares, and the part that is dropped. */
static const double mixes[][9] = {{0.40, 0.10, 0.20, 0.30, 0.10, 0.07, 0.12, 0.20, 0.02},
                                  {0.15, 0.04, 0.06, 0.75, 0.02, 0.03, 0.02, 0.60, 0.02},
                                  {0.60, 0.20, 0.10, 0.10, 0.05, 0.18, 0.05, 0.02, 0.02},
                                  {0.20, 0.05, 0.10, 0.65, 0.03, 0.04, 0.06, 0.50, 0},
                                  {0.40, 0.25, 0.20, 0.15, 0.10, 0.20, 0.15, 0.05, 0.03}};

static void run_mix(const double *mix, double sibling_busy) {
    pmu_model_work work = {.ns = 100000000, .retiring = mix[0], .bad_speculation = mix[1],
                           .frontend_bound = mix[2], .backend_bound = mix[3], .heavy_operations = mix[4],
                           .branch_mispredicts = mix[5], .fetch_latency = mix[6], .memory_bound = mix[7],
                           .dropped = mix[8], .sibling_busy = sibling_busy};
    pmu_model_run(&work);
}

/* Returns a bit for each share that is NaN. The others are within one point. */
static int check_shares(const long long *values, const double *mix, double sibling_busy) {
    /* AMD's shares are of the core's slots, of which a busy sibling takes half. */
    int shares_slots = strstr(getenv("PMU_MODEL"), "zen") && pmu_model_get("smt"), lacking = 0;
    double total = shares_slots ? 100 - 50 * sibling_busy : 100;
    for (int share = 0; share < 12; share++) {
        double found = as_double(values[share]);
        double wanted = total * (share < 8 ? mix[share] : mix[share - 8] - mix[share - 4]);
        lacking |= !!isnan(found) << share;
        if (fabs(found - wanted) > 1)
            FAIL("%s is %.2f, not %.2f, with the sibling %g busy", shares[share], found, wanted, sibling_busy);
    }
    return lacking;
}

/* Prints the shares that the CPU lacks, or "refused". */
static void topdown(char **siblings) {
    int set = set_of(NULL, 0, 0), lacking = -1;
    long long values[12];
    for (int share = 0; share < 12; share++) {
        char name[64];
        snprintf(name, sizeof name, "topdown:::TOPDOWN_%s_PERC", shares[share]);
        if (share == 0 && PAPI_query_named_event(name) != PAPI_OK) {
            REFUSED(PAPI_add_named_event(set, name), PAPI_ENOEVNT, "slots");
            printf("refused");
            return;
        }
        MUST(PAPI_add_named_event(set, name));
    }
    for (; *siblings; siblings++) {
        double busy = atof(*siblings);
        for (int mix = 0; mix < LENGTH(mixes); mix++) {
            /* From a start to a stop. */
            MUST(PAPI_start(set));
            run_mix(mixes[mix], busy);
            MUST(PAPI_stop(set, values));
            if (lacking < 0) lacking = check_shares(values, mixes[mix], busy);
            CHECK_EQ(check_shares(values, mixes[mix], busy), lacking);
        }
        MUST(PAPI_start(set));
        for (int mix = 0; mix < LENGTH(mixes); mix++) {
            /* From a reset to a read; and then too short to measure. */
            MUST(PAPI_reset(set));
            run_mix(mixes[mix], busy);
            MUST(PAPI_read(set, values));
            CHECK_EQ(check_shares(values, mixes[mix], busy), lacking);
            MUST(PAPI_reset(set));
            MUST(PAPI_read(set, values));
            for (int share = 0; share < 12; share++) CHECK(lacking >> share & 1 || isfinite(as_double(values[share])));
        }
        MUST(PAPI_stop(set, NULL));
    }
    for (int share = 0; share < 12; share++)
        if (lacking >> share & 1) printf("%s ", shares[share]);
}

int main(int argc, char **argv) {
    CHECK(argc > 1 && pmu_model_present());
    INIT();
    if (getenv("ON_LAST_CPU")) pmu_model_move(pmu_model_get("cpus") - 1);
    if (!strcmp(argv[1], "flops"))
        flops(atoi(argv[2]), !strcmp(argv[3], "fma"), argv + 4);
    else if (!strcmp(argv[1], "topdown"))
        topdown(argv + 2);
    else if (!strcmp(argv[1], "caches"))
        caches();
    else
        presets();
    return 0;
}
