/* Work whose counts the PMU model and the x86 guest know, for ctypes. */
#include "pmu_model.h"

/* Each millisecond has three million instructions in two million cycles, and 8,000 operations. */
void work(long milliseconds) {
    pmu_model_work work = {.ns = milliseconds * 1000000, .instructions = milliseconds * 3000000};
    work.fma[PMU_MODEL_DOUBLE][PMU_MODEL_256] = milliseconds * 1000;
    pmu_model_run(&work);
}
