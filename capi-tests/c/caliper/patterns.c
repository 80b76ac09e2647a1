/* The built-in ways of getting top-down shares that are not refused, on regions of known mixes. The argument picks one. */
#include "sets.h"

#include <math.h>
#include <pthread.h>

#include "pmu_model.h"
#include "profiler.h"

enum { RETIRING, BAD_SPEC, FRONTEND, BACKEND, HEAVY, MISPREDICTS, LATENCY, MEMORY, SHARES };

/* Two long regions, then two short ones in turn. Their lengths are no multiple of a rotation. */
static const pmu_model_work regions[] = {
    {.ns = 400000000, .retiring = .2, .bad_speculation = .05, .frontend_bound = .1, .backend_bound = .65,
     .heavy_operations = .03, .branch_mispredicts = .04, .fetch_latency = .06, .memory_bound = .5, .dropped = .01},
    {.ns = 300000000, .retiring = .7, .bad_speculation = .04, .frontend_bound = .06, .backend_bound = .2,
     .heavy_operations = .2, .branch_mispredicts = .02, .fetch_latency = .03, .memory_bound = .05, .dropped = .01},
    {.ns = 137000, .retiring = .3, .bad_speculation = .35, .frontend_bound = .2, .backend_bound = .15,
     .heavy_operations = .1, .branch_mispredicts = .3, .fetch_latency = .15, .memory_bound = .05, .dropped = .03},
    {.ns = 291000, .retiring = .25, .bad_speculation = .1, .frontend_bound = .55, .backend_bound = .1,
     .heavy_operations = .05, .branch_mispredicts = .06, .fetch_latency = .4, .memory_bound = .07, .dropped = .02},
};
static const int entries[] = {1, 1, 1000, 1000};

/* Releases 2.12 and 2.13 put sums of slots into Intel's formulas, and skip a region with a sum of 0. */
static void from_slots(const double *sums, double *shares) {
    const double *metrics = sums + 1, dropped = sums[9] / sums[0];
    double all = metrics[RETIRING] + metrics[BAD_SPEC] + metrics[FRONTEND] + metrics[BACKEND];
    for (int i = 0; i < 10; i++) CHECK(sums[i] > 0);
    for (int i = 0; i < SHARES; i++) shares[i] = metrics[i] / all;
    shares[FRONTEND] -= dropped;
    shares[LATENCY] -= dropped;
    shares[BAD_SPEC] += dropped;
}

/* A build for no particular CPU multiplexes Haswell's events. */
static void from_operations(const double *sums, double *shares) {
    const double slots = 4 * sums[0], undelivered = sums[1], recovery = sums[2], issued = sums[3], retired = sums[4];
    shares[RETIRING] = retired / slots;
    shares[BAD_SPEC] = (issued - retired + 4 * recovery) / slots;
    shares[FRONTEND] = undelivered / slots;
    shares[BACKEND] = 1 - shares[RETIRING] - shares[BAD_SPEC] - shares[FRONTEND];
}

#define HASWELL_LEVEL_1 \
    "CPU_CLK_THREAD_UNHALTED:THREAD_P,IDQ_UOPS_NOT_DELIVERED:CORE,INT_MISC:RECOVERY_CYCLES,UOPS_ISSUED:ANY," \
    "UOPS_RETIRED:RETIRE_SLOTS"

static const struct pattern {
    const char *name, *list;
    void (*derive)(const double *sums, double *shares);
    int shares, multiplexed;
} patterns[] = {
    {"slots",
     "perf::slots,perf::topdown-retiring,perf::topdown-bad-spec,perf::topdown-fe-bound,perf::topdown-be-bound,"
     "perf_raw::r8400,perf_raw::r8500,perf_raw::r8600,perf_raw::r8700,INT_MISC:UOP_DROPPING",
     from_slots, SHARES, 0},
    {"haswell", HASWELL_LEVEL_1, from_operations, HEAVY, 1},
    {"haswell-all",
     HASWELL_LEVEL_1 ",BR_MISP_RETIRED:ALL_BRANCHES,MACHINE_CLEARS:COUNT,MEM_LOAD_UOPS_RETIRED:L3_HIT,"
     "MEM_LOAD_UOPS_RETIRED:L3_MISS,UOPS_EXECUTED:CORE_CYCLES_GE_1,UOPS_EXECUTED:CORE_CYCLES_GE_2,"
     "IDQ_UOPS_NOT_DELIVERED:CYCLES_0_UOPS_DELIV_CORE,CYCLE_ACTIVITY:CYCLES_NO_EXECUTE,"
     "CYCLE_ACTIVITY:STALLS_L1D_PENDING,CYCLE_ACTIVITY:STALLS_L2_PENDING,CYCLE_ACTIVITY:STALLS_LDM_PENDING",
     from_operations, HEAVY, 1},
};

static void enter(const profiler *p, int region, double sums[][MOST_COUNTERS]) {
    double values[MOST_COUNTERS];
    profiler_snapshot(p, values);
    pmu_model_run(&regions[region]);
    profiler_snapshot(p, values);
    for (int i = 0; i < p->count; i++) sums[region][i] += values[i];
}

static pthread_t main_thread;
static pthread_barrier_t both;

/* The first to open a set makes more system calls, which shifts its rotation, and with that the moments that each
 * event's turns sample. So that the host's scheduler has no say in it, multiplexed sets are opened in a fixed order. */
static void open_beside_the_other(profiler *p, const struct pattern *pattern) {
    int is_main = pthread_equal(pthread_self(), main_thread);
    if (pattern->multiplexed && is_main) pthread_barrier_wait(&both);
    MUST(profiler_open(p, pattern->list, pattern->multiplexed));
    if (pattern->multiplexed && !is_main) pthread_barrier_wait(&both);
    pthread_barrier_wait(&both);
}

static void *profile(void *chosen) {
    const struct pattern *pattern = chosen;
    double sums[LENGTH(regions)][MOST_COUNTERS] = {{0}}, shares[SHARES];
    profiler p;
    open_beside_the_other(&p, pattern);
    for (int time = 0; time < 1000; time++)
        for (int region = 0; region < LENGTH(regions); region++)
            if (time < entries[region]) enter(&p, region, sums);
    profiler_close(&p);
    for (int region = 0; region < LENGTH(regions); region++) {
        const pmu_model_work *w = &regions[region];
        double truth[SHARES] = {w->retiring, w->bad_speculation, w->frontend_bound, w->backend_bound,
                                w->heavy_operations, w->branch_mispredicts, w->fetch_latency, w->memory_bound};
        pattern->derive(sums[region], shares);
        for (int i = 0; i < pattern->shares; i++) {
            if (!(fabs(shares[i] - truth[i]) <= .01))
                FAIL("share %d of region %d is %.4f, not %.4f", i, region, shares[i], truth[i]);
        }
    }
    return NULL;
}

int main(int count, char **arguments) {
    const struct pattern *pattern = patterns;
    pthread_t other;
    CHECK(count == 2);
    while (strcmp(pattern->name, arguments[1])) CHECK(++pattern < patterns + LENGTH(patterns));
    main_thread = pthread_self();
    CHECK_EQ(pthread_barrier_init(&both, NULL, 2), 0);
    CHECK_EQ(pthread_create(&other, NULL, profile, (void *)pattern), 0);
    profile((void *)pattern);
    CHECK_EQ(pthread_join(other, NULL), 0);
    PAPI_shutdown();
    return 0;
}
