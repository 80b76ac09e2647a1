/* Known work for the Fortran tests. */
#include "check.h"
#include "pmu_model.h"

void touch(int pages) { touch_pages(pages); }

/* A million instructions in two million cycles, with 1,000 four-lane additions. */
void compute(void) {
    pmu_model_work work = {.ns = 1000000, .instructions = 1000000, .branches = 5000};
    work.fp[PMU_MODEL_DOUBLE][PMU_MODEL_256] = 1000;
    pmu_model_run(&work);
}
