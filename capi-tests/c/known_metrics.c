/* Does the work of known_work.h.
 *
 *   known_metrics region   twice, in a region
 *   known_metrics papi     and reads metrics through PAPI's own calls
 */
#include "check.h"

#include <math.h>

#include "known_work.h"

static double real(long long bits) {
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static void read_through_papi(void) {
    int set = PAPI_NULL;
    long long values[3];
    CHECK_EQ(PAPI_library_init(PAPI_VER_CURRENT), PAPI_VER_CURRENT);
    CHECK_EQ(PAPI_create_eventset(&set), PAPI_OK);
    CHECK_EQ(PAPI_add_named_event(set, "metric:::ipc"), PAPI_OK);
    CHECK_EQ(PAPI_add_named_event(set, "metric:::Memory_Bound"), PAPI_OK);
    /* A PAPI client shows no accuracy, so it gets an estimate only by asking for one. */
    CHECK(PAPI_add_named_event(set, "metric:::memory_volume:own") != PAPI_OK);
    CHECK_EQ(PAPI_add_named_event(set, "metric:::memory_volume:own:estimate"), PAPI_OK);
    CHECK_EQ(PAPI_start(set), PAPI_OK);
    known_work();
    CHECK_EQ(PAPI_stop(set, values), PAPI_OK);
    CHECK(fabs(real(values[0]) - 1.5) < 0.01);
    CHECK(fabs(real(values[1]) - 60) < 1);
    CHECK(fabs(real(values[2]) - 0.96) < 0.01);
}

int main(int argc, char **argv) {
    if (argc > 1 && strcmp(argv[1], "papi") == 0) {
        read_through_papi();
    } else {
        for (int call = 0; call < 2; call++) {
            CHECK_EQ(PAPI_hl_region_begin("work"), PAPI_OK);
            known_work();
            CHECK_EQ(PAPI_hl_region_end("work"), PAPI_OK);
        }
    }
    return 0;
}
