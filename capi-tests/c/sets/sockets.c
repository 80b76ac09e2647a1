/* A set that is attached to a CPU counts uncore events and energy on that CPU's socket alone. */
#include "sets.h"

#include "pmu_model.h"

enum { ANYWHERE = -1 };

/* Counts `name` while both sockets work, and compares it with `quantity` on those that should count. */
static void expect(const char *name, int cpu, const char *quantity, double scale, int first, int second) {
    const pmu_model_work work[] = {{.ns = 10000000, .l3_misses = 1000}, {.ns = 70000000, .l3_misses = 9000}};
    int set = set_with(name);
    long long value;
    double truth = 0;
    if (cpu != ANYWHERE) {
        PAPI_option_t option = {.cpu = {.eventset = set, .cpu_num = cpu}};
        MUST(PAPI_set_opt(PAPI_CPU_ATTACH, &option));
    }
    MUST(PAPI_start(set));
    for (int socket = 0; socket < 2; socket++) {
        pmu_model_move(socket ? pmu_model_get("cpus") - 1 : 0);
        uint64_t before = pmu_model_total(quantity);
        pmu_model_run(&work[socket]);
        if (socket ? second : first) truth += scale * (pmu_model_total(quantity) - before);
    }
    MUST(PAPI_stop(set, &value));
    CHECK(truth > 0);
    CHECK_NEAR(value, truth, 1);
    discard(set);
}

int main(void) {
    const double nanojoules = 1e9 / 4294967296.;
    INIT();
    const int cpus[] = {0, pmu_model_get("cpus") - 1, ANYWHERE};
    for (int i = 0; i < LENGTH(cpus); i++) {
        expect("uncore_imc::cas_count_read", cpus[i], "dram_reads", 1, i != 1, i != 0);
        expect("rapl:::PACKAGE_ENERGY", cpus[i], "package_energy", nanojoules, i != 1, i != 0);
        /* A name that chooses a socket keeps it. */
        expect("uncore_imc::cas_count_read:cpu=0", cpus[i], "dram_reads", 1, 1, 0);
        expect("rapl:::PACKAGE_ENERGY:PACKAGE1", cpus[i], "package_energy", nanojoules, 0, 1);
    }
    return 0;
}
