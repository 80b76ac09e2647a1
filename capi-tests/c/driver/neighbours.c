/* Counting beside other users of the PMU. */
#include "sets.h"

#include <math.h>

#include "cases.h"

/* Each needs a general counter, and counts something on every machine. */
static const unsigned long long CODES[] = {0xc4, 0xc5, 0x81d0, 0x82d0, 0x8d1, 0x10d1, 0x20d1, 0x20c4, 0x10c4, 0x19c};
enum { TEN = LENGTH(CODES) };

/* The arguments are an option of pmu_model.h, its value, and the moment at which that user arrives. */
static void arrive_if(const char *moment) {
    if (is_asked_for(moment)) pmu_model_set(case_arguments[0], atoi(case_arguments[1]));
}

static int ten_multiplexed(void) {
    int set = set_of(NULL, 0, 1);
    for (int i = 0; i < TEN; i++) MUST(PAPI_add_named_event(set, raw(CODES[i])));
    return set;
}

static void check_ten(const long long *values, double tolerance) {
    for (int i = 0; i < TEN; i++) {
        double truth = pmu_model_truth(4, CODES[i]);
        if (!(fabs(values[i] / truth - 1) <= tolerance)) FAIL("%s is %lld, not %.0f", raw(CODES[i]), values[i], truth);
    }
}

static void steady_counts(void) {
    long long values[TEN];
    arrive_if("first");
    INIT();
    int set = ten_multiplexed();
    arrive_if("before_start");
    MUST(PAPI_start(set));
    run_mix(TYPICAL, 500 * MS);
    arrive_if("in_mid_run");
    for (int reads = 0; reads < 3; reads++) {
        run_mix(TYPICAL, 500 * MS);
        MUST(PAPI_read(set, values));
        check_ten(values, .02);
    }
    MUST(PAPI_stop(set, values));
    check_ten(values, .02);
}

/* Those of typical work, by PAPIRUS_RETIRING and its kin. */
static const double SHARES[PAPIRUS_SHARES] = {40, 10, 20, 30, 10, 7, 12, 20, 30, 3, 8, 10};

static void steady_shares(void) {
    double percent[PAPIRUS_SHARES];
    arrive_if("first");
    INIT();
    int set = set_of(NULL, 0, 0);
    MUST(papirus_add_topdown(set));
    MUST(papirus_set_multiplex(set, 1));
    arrive_if("before_start");
    MUST(PAPI_start(set));
    run_mix(TYPICAL, 500 * MS);
    arrive_if("in_mid_run");
    run_mix(TYPICAL, 1500 * MS);
    MUST(PAPI_stop(set, NULL));
    MUST(papirus_read_topdown(set, percent, NULL));
    for (int i = 0; i < PAPIRUS_SHARES; i++) CHECK_NEAR(percent[i], SHARES[i], 1);
}

static int inherited_set(void) {
    int set = set_of(NULL, 0, 0);
    PAPI_option_t inherit = {.inherit = {.eventset = set, .inherit = PAPI_INHERIT_ALL}};
    MUST(PAPI_set_opt(PAPI_INHERIT, &inherit));
    return set;
}

/* What can be added can be counted. */
static void full_inherited_set(void) {
    long long values[TEN];
    int added = 0;
    pmu_model_set("monitor", 6);
    INIT();
    int set = inherited_set();
    while (added < TEN && PAPI_add_named_event(set, raw(CODES[added])) == PAPI_OK) added++;
    CHECK(added >= 2);
    MUST(PAPI_start(set));
    run_mix(TYPICAL, 200 * MS);
    MUST(PAPI_stop(set, values));
    for (int i = 0; i < added; i++) CHECK_EQ(values[i], pmu_model_truth(4, CODES[i]));
}

static void every_counter_taken(void) {
    long long values[TEN];
    INIT();
    int set = ten_multiplexed();
    MUST(PAPI_start(set));
    run_mix(RETIRING_WELL, 5 * MS);
    pmu_model_set("held", 8);
    run_mix(STALLED, 10000 * MS);
    CHECK_EQ(PAPI_read(set, values), PAPI_ECLOST);
    CHECK_EQ(PAPI_stop(set, values), PAPI_ECLOST);
}

static void seconds_lost_in_an_hour(void) {
    pmu_model_work quiet = {.ns = 1800000 * MS, .branches = 1000000}, busy = {.ns = 3000 * MS, .branches = 60000000};
    long long value;
    INIT();
    int set = inherited_set();
    MUST(PAPI_add_named_event(set, raw(0xc4)));
    MUST(PAPI_start(set));
    pmu_model_run(&quiet);
    pmu_model_set("held", 8);
    pmu_model_run(&busy);
    pmu_model_set("held", 0);
    pmu_model_run(&quiet);
    CHECK_EQ(PAPI_stop(set, &value), PAPI_ECLOST);
}

/* Five events and five do not fit eight counters, and the exit must not hide that. */
static void attached_sets_whose_target_exits(void) {
    int gate[2], sets[2], codes[2];
    long long values[5];
    CHECK(!pipe(gate));
    pid_t target = fork();
    if (!target) {
        CHECK_EQ(read(gate[0], values, 1), 1);
        pmu_model_run(&(pmu_model_work){.ns = 100 * MS, .branches = 7000000});
        _exit(0);
    }
    INIT();
    for (int i = 0; i < 2; i++) {
        sets[i] = set_of(NULL, 0, 0);
        MUST(PAPI_attach(sets[i], target));
        for (int event = 0; event < 5; event++) MUST(PAPI_add_named_event(sets[i], raw(0xc4 + (event << 8))));
    }
    for (int i = 0; i < 2; i++) codes[i] = PAPI_start(sets[i]);
    CHECK_EQ(write(gate[1], "", 1), 1);
    succeeds(target);
    for (int i = 0; i < 2; i++) {
        if (codes[i] == PAPI_OK) codes[i] = PAPI_stop(sets[i], values);
        if (codes[i] == PAPI_OK) CHECK_EQ(values[0], 7000000);
    }
    CHECK(codes[0] != PAPI_OK || codes[1] != PAPI_OK);
}

static void check_brief_shares(long long ns) {
    const double truth[PAPIRUS_SHARES] = {10, 2, 3, 85, 2, 1, 2, 77, 8, 1, 1, 8};
    double percent[PAPIRUS_SHARES], coverage[PAPIRUS_SHARES];
    INIT();
    int set = set_of(NULL, 0, 0);
    MUST(papirus_add_topdown(set));
    MUST(PAPI_start(set));
    run_mix(STALLED, ns);
    MUST(PAPI_stop(set, NULL));
    MUST(papirus_read_topdown(set, percent, coverage));
    for (int i = 0; i < PAPIRUS_SHARES; i++) {
        CHECK_EQ(coverage[i] == 0, isnan(percent[i]) != 0);
        if (fabs(percent[i] - truth[i]) > 5 || (isnan(percent[i]) && ns > 100 * MS))
            FAIL("share %d of %lld ns is %g, not %g", i, ns, percent[i], truth[i]);
    }
}

/* In runs of about a rotation, each share is right or missing. A new process starts a new rotation. */
static void slivers(void) {
    pmu_model_set("watchdog", 1);
    for (long long ns = 1990 * US; ns <= 2030 * US; ns += ns < 2 * MS ? 100 : 5 * US) {
        pid_t child = fork();
        if (!child) check_brief_shares(ns), _exit(0);
        succeeds(child);
    }
    check_brief_shares(200 * MS);
}

static void runs_of_a_few_turns(void) {
    pmu_model_set("watchdog", 1);
    for (long long ns = 500 * US; ns <= 14 * MS; ns += 450 * US) check_brief_shares(ns);
}

CASES(CASE(steady_counts), CASE(steady_shares), CASE(full_inherited_set), CASE(every_counter_taken),
      CASE(seconds_lost_in_an_hour), CASE(attached_sets_whose_target_exits), CASE(slivers),
      CASE(runs_of_a_few_turns))
