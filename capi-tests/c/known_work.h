/* Modelled work in which every count that metrics are made from is declared. */
#include "pmu_model.h"

/* One second, which is 2e9 cycles. */
static inline void known_work(void) {
    pmu_model_work declared = {
        .ns = 1000000000, .instructions = 3000000000, .branches = 300000000, .branch_misses = 6000000,
        .loads = 800000000, .stores = 200000000, .l1_misses = 80000000, .l2_misses = 40000000,
        .l3_misses = 10000000, .icache_misses = 9000000, .dtlb_misses = 1500000, .itlb_misses = 300000,
        .retiring = .25, .heavy_operations = .05, .bad_speculation = .05, .branch_mispredicts = .04,
        .frontend_bound = .05, .fetch_latency = .03, .backend_bound = .65, .memory_bound = .6};
    declared.fp[PMU_MODEL_DOUBLE][PMU_MODEL_SCALAR] = 120000000;
    declared.fma[PMU_MODEL_DOUBLE][PMU_MODEL_256] = 30000000;
    declared.fp[PMU_MODEL_SINGLE][PMU_MODEL_128] = 30000000;
    pmu_model_run(&declared);
}
