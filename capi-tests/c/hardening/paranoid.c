/* At the model's perf_event_paranoid, each kind of counting gives the right count or says what to change. */
#include "sets.h"

#include "pmu_model.h"

static int level;

/* Whether the call went through, as it must if and only if the level is at most `needed`. */
static int allowed(int code, int needed) {
    char cure[40];
    if (level <= needed) {
        MUST(code);
        return 1;
    }
    snprintf(cure, sizeof cure, "kernel.perf_event_paranoid=%d", needed);
    REFUSED(code, PAPI_EPERM, cure);
    return 0;
}

static long long count(int set) {
    const pmu_model_work user = {.instructions = 5000, .loads = 900, .l1_misses = 90, .l2_misses = 80, .l3_misses = 70};
    const pmu_model_work kernel = {.instructions = 300, .kernel_mode = 1};
    long long value;
    MUST(PAPI_start(set));
    pmu_model_run(&user);
    pmu_model_run(&kernel);
    touch_pages(100);
    for (int i = 0; i < 5; i++) usleep(1000);
    MUST(PAPI_stop(set, &value));
    return value;
}

static void check(const char *name, int needed, long long low, long long high) {
    int set = set_of(NULL, 0, 0);
    if (allowed(PAPI_add_named_event(set, name), needed)) CHECK_BETWEEN(count(set), low, high);
    else CHECK_EQ(PAPI_num_events(set), 0);
    discard(set);
}

int main(void) {
    level = pmu_model_get("paranoid");
    INIT();
    check("PAPI_TOT_INS", 2, 5000, 5000);
    check("perf::INSTRUCTIONS:u=1:k=1", 1, 5300, 5300);
    check("perf::INSTRUCTIONS:u=0:k=1", 1, 300, 300);
    check("perf::PAGE-FAULTS", 2, 100, 150);
    if (level <= 2) check("perf::CONTEXT-SWITCHES", 2, 1, 100000);
    check("perf::CPU-MIGRATIONS", 1, 0, 100000);
    check("uncore_imc_0::cas_count_read", 0, 1, 1LL << 40);

    if (PAPI_set_domain(PAPI_DOM_USER | PAPI_DOM_KERNEL) == PAPI_OK) check("PAPI_TOT_INS", 1, 5300, 5300);
    else CHECK(level > 1 && strstr(papirus_last_error(), "kernel.perf_event_paranoid=1"));
    MUST(PAPI_set_domain(PAPI_DOM_USER));
    MUST(PAPI_set_granularity(PAPI_GRN_SYS));
    check("PAPI_TOT_INS", 0, 0, 5000);
    return 0;
}
