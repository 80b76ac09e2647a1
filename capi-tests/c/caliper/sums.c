/* Regions of known mixes, summed as Caliper sums them under our file of options. The argument is that
 * file's list of events. Prints each region's name, then each event's sum, then the true percentages. */
#include "sets.h"

#include <pthread.h>

#include "pmu_model.h"
#include "profiler.h"

enum { LONG, SHORT, TINY, UNEVEN, HALF_SHORT, OUTER, INNER, THREADED, REGIONS };
static const char *const names[] = {"long", "short", "tiny", "uneven", "half-short", "outer", "inner", "threaded"};
static const char *const quantities[] = {"slots", "retiring", "bad_speculation", "frontend_bound", "backend_bound",
                                         "heavy_operations", "branch_mispredicts", "fetch_latency", "memory_bound"};

static const pmu_model_work waiting = {
    .retiring = .1, .bad_speculation = .03, .frontend_bound = .05, .backend_bound = .82,
    .heavy_operations = .03, .branch_mispredicts = .02, .fetch_latency = .03, .memory_bound = .7, .dropped = .01};
static const pmu_model_work busy = {
    .retiring = .62, .bad_speculation = .17, .frontend_bound = .13, .backend_bound = .08,
    .heavy_operations = .2, .branch_mispredicts = .1, .fetch_latency = .09, .memory_bound = .02, .dropped = .02};

static const char *list;
static double sums[REGIONS][MOST_COUNTERS], truth[REGIONS][LENGTH(quantities)];

static void visit(const profiler *p, int region, pmu_model_work work, uint64_t microseconds) {
    double values[MOST_COUNTERS];
    work.ns = 1000 * microseconds;
    for (int i = 0; i < LENGTH(quantities); i++) truth[region][i] -= pmu_model_total(quantities[i]);
    pmu_model_run(&work);
    for (int i = 0; i < LENGTH(quantities); i++) truth[region][i] += pmu_model_total(quantities[i]);
    profiler_snapshot(p, values);
    for (int i = 0; i < p->count; i++) sums[region][i] += values[i];
}

/* On a hybrid CPU, this thread has the other kind of core. */
static void *other_thread(void *unused) {
    profiler p;
    pmu_model_move(pmu_model_get("cpus") - 1);
    MUST(profiler_open(&p, list, 0));
    visit(&p, THREADED, busy, 300000);
    profiler_close(&p);
    return unused;
}

int main(int count, char **arguments) {
    profiler p;
    pthread_t other;
    CHECK(count == 2);
    pmu_model_move(0);
    MUST(profiler_open(&p, list = arguments[1], 0));
    visit(&p, LONG, waiting, 400000);
    for (int time = 0; time < 300; time++) visit(&p, SHORT, busy, 137);
    for (int time = 0; time < 1000; time++) visit(&p, TINY, waiting, 11);
    visit(&p, UNEVEN, waiting, 500000);
    for (int time = 0; time < 9; time++) visit(&p, UNEVEN, busy, 100);
    visit(&p, HALF_SHORT, waiting, 100000);
    for (int time = 0; time < 1000; time++) visit(&p, HALF_SHORT, busy, 100);
    visit(&p, OUTER, waiting, 150000);
    for (int time = 0; time < 1000; time++) {
        visit(&p, INNER, waiting, 213);
        visit(&p, OUTER, busy, 53);
    }
    visit(&p, THREADED, waiting, 100000);
    CHECK_EQ(pthread_create(&other, NULL, other_thread, NULL), 0);
    CHECK_EQ(pthread_join(other, NULL), 0);
    for (int region = 0; region < REGIONS; region++) {
        printf("%s", names[region]);
        for (int i = 0; i < p.count; i++) printf(" %.0f", sums[region][i]);
        for (int i = 1; i < LENGTH(quantities); i++) printf(" %f", 100 * truth[region][i] / truth[region][0]);
        puts("");
    }
    profiler_close(&p);
    return 0;
}
