/* FLOP presets and top-down shares against the truth, on whichever CPU the model plays.
 * Arguments: the FLOP presets that must exist (of "fds"), the widest vector, whether it has FMA, and
 * the shares that must exist, one letter each. The others must be refused, or read NaN. */
#include "sets.h"

#include <math.h>

#include "pmu_model.h"

static void flops(const char *present, int widest, int has_fma) {
    const char *const presets[] = {"PAPI_FP_OPS", "PAPI_DP_OPS", "PAPI_SP_OPS"};
    const char *const truths[] = {"flops", "flops_double", "flops_single"};
    for (int i = 0; i < 3; i++) {
        int set = set_of(NULL, 0, 1);
        if (!strchr(present, "fds"[i])) {
            CHECK_EQ(PAPI_query_named_event(presets[i]), PAPI_ENOEVNT);
            REFUSED(PAPI_add_named_event(set, presets[i]), PAPI_ENOEVNT, presets[i]);
            continue;
        }
        MUST(PAPI_add_named_event(set, presets[i]));
        /* Each precision alone, then both where the counters can tell them apart. */
        for (int precisions = 1; precisions <= (has_fma ? 3 : 2); precisions++) {
            pmu_model_work work = {.ns = 200000000};
            long long value, before = pmu_model_total(truths[i]);
            double coverage;
            for (int precision = PMU_MODEL_SINGLE; precision <= PMU_MODEL_DOUBLE; precision++)
                for (int width = 0; width <= widest && precisions & precision; width++) {
                    work.fp[precision][width] = 1000000 + 70000 * width + 3000 * precision;
                    work.fma[precision][width] = has_fma * (500000 + 11000 * width + 100 * precision);
                }
            MUST(PAPI_start(set));
            pmu_model_run(&work);
            MUST(PAPI_stop(set, &value));
            MUST(papirus_get_coverage(set, &coverage));
            CHECK_NEAR(value, pmu_model_total(truths[i]) - before, coverage < 1 ? value * .001 : 0);
        }
        discard(set);
    }
}

static void shares(const char *present) {
    const char *const names[] = {"RETIRING", "BAD_SPEC", "FE_BOUND", "BE_BOUND", "HEAVY_OPS", "LIGHT_OPS",
                                 "BR_MISPREDICT", "MACHINE_CLEARS", "FETCH_LAT", "FETCH_BAND", "MEM_BOUND",
                                 "CORE_BOUND"};
    const pmu_model_work works[] = {
        {.ns = 300000000, .retiring = .2, .bad_speculation = .05, .frontend_bound = .1, .backend_bound = .65,
         .heavy_operations = .03, .branch_mispredicts = .04, .fetch_latency = .06, .memory_bound = .5},
        {.ns = 200000000, .retiring = .4, .bad_speculation = .25, .frontend_bound = .2, .backend_bound = .15,
         .heavy_operations = .1, .branch_mispredicts = .2, .fetch_latency = .15, .memory_bound = .05,
         .dropped = .03, .sibling_busy = .6}};
    long long values[12];
    int set = set_of(NULL, 0, 0);
    for (int i = 0; i < 12; i++) {
        char name[64];
        snprintf(name, sizeof name, "topdown:::TOPDOWN_%s_PERC", names[i]);
        if (!*present) {
            REFUSED(PAPI_add_named_event(set, name), PAPI_ENOEVNT, "slots");
            return;
        }
        MUST(PAPI_add_named_event(set, name));
    }
    MUST(PAPI_start(set));
    for (const pmu_model_work *w = works; w < works + 2; w++) {
        const double truth[] = {w->retiring, w->bad_speculation, w->frontend_bound, w->backend_bound,
                                w->heavy_operations, w->retiring - w->heavy_operations,
                                w->branch_mispredicts, w->bad_speculation - w->branch_mispredicts,
                                w->fetch_latency, w->frontend_bound - w->fetch_latency,
                                w->memory_bound, w->backend_bound - w->memory_bound};
        /* AMD's shares are of the core's slots, and leave a fifth for the other thread. */
        double own = strstr(getenv("PMU_MODEL"), "zen") && pmu_model_get("smt") ? 1 - w->sibling_busy / 2 : 1;
        MUST(PAPI_reset(set));
        pmu_model_run(w);
        MUST(PAPI_read(set, values));
        for (int i = 0; i < 12; i++) {
            double share = as_double(values[i]), expected = strchr(present, "rbfehlpcawmo"[i]) ? 100 * own * truth[i] : NAN;
            if (isnan(expected) ? !isnan(share) : !(fabs(share - expected) <= 1))
                FAIL("%s is %.2f, not %.2f", names[i], share, expected);
        }
        /* Too short to measure. */
        MUST(PAPI_reset(set));
        MUST(PAPI_read(set, values));
        for (int i = 0; i < 12; i++) CHECK(!strchr(present, "rbfehlpcawmo"[i]) || isfinite(as_double(values[i])));
    }
    MUST(PAPI_stop(set, NULL));
}

int main(int count, char **arguments) {
    CHECK(count == 5 || count == 6);
    INIT();
    if (count == 6) pmu_model_move(pmu_model_get("cpus") - 1);
    flops(arguments[1], atoi(arguments[2]), atoi(arguments[3]));
    shares(arguments[4]);
    return 0;
}
