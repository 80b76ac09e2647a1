/* Call sequences that go wrong for users of PAPI. The argument picks one. */
#include "sets.h"

#include <pthread.h>
#include <stdatomic.h>

#include "pmu_model.h"

#define FAULTS "perf::PAGE-FAULTS"
enum { THREADS = 4 };

static void in_threads(void *(*body)(void *), void *argument) {
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++) CHECK(!pthread_create(&threads[i], NULL, body, argument));
    for (int i = 0; i < THREADS; i++) CHECK(!pthread_join(threads[i], NULL));
}

static void counts_pages(int set) {
    long long values[2];
    MUST(PAPI_start(set));
    touch_pages(1000);
    MUST(PAPI_stop(set, values));
    CHECK_BETWEEN(values[0], 1000, 1100);
}

/* Without a PMU. */
static void refused_add(void) {
    int set = set_of(NULL, 0, 0), codes[] = {0, PAPI_FP_INS};
    MUST(PAPI_assign_eventset_component(set, 0));
    MUST(PAPI_attach(set, getpid()));
    REFUSED(PAPI_add_event(set, PAPI_FP_INS), PAPI_ENOEVNT, "no PMU");
    REFUSED(PAPI_start_counters(&codes[1], 1), PAPI_ENOEVNT, "no PMU");
    MUST(PAPI_event_name_to_code(FAULTS, &codes[0]));
    CHECK_EQ(PAPI_add_named_event(set, "NO_SUCH"), PAPI_ENOEVNT);
    REFUSED(PAPI_add_events(set, codes, 2), 1, "PAPI_FP_INS");
    counts_pages(set);
}

/* As in PAPI, each spelling has one code of its own, which leads back to that spelling. */
static void *look_up(void *codes) {
    const char *spellings[] = {"perf::page-faults:U=1", FAULTS ":u=1"};
    for (int i = 0; i < 20; i++) {
        atomic_int *agreed = (atomic_int *)codes + i % 2;
        char name[PAPI_MAX_STR_LEN];
        int code, expected = 0;
        MUST(PAPI_event_name_to_code(spellings[i % 2], &code));
        CHECK(atomic_compare_exchange_strong(agreed, &expected, code) || expected == code);
        MUST(PAPI_event_code_to_name(code, name));
        CHECK(!strcmp(name, spellings[i % 2]));
    }
    return NULL;
}

static void racing_names(void) { in_threads(look_up, (atomic_int[2]){0, 0}); }

/* Any of these calls may fail. */
static void *misuse(void *shared) {
    long long values[2];
    for (int i = 0; i < 200; i++) {
        int set = *(int *)shared, created = PAPI_NULL;
        PAPI_add_named_event(set, FAULTS);
        PAPI_start(set);
        PAPI_read(set, values);
        PAPI_reset(set);
        PAPI_stop(set, values);
        PAPI_cleanup_eventset(set);
        if (PAPI_destroy_eventset(&set) == PAPI_OK) MUST(PAPI_create_eventset(&created));
    }
    return NULL;
}

static void one_set_for_all_threads(void) {
    int descriptors = open_descriptors(), set = set_with(FAULTS);
    in_threads(misuse, &set);
    counts_pages(set_with(FAULTS));
    PAPI_shutdown();
    CHECK_EQ(open_descriptors(), descriptors);
}

static void *read_given_set(void *set) {
    long long value;
    MUST(PAPI_read(*(int *)set, &value));
    CHECK_EQ(value, 123456);
    return NULL;
}

/* rdpmc would give the reading thread's counter. */
static void read_from_another_thread(void) {
    int set = set_with("PAPI_TOT_INS");
    MUST(papirus_set_direct_read(set, 1));
    MUST(PAPI_start(set));
    pmu_model_run(&(pmu_model_work){.instructions = 123456});
    in_threads(read_given_set, &set);
}

/* Several of these are differences of two counters, and the regions are shorter than a rotation. */
static void short_multiplexed_regions(void) {
    const char *const names[] = {"PAPI_BR_PRC", "PAPI_BR_NTK", "PAPI_BR_TKN", "PAPI_BR_CN", "PAPI_BR_UCN",
                                 "PAPI_BR_MSP", "perf::BRANCHES", "perf::BRANCH-MISSES", "PAPI_DP_OPS"};
    long long values[LENGTH(names)], earlier[LENGTH(names)], total[LENGTH(names)] = {0};
    int set = set_of(names, LENGTH(names), 1);
    MUST(PAPI_start(set));
    for (int region = 0; region < 100; region++) {
        MUST(PAPI_reset(set));
        memset(earlier, 0, sizeof earlier);
        for (int step = 0; step < 5; step++) {
            int branches = (region + step) % 3 ? 100 : 50000;
            pmu_model_work work = {.ns = 170000, .instructions = 400000, .branches = branches,
                                   .taken_branches = branches / 2, .branch_misses = branches / 4};
            pmu_model_run(&work);
            MUST(PAPI_read(set, values));
            for (int i = 0; i < LENGTH(names); i++) CHECK(values[i] >= earlier[i]);
            memcpy(earlier, values, sizeof earlier);
        }
        for (int i = 0; i < LENGTH(names); i++) total[i] += values[i];
    }
    CHECK(total[0] > 0 && total[1] > 0);
}

static void ignore(int set, void *address, long long vector, void *context) {
    (void)set, (void)address, (void)vector, (void)context;
}

static void sampling_a_derived_preset(void) {
    PAPI_event_info_t info;
    int set = set_with("PAPI_DP_OPS");
    REFUSED(PAPI_overflow(set, PAPI_DP_OPS, 1000, 0, ignore), PAPI_EINVAL, "PAPI_OVERFLOW_FORCE_SW");
    MUST(PAPI_get_event_info(PAPI_DP_OPS, &info));
    CHECK_STR(info.derived, "DERIVED_POSTFIX");
    MUST(PAPI_overflow(set_with(info.name[0]), info.code[0], 1000, 0, ignore));
}

/* At the kernel's default setting. Profilers ask for every domain, and must still get counts. */
static void all_domains_as_an_ordinary_user(void) {
    long long value;
    REFUSED(PAPI_set_domain(PAPI_DOM_USER | PAPI_DOM_KERNEL), PAPI_ENOSUPP, "perf_event_paranoid=1");
    for (int time = 0; time < 2; time++) MUST(PAPI_set_domain(PAPI_DOM_ALL));
    CHECK_EQ(PAPI_get_opt(PAPI_DEFDOM, NULL), PAPI_DOM_USER | PAPI_DOM_SUPERVISOR);
    int set = set_with("PAPI_TOT_INS");
    MUST(PAPI_start(set));
    pmu_model_run(&(pmu_model_work){.instructions = 1000});
    pmu_model_run(&(pmu_model_work){.instructions = 50, .kernel_mode = 1});
    MUST(PAPI_stop(set, &value));
    CHECK_EQ(value, 1000);
}

static void with_the_capability_alone(void) {
    CHECK(geteuid() != 0);
    MUST(PAPI_set_domain(PAPI_DOM_USER | PAPI_DOM_KERNEL));
    counts_pages(set_with(FAULTS));
}

static void looking_around(void) {
    for (int i = 0; i < PAPI_num_components(); i++) CHECK(PAPI_get_component_info(i));
    counts_pages(set_with(FAULTS));
}

static void zen_has_no_l3_in_the_core(void) {
    REFUSED(PAPI_query_event(PAPI_L3_TCM), PAPI_ENOEVNT, "amd_l3");
}

static void flops_are_there(void) {
    MUST(PAPI_query_event(PAPI_FP_OPS));
    MUST(PAPI_query_event(PAPI_DP_OPS));
    MUST(PAPI_query_named_event("PAPI_HP_OPS"));
}

int main(int count, char **arguments) {
    CHECK(count == 2);
    INIT();
#define CASE(name) \
    if (!strcmp(arguments[1], #name)) return name(), 0
    CASE(refused_add);
    CASE(racing_names);
    CASE(one_set_for_all_threads);
    CASE(read_from_another_thread);
    CASE(short_multiplexed_regions);
    CASE(sampling_a_derived_preset);
    CASE(all_domains_as_an_ordinary_user);
    CASE(with_the_capability_alone);
    CASE(looking_around);
    CASE(zen_has_no_l3_in_the_core);
    CASE(flops_are_there);
    FAIL("no case %s", arguments[1]);
}
