/* The rate calls on modelled work, as the scenario in argv[1] says. */
#include "check.h"
#include "pmu_model.h"
#include <papirus.h>
#include <pthread.h>
#include <sys/wait.h>

static _Thread_local float real, cpu, rate;
static _Thread_local long long count, core, reference;

/* 2,000,000 cycles, with 8,000 double and 500 single operations. */
static void work(void) {
    pmu_model_work work = {.ns = 1000000, .instructions = 3000000, .branches = 500000};
    work.fma[PMU_MODEL_DOUBLE][PMU_MODEL_256] = 1000;
    work.fp[PMU_MODEL_SINGLE][PMU_MODEL_SCALAR] = 500;
    pmu_model_run(&work);
}

#define CHECK_FIRST(call) \
    do { \
        count = 1, real = cpu = rate = 1; \
        OK(call); \
        CHECK(count == 0 && real == 0 && cpu == 0 && rate == 0); \
    } while (0)

static void *ipc(void *is_cumulative) {
    CHECK_FIRST(PAPI_ipc(&real, &cpu, &count, &rate));
    for (int call = 1; call <= 2; call++) {
        work();
        OK(PAPI_ipc(&real, &cpu, &count, &rate));
        CHECK_EQ(count, 3000000 * (is_cumulative ? call : 1));
        CHECK_NEAR(rate, 1.5, 1e-6);
        CHECK(real > 0 && cpu > 0);
    }
    return NULL;
}

static void newer_calls(void) {
    CHECK_EQ(PAPI_ipc(NULL, &cpu, &count, &rate), PAPI_EINVAL);
    CHECK_EQ(PAPI_rate_stop(), PAPI_ENOEVNT);
    ipc(NULL);

    pthread_t thread;
    int status, before = open_descriptors();
    OK(pthread_create(&thread, NULL, ipc, NULL));
    OK(pthread_join(thread, NULL));
    CHECK_EQ(open_descriptors(), before);
    if (fork() == 0) {
        ipc(NULL);
        _exit(PAPI_rate_stop());
    }
    CHECK(wait(&status) > 0 && status == 0);
    CHECK_EQ(PAPI_flops_rate(PAPI_TOT_INS, &real, &cpu, &count, &rate), PAPI_ENOEVNT);
    CHECK_EQ(PAPI_flips_rate(PAPI_FP_OPS, &real, &cpu, &count, &rate), PAPI_ENOEVNT);
    work();
    OK(PAPI_ipc(&real, &cpu, &count, &rate));
    CHECK_EQ(count, 3000000);

    const int events[] = {PAPI_FP_OPS, PAPI_DP_OPS, PAPI_SP_OPS}, operations[] = {8500, 8000, 500};
    for (int i = 0; i < 3; i++) {
        CHECK_FIRST(PAPI_flops_rate(events[i], &real, &cpu, &count, &rate));
        work();
        OK(PAPI_flops_rate(events[i], &real, &cpu, &count, &rate));
        CHECK_EQ(count, operations[i]);
        CHECK_NEAR(rate * cpu * 1e6, operations[i], 0.01);
    }
    CHECK_FIRST(PAPI_flips_rate(PAPI_FP_INS, &real, &cpu, &count, &rate));
    work();
    OK(PAPI_flips_rate(PAPI_FP_INS, &real, &cpu, &count, &rate));
    /* Intel's counters take a fused multiply-add for two instructions. */
    CHECK_EQ(count, 2500);

    const int counted[] = {0, PAPI_BR_INS, PAPI_TOT_CYC}, counts[] = {3000000, 500000, 2000000};
    for (int i = 0; i < 3; i++) {
        CHECK_FIRST(PAPI_epc(counted[i], &real, &cpu, &reference, &core, &count, &rate));
        work();
        OK(PAPI_epc(counted[i], &real, &cpu, &reference, &core, &count, &rate));
        CHECK_EQ(count, counts[i]);
        CHECK_EQ(core, 2000000);
        CHECK(reference > 0);
        CHECK_NEAR(rate, counts[i] / 2e6, 1e-6);
    }
    OK(PAPI_rate_stop());
    CHECK_EQ(PAPI_rate_stop(), PAPI_ENOEVNT);
    CHECK_EQ(pmu_model_get("events"), 0);
}

static void older_calls(void) {
    CHECK(PAPI_num_counters() >= 4);
    CHECK_FIRST(PAPI_flops(&real, &cpu, &count, &rate));
    for (int call = 1; call <= 2; call++) {
        float cpu_before = cpu;
        usleep(20000);
        work();
        OK(PAPI_flops(&real, &cpu, &count, &rate));
        CHECK_EQ(count, 8500 * call);
        CHECK(real >= 0.0199 * call);
        CHECK_NEAR(rate * (cpu - cpu_before) * 1e6, 8500, 10);
    }
    CHECK_EQ(PAPI_flips(&real, &cpu, &count, &rate), PAPI_EINVAL);
    CHECK_EQ(PAPI_read_counters(&count, 1), PAPI_EINVAL);
    OK(PAPI_stop_counters(NULL, 0));
    CHECK_FIRST(PAPI_flips(&real, &cpu, &count, &rate));
    PAPI_shutdown();
    CHECK_EQ(pmu_model_get("events"), 0);
}

int main(int argc, char **argv) {
    CHECK(argc == 2 && pmu_model_present());
    if (!strcmp(argv[1], "no PMU")) {
        CHECK_EQ(PAPI_ipc(&real, &cpu, &count, &rate), PAPI_ENOEVNT);
        CHECK_CONTAINS(papirus_last_error(), "PMU");
        CHECK_EQ(PAPI_flops(&real, &cpu, &count, &rate), PAPI_ENOEVNT);
        CHECK_EQ(PAPI_num_counters(), 0);
    } else if (!strcmp(argv[1], "ipc")) {
        ipc(NULL);
    } else if (!strcmp(argv[1], "7")) {
        newer_calls();
        older_calls();
    } else {
        if (!strcmp(argv[1], "init 5")) CHECK_EQ(PAPI_library_init(0x05070000), 0x05070000);
        ipc(argv);
        OK(PAPI_stop_counters(NULL, 0));
        ipc(argv);
    }
    return 0;
}
