/* The twelve shares through papirus.h. The argument is how many of them the CPU has. */
#include "check.h"

#include <math.h>
#include <papirus.h>

#include "pmu_model.h"

int main(int argc, char **argv) {
    double truth[PAPIRUS_SHARES], percent[PAPIRUS_SHARES], coverage[PAPIRUS_SHARES];
    pmu_model_work work = {.ns = 100000000};
    int set = PAPI_NULL, known = 0;
    CHECK_EQ(argc, 2);
    truth[PAPIRUS_RETIRING] = 40, truth[PAPIRUS_BAD_SPECULATION] = 10;
    truth[PAPIRUS_FRONTEND_BOUND] = 20, truth[PAPIRUS_BACKEND_BOUND] = 30;
    truth[PAPIRUS_HEAVY_OPERATIONS] = 10, truth[PAPIRUS_LIGHT_OPERATIONS] = 30;
    truth[PAPIRUS_BRANCH_MISPREDICTS] = 7, truth[PAPIRUS_MACHINE_CLEARS] = 3;
    truth[PAPIRUS_FETCH_LATENCY] = 12, truth[PAPIRUS_FETCH_BANDWIDTH] = 8;
    truth[PAPIRUS_MEMORY_BOUND] = 20, truth[PAPIRUS_CORE_BOUND] = 10;
    INIT();
    OK(PAPI_create_eventset(&set));
    CHECK_EQ(papirus_read_topdown(set, percent, NULL), PAPI_EINVAL);
    CHECK_CONTAINS(papirus_last_error(), "papirus_add_topdown");
    if (atoi(argv[1]) == 0) {
        CHECK_EQ(papirus_add_topdown(set), PAPI_ENOEVNT);
        CHECK_EQ(PAPI_num_events(set), 0);
        return 0;
    }

    OK(PAPI_add_named_event(set, "topdown:::TOPDOWN_CORE_BOUND_PERC"));
    CHECK_EQ(papirus_add_topdown(set), PAPI_ECNFLCT);
    CHECK_EQ(PAPI_num_events(set), 1);
    OK(PAPI_cleanup_eventset(set));

    OK(papirus_add_topdown(set));
    OK(PAPI_start(set));
    OK(papirus_read_topdown(set, percent, NULL));
    CHECK(isnan(percent[PAPIRUS_RETIRING]));
    pmu_model_run(&work);
    OK(PAPI_stop(set, NULL));
    CHECK_EQ(papirus_read_topdown(set, NULL, coverage), PAPI_EINVAL);
    OK(papirus_read_topdown(set, percent, coverage));
    for (int share = 0; share < PAPIRUS_SHARES; share++) {
        CHECK_EQ(coverage[share] > 0, !isnan(percent[share]));
        if (isnan(percent[share])) continue;
        CHECK(percent[share] > truth[share] - 1 && percent[share] < truth[share] + 1);
        known++;
    }
    CHECK_EQ(known, atoi(argv[1]));
    return 0;
}
