/* Declared work with far-apart top-down shares, for the model and the x86 guest. */
#ifndef MIXES_H
#define MIXES_H

#include "pmu_model.h"

#define US 1000LL
#define MS 1000000LL

/* Retiring 10%, 85%, 35%, 20% and 40%. */
enum mix { STALLED, RETIRING_WELL, BRANCHY, STARVED, TYPICAL, MIXES };

static inline const char *name_of_mix(enum mix mix) {
    return (const char *[]){"stalled", "retiring", "branchy", "starved", "typical"}[mix];
}

static inline pmu_model_work mix_for(enum mix mix, long long ns) {
    static const pmu_model_work mixes[MIXES] = {
        {.retiring = .10, .bad_speculation = .02, .frontend_bound = .03, .backend_bound = .85,
         .heavy_operations = .02, .branch_mispredicts = .01, .fetch_latency = .02, .memory_bound = .77},
        {.retiring = .85, .bad_speculation = .03, .frontend_bound = .05, .backend_bound = .07,
         .heavy_operations = .20, .branch_mispredicts = .02, .fetch_latency = .03, .memory_bound = .02},
        {.retiring = .35, .bad_speculation = .30, .frontend_bound = .25, .backend_bound = .10,
         .heavy_operations = .05, .branch_mispredicts = .27, .fetch_latency = .20, .memory_bound = .03, .dropped = .04},
        {.retiring = .20, .bad_speculation = .05, .frontend_bound = .65, .backend_bound = .10,
         .heavy_operations = .10, .branch_mispredicts = .04, .fetch_latency = .50, .memory_bound = .05},
        {.ns = 0},
    };
    pmu_model_work work = mixes[mix];
    work.ns = ns;
    return work;
}

static inline void run_mix(enum mix mix, long long ns) {
    pmu_model_work work = mix_for(mix, ns);
    pmu_model_run(&work);
}

/* The same with a context switch after each `stay`, on CPU 0. */
static inline void run_switched(enum mix mix, long long ns, long long stay) {
    for (; ns > 0; ns -= stay) {
        run_mix(mix, ns < stay ? ns : stay);
        pmu_model_move(0);
    }
}

#endif
