/* What a profiler does as it starts. In the guest, where an instruction takes a nanosecond, it prints the
 * instructions of each step, the kernel's included. On the model it checks that few events are opened. */
#include "check.h"

#include <time.h>

#include "pmu_model.h"

static void step(const char *name) {
    static struct timespec last;
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    printf("%s %ld\n", name, last.tv_nsec ? (now.tv_sec - last.tv_sec) * 1000000000 + now.tv_nsec - last.tv_nsec : 0);
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &last);
}

int main(void) {
    int set = PAPI_NULL, presets[] = {PAPI_TOT_CYC, PAPI_TOT_INS, PAPI_BR_INS, PAPI_LD_INS};
    step("begin");
    INIT();
    step("init");
    const PAPI_component_info_t *cpu = PAPI_get_component_info(0);
    step("component");
    CHECK(!cpu->disabled && cpu->num_cntrs >= 4 && cpu->num_preset_events > 20 && cpu->num_native_events > 50);
    /* It takes as many to count the counters. */
    if (!pmu_model_in_guest()) CHECK_BETWEEN(pmu_model_get("open"), 1, cpu->num_cntrs + 4);
    OK(PAPI_create_eventset(&set));
    OK(PAPI_add_events(set, presets, 4));
    step("presets");
    return 0;
}
