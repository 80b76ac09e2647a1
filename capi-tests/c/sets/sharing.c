/* Too many events, and other users of the counters, on the model's Zen 4: six counters, none fixed. */
#include "sets.h"

#include <sys/resource.h>

#include "pmu_model.h"

enum { COUNTERS = 6, FIRST = 0x40 };

static int raw_set(int first, int count, int multiplexed) {
    int set = set_of(NULL, 0, multiplexed);
    for (int i = 0; i < count; i++) MUST(PAPI_add_named_event(set, raw(FIRST + first + i)));
    return set;
}

static void run_for(unsigned long long ns) {
    pmu_model_work work = {.ns = ns};
    pmu_model_run(&work);
}

/* Counts 200 ms with a stopped set whose events start at FIRST. */
static void check_counts(int set, double tolerance) {
    long long values[32], before[32];
    int count = PAPI_num_events(set);
    for (int i = 0; i < count; i++) before[i] = pmu_model_truth(4, FIRST + i);
    MUST(PAPI_start(set));
    run_for(200000000);
    MUST(PAPI_stop(set, values));
    for (int i = 0; i < count; i++) {
        double expected = pmu_model_truth(4, FIRST + i) - before[i];
        CHECK(expected > 0);
        CHECK_NEAR(values[i], expected, expected * tolerance);
    }
}

static void what_does_not_fit_is_refused(const char *holder, int held, const char *cause) {
    int set;
    pmu_model_set(holder, held);
    set = raw_set(0, COUNTERS - held, 0);
    REFUSED(PAPI_add_named_event(set, raw(FIRST + COUNTERS - held)), PAPI_ECNFLCT, cause);
    CHECK_EQ(pmu_model_get("events"), COUNTERS - held);
    check_counts(set, 0);

    MUST(papirus_set_multiplex(set, 1));
    for (int i = COUNTERS - held; i < 12; i++) MUST(PAPI_add_named_event(set, raw(FIRST + i)));
    CHECK_EQ(pmu_model_get("groups"), 12);
    check_counts(set, .02);
    REFUSED(papirus_set_multiplex(set, 0), PAPI_ECNFLCT, "full");
    CHECK_EQ(PAPI_get_multiplex(set), 1);
    check_counts(set, .02);

    for (int i = COUNTERS - held; i < 12; i++) MUST(PAPI_remove_named_event(set, raw(FIRST + i)));
    MUST(papirus_set_multiplex(set, 0));
    CHECK_EQ(PAPI_get_multiplex(set), 0);
    check_counts(set, 0);
    discard(set);
    pmu_model_set(holder, 0);
}

static void a_second_set_runs_where_it_fits(void) {
    int first = raw_set(0, 4, 0), large = raw_set(4, 3, 0), small = raw_set(4, 2, 0), late;
    long long before = pmu_model_truth(4, FIRST), values[4], others[2];
    MUST(PAPI_start(first));
    late = raw_set(0, COUNTERS, 0);
    REFUSED(PAPI_start(large), PAPI_EISRUN, "another event set");
    REFUSED(PAPI_start(late), PAPI_EISRUN, "another event set");
    run_for(5000000);
    MUST(PAPI_start(small));
    run_for(5000000);
    MUST(PAPI_stop(small, others));
    MUST(PAPI_stop(first, values));
    CHECK_EQ(values[0], pmu_model_truth(4, FIRST) - before);
    CHECK(others[0] > 0);
    check_counts(late, 0);

    /* The kernel prefers the older group, which must not push out the one that is running. */
    before = pmu_model_truth(4, FIRST + 4);
    MUST(PAPI_start(large));
    CHECK_EQ(PAPI_start(first), PAPI_EISRUN);
    run_for(5000000);
    MUST(PAPI_stop(large, values));
    CHECK_EQ(values[0], pmu_model_truth(4, FIRST + 4) - before);
    CHECK_EQ(pmu_model_get("enabled_groups"), 0);
    discard(first), discard(large), discard(small), discard(late);
}

static void lost_counters_are_an_error(void) {
    long long values[12];
    double coverage[12];
    int set = raw_set(0, COUNTERS, 0);
    MUST(PAPI_start(set));
    pmu_model_set("held", 1);
    pmu_model_move(0);
    run_for(5000000);
    REFUSED(PAPI_read(set, values), PAPI_ECLOST, "took the hardware counters");
    CHECK_EQ(PAPI_stop(set, values), PAPI_ECLOST);
    CHECK_EQ(PAPI_read(set, values), PAPI_ECLOST);
    CHECK_EQ(PAPI_start(set), PAPI_ECNFLCT);
    pmu_model_set("held", 0);
    check_counts(set, 0);
    discard(set);

    /* One free counter is enough for a multiplexed set, but none is an error. */
    set = raw_set(0, 8, 1);
    pmu_model_set("held", COUNTERS - 1);
    check_counts(set, .02);
    pmu_model_set("held", COUNTERS);
    MUST(PAPI_start(set));
    run_for(200000000);
    REFUSED(PAPI_stop(set, values), PAPI_ECLOST, "never had a turn");
    MUST(papirus_get_coverage(set, coverage));
    CHECK(values[0] == 0 && coverage[0] == 0 && values[7] == 0 && coverage[7] == 0);
    pmu_model_set("held", 1);
    check_counts(set, .02);

    /* Half of a run is as much time on the counters as sharing them would leave. */
    MUST(PAPI_start(set));
    run_for(500000000);
    pmu_model_set("held", COUNTERS);
    run_for(500000000);
    REFUSED(PAPI_stop(set, values), PAPI_ECLOST, "still holds");
    pmu_model_set("held", 1);
    check_counts(set, .02);
    discard(set);
    pmu_model_set("held", 0);
}

static void short_intervals_and_frequent_reads(void) {
    long long values[18], last[18] = {0}, before = pmu_model_truth(4, FIRST + 17);
    double coverage[18];
    int set = raw_set(0, 18, 1), missed = 0;
    MUST(PAPI_start(set));
    for (int step = 0; step < 3000; step++) {
        run_for(37000 + step % 7 * 20000);
        MUST(PAPI_read(set, values));
        for (int i = 0; i < 18; i++) CHECK(values[i] >= last[i]);
        memcpy(last, values, sizeof last);
    }
    CHECK_NEAR(values[17], pmu_model_truth(4, FIRST + 17) - before, values[17] * .02);
    MUST(papirus_get_coverage(set, coverage));
    CHECK_NEAR(coverage[17], 1. / 3, .02);

    MUST(PAPI_reset(set));
    run_for(100000);
    MUST(PAPI_stop(set, values));
    MUST(papirus_get_coverage(set, coverage));
    for (int i = 0; i < 18; i++) {
        CHECK_EQ(values[i] == 0, coverage[i] == 0);
        missed += coverage[i] == 0;
    }
    CHECK(missed >= COUNTERS);
    discard(set);
}

static void descriptors_run_out(int multiplexed) {
    struct rlimit usual, low;
    int set = raw_set(0, 3, multiplexed), descriptors = open_descriptors(), lowest_free = dup(0);
    close(lowest_free);
    MUST(PAPI_query_named_event(raw(FIRST + 3)));
    CHECK(!getrlimit(RLIMIT_NOFILE, &usual));
    low = usual;
    low.rlim_cur = lowest_free;
    CHECK(!setrlimit(RLIMIT_NOFILE, &low));
    REFUSED(PAPI_add_named_event(set, raw(FIRST + 3)), PAPI_ECOUNT, "ulimit -n");
    CHECK_EQ(papirus_set_multiplex(set, !multiplexed), PAPI_ECOUNT);
    CHECK(PAPI_num_events(set) == 3 && PAPI_get_multiplex(set) == multiplexed);
    check_counts(set, 0);
    CHECK(!setrlimit(RLIMIT_NOFILE, &usual));
    CHECK_EQ(open_descriptors(), descriptors);
    discard(set);
}

static void refusals_name_their_cause(void) {
    int set = set_of(NULL, 0, 0);
    pmu_model_set("seccomp", 1);
    REFUSED(PAPI_add_named_event(set, raw(FIRST)), PAPI_EPERM, "container");
    pmu_model_set("seccomp", 0);
    pmu_model_set("paranoid", 3);
    REFUSED(PAPI_add_named_event(set, raw(FIRST)), PAPI_EPERM, "perf_event_paranoid=2");
    pmu_model_set("paranoid", 1);
    MUST(PAPI_set_domain(PAPI_DOM_ALL));
    pmu_model_set("paranoid", 2);
    REFUSED(PAPI_add_named_event(set, raw(FIRST)), PAPI_EPERM, "perf_event_paranoid=1");
    CHECK_EQ(PAPI_get_eventset_component(set), PAPI_ENOCMP);
    discard(set);
}

int main(void) {
    INIT();
    what_does_not_fit_is_refused("held", 0, "multiplexing");
    what_does_not_fit_is_refused("watchdog", 1, "nmi_watchdog=0");
    what_does_not_fit_is_refused("held", 3, "another user");
    a_second_set_runs_where_it_fits();
    lost_counters_are_an_error();
    short_intervals_and_frequent_reads();
    descriptors_run_out(0);
    descriptors_run_out(1);
    refusals_name_their_cause();
    CHECK_EQ(pmu_model_get("events"), 0);
    return 0;
}
