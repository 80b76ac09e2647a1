/* Sets whose work is done by other threads, while other users of the PMU come and go. */
#include "sets.h"

#include <pthread.h>
#include <semaphore.h>

#include "cases.h"

static const char *const EVENTS[] = {"PAPI_BR_INS", "PAPI_BR_MSP", "PAPI_LD_INS"};
static long long values[16];
static sem_t go, done;

static void branch_for(long long ms) {
    pmu_model_run(&(pmu_model_work){.ns = ms * MS, .instructions = ms * 1000000, .branches = ms * 100000});
}

static int inherited(int multiplexed) {
    int set = set_of(NULL, 0, multiplexed);
    PAPI_option_t inherit = {.inherit = {.eventset = set, .inherit = PAPI_INHERIT_ALL}};
    MUST(PAPI_set_opt(PAPI_INHERIT, &inherit));
    for (int i = 0; i < LENGTH(EVENTS); i++) MUST(PAPI_add_named_event(set, EVENTS[i]));
    return set;
}

static void *lose_counters(void *unused) {
    branch_for(10);
    pmu_model_set("held", 8);
    branch_for(5);
    pmu_model_set("held", 0);
    return unused;
}

/* Each run leaves a group a little ahead of its clock, which must not hide a later loss. */
static void loss_in_a_child(void) {
    pthread_t child;
    INIT();
    int set = inherited(0);
    for (int run = 0; run < 50000; run++) CHECK(!PAPI_start(set) && !PAPI_stop(set, NULL));
    MUST(PAPI_start(set));
    CHECK(!pthread_create(&child, NULL, lose_counters, NULL) && !pthread_join(child, NULL));
    REFUSED(PAPI_stop(set, values), PAPI_ECLOST, "took the hardware counters");
}

static void *work_on_request(void *unused) {
    while (!sem_wait(&go)) branch_for(100), sem_post(&done);
    return unused;
}

static void make_pool(void) {
    pthread_t worker;
    CHECK(!sem_init(&go, 0, 0) && !sem_init(&done, 0, 0) && !pthread_create(&worker, NULL, work_on_request, NULL));
}

static void counts_the_pool(int set) {
    MUST(PAPI_start(set));
    CHECK(!sem_post(&go) && !sem_wait(&done));
    MUST(PAPI_stop(set, values));
    CHECK_NEAR(values[0], 1e7, 1e7 * .02);
}

static void pool_after_a_loss(void) {
    INIT();
    int set = inherited(0);
    make_pool();
    counts_the_pool(set);
    MUST(PAPI_start(set));
    lose_counters(NULL);
    CHECK_EQ(PAPI_stop(set, values), PAPI_ECLOST);
    counts_the_pool(set);
}

static void pool_of_a_set_built_beside_another(void) {
    INIT();
    int other = set_with(EVENTS[0]);
    MUST(PAPI_start(other));
    int set = inherited(0);
    make_pool();
    MUST(PAPI_stop(other, values));
    counts_the_pool(set);
}

static void shut_out_until_the_stop(void) {
    INIT();
    int set = set_of(EVENTS, LENGTH(EVENTS), 1);
    MUST(PAPI_start(set));
    branch_for(500);
    pmu_model_set("held", 8);
    branch_for(1000);
    REFUSED(PAPI_stop(set, values), PAPI_ECLOST, "still holds");
}

static void multiplexed_shares_outlast_a_pinned_user(void) {
    double percent[PAPIRUS_SHARES];
    PAPI_option_t inherit;
    INIT();
    int set = set_of(NULL, 0, 0);
    MUST(papirus_add_topdown(set));
    MUST(papirus_set_multiplex(set, 1));
    inherit.inherit = (PAPI_inherit_option_t){.eventset = set, .inherit = PAPI_INHERIT_ALL};
    MUST(PAPI_set_opt(PAPI_INHERIT, &inherit));
    MUST(PAPI_start(set));
    run_mix(TYPICAL, 500 * MS);
    pmu_model_set("held", 3);
    run_mix(TYPICAL, 1500 * MS);
    MUST(PAPI_stop(set, NULL));
    MUST(papirus_read_topdown(set, percent, NULL));
    CHECK_NEAR(percent[PAPIRUS_RETIRING], 40, 1);
}

CASES(CASE(loss_in_a_child), CASE(pool_after_a_loss), CASE(pool_of_a_set_built_beside_another),
      CASE(shut_out_until_the_stop), CASE(multiplexed_shares_outlast_a_pinned_user))
