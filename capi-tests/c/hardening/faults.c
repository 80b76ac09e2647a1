/* Fails each system call of a scenario in turn, in each way. The argument names the scenario. */
#include "shadow.h"

#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <sys/syscall.h>

static const struct fault {
    const char *call;
    int fault, lasts;
} faults[] = {
    {"any", EINTR, 0}, {"open", EMFILE, 0}, {"any", ENOMEM, 0}, {"any", EACCES, 0}, {"any", ENOMEM, 1},
    {"read", PMU_MODEL_SHORT_READ, 0}, {"any", PMU_MODEL_EVICT, 0}, {"any", PMU_MODEL_TASK_GONE, 0},
}, *fault;

static const struct scenario {
    const char *name;
    int events[5], multiplexed, direct, sampled, attached, held;
} scenarios[] = {
    {"plain", .events = {BRANCHES, LOADS, CYCLES, STORES, INSTRUCTIONS}},
    {"mixed", .events = {PAGE_FAULTS, BRANCHES, SAME_BRANCHES, FLOPS, INSTRUCTIONS}},
    {"multiplexed", .events = {BRANCHES, MISSES, DROPPED, LOADS, INSTRUCTIONS}, .multiplexed = 1, .held = 5},
    {"top-down", .events = {RETIRING, DROPPED, BACKEND, SLOTS, INSTRUCTIONS}},
    {"direct", .events = {BRANCHES, LOADS, CYCLES, STORES, INSTRUCTIONS}, .direct = 1},
    {"sampled", .events = {PAGE_FAULTS, LOADS, CYCLES, STORES, INSTRUCTIONS}, .sampled = 1},
    {"attached", .events = {BRANCHES, LOADS, CYCLES, STORES, INSTRUCTIONS}, .attached = 1},
}, *scenario;

static long faults_before;
static int is_armed, failed_calls;

static int has_struck(void) { return pmu_model_get("faults") > faults_before; }
static int task_is_gone(void) { return fault->fault == PMU_MODEL_TASK_GONE && has_struck(); }

/* An interrupted system call is made again. Any other fault costs one call at most, unless it lasts. */
static int follows_fault(int code) {
    int lasts = fault->lasts || (fault->fault == PMU_MODEL_EVICT && code == PAPI_ECLOST);
    return task_is_gone() || (is_armed && has_struck() && fault->fault != EINTR && (lasts || !failed_calls++));
}

static sem_t go, done;
static long worker_id;

static void *worker(void *unused) {
    worker_id = syscall(SYS_gettid);
    for (sem_post(&done); !sem_wait(&go) && worker_id; sem_post(&done)) work(1, .5);
    return unused;
}

static void some_work(void) {
    if (!scenario->attached) work(scenario->multiplexed ? 40 : 1, .5);
    else if (!task_is_gone()) sem_post(&go), sem_wait(&done);
    if (scenario->events[0] == PAGE_FAULTS) touch_pages(60);
}

static void count_with(struct shadow *s) {
    checked_start(s), some_work(), checked_read(s);
    checked_reset(s), some_work(), checked_accum(s);
    some_work(), checked_stop(s), some_work();
}

static void every_operation(void) {
    const int *events = scenario->events;
    struct shadow s;
    pthread_t thread;
    create(&s);
    if (scenario->multiplexed) checked_multiplex(&s, 1);
    if (scenario->attached) {
        CHECK(!pthread_create(&thread, NULL, worker, NULL) && !sem_wait(&done));
        while (changed(&s, PAPI_attach(s.set, worker_id), PAPI_OK) && !fault->lasts && !task_is_gone()) continue;
    }
    if (scenario->direct) checked_direct(&s, 1);
    for (int i = 0; i < 4; i++) checked_add(&s, events[i]);
    count_with(&s);
    /* Each change finds counts that it must keep if it fails. */
    checked_add(&s, events[4]);
    if (scenario->sampled) checked_overflow(&s, events[4], 1000000);
    count_with(&s);
    checked_start(&s), some_work(), checked_stop(&s);
    checked_remove(&s, events[0]);
    checked_multiplex(&s, 1);

    /* Once the faults are over, the set works. */
    pmu_model_fail("any", 0, 0);
    is_armed = 0;
    if (scenario->attached && fault->lasts) changed(&s, papirus_set_direct_read(s.set, 0), PAPI_OK);
    else count_with(&s);
    if (scenario->events[0] != PAGE_FAULTS) CHECK_EQ(pmu_model_get("enabled_groups"), 0);
    discard(s.set);
    if (scenario->attached) worker_id = 0, sem_post(&go), pthread_join(thread, NULL);
}

static void all_shares_or_none(void) {
    double percent[PAPIRUS_SHARES];
    int set = set_of(NULL, 0, 0);
    if (judged(papirus_add_topdown(set), PAPI_OK)) {
        CHECK_EQ(PAPI_num_events(set), 0);
        CHECK_EQ(PAPI_get_eventset_component(set), PAPI_ENOCMP);
    } else if (!judged(PAPI_start(set), PAPI_OK)) {
        work(4, 0);
        if (!judged(papirus_read_topdown(set, percent, NULL), PAPI_OK)) CHECK_NEAR(percent[PAPIRUS_RETIRING], 40, 1);
        judged(PAPI_stop(set, NULL), PAPI_OK);
    }
    discard(set);
}

/* The answer is kept, so each process takes one fault, from PMU_MODEL_FAIL. */
static int number_of_counters(void) {
    int first = PAPI_num_hwctrs();
    CHECK(first == 8 || first == PAPI_ECOUNT);
    CHECK_EQ(PAPI_num_hwctrs(), 8);
    return 0;
}

int main(int argc, char **argv) {
    int descriptors, injected = 0;
    CHECK_EQ(argc, 2);
    for (int i = 0; i < LENGTH(scenarios); i++)
        if (!strcmp(argv[1], scenarios[i].name)) scenario = &scenarios[i];
    INIT();
    if (!strcmp(argv[1], "counters")) return number_of_counters();
    CHECK(scenario || !strcmp(argv[1], "shares"));
    find_codes();
    is_excused = follows_fault;
    pmu_model_set("held", scenario ? scenario->held : 0);
    descriptors = open_descriptors();
    for (fault = faults; fault < faults + LENGTH(faults); fault++) {
        if (fault->fault == PMU_MODEL_TASK_GONE && !(scenario && scenario->attached)) continue;
        for (int nth = 1;; nth++, injected++) {
            printf("%s %d fails with %d%s\n", fault->call, nth, fault->fault, fault->lasts ? ", as do all later" : "");
            faults_before = pmu_model_get("faults"), is_armed = 1, failed_calls = 0;
            pmu_model_fail(fault->call, fault->lasts ? -nth : nth, fault->fault);
            scenario ? every_operation() : all_shares_or_none();
            pmu_model_fail("any", 0, 0);
            CHECK_EQ(open_descriptors(), descriptors);
            CHECK_EQ(pmu_model_get("pages"), 0);
            if (!has_struck()) break;
        }
    }
    CHECK(injected > 50);
    printf("%d faults\n", injected);
    return 0;
}
