/* Two functions with far-apart mixes that take 50 us at a time, for the x86 guest.
 *   alternating MILLISECONDS [SEED]   in strict turns, or with a seed in a random order */
#include "mixes.h"

#include <stdlib.h>

/* 2 and 16 GFLOP/s. */
static __attribute__((noipa)) void stalled(void) {
    pmu_model_work work = mix_for(STALLED, 50 * US);
    work.fp[PMU_MODEL_DOUBLE][PMU_MODEL_SCALAR] = 100000;
    pmu_model_run(&work);
}

static __attribute__((noipa)) void flowing(void) {
    pmu_model_work work = mix_for(RETIRING_WELL, 50 * US);
    work.fma[PMU_MODEL_DOUBLE][PMU_MODEL_256] = 100000;
    pmu_model_run(&work);
}

int main(int argc, char **argv) {
    if (argc > 2) srand(atoi(argv[2]));
    for (long turn = 0; turn < 20 * atol(argv[1]); turn++) (argc > 2 ? rand() & 256 : turn % 2) ? stalled() : flowing();
    return 0;
}
