/* Does the work of known_work.h.
 *
 *   known_metrics region   twice, in a region
 *   known_metrics papi     and reads metrics through PAPI's own calls
 *   known_metrics intensity   and reads its own intensity, whatever else runs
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
    /* Ratios do not add up. The refusal leaves the counts as they were. */
    CHECK_EQ(PAPI_accum(set, values), PAPI_EINVAL);
    CHECK_EQ(PAPI_stop(set, values), PAPI_OK);
    CHECK(fabs(real(values[0]) - 1.5) < 0.01);
    CHECK(fabs(real(values[1]) - 60) < 1);
    CHECK(fabs(real(values[2]) - 0.96) < 0.01);

    CHECK_EQ(PAPI_remove_named_event(set, "metric:::ipc"), PAPI_OK);
    CHECK_EQ(PAPI_remove_named_event(set, "metric:::Memory_Bound"), PAPI_OK);
    CHECK_EQ(PAPI_start(set), PAPI_OK);
    known_work();
    CHECK_EQ(PAPI_accum(set, &values[2]), PAPI_OK);
    CHECK(fabs(real(values[2]) - 2 * 0.96) < 0.02);
}

static void read_own_intensity(void) {
    int set = PAPI_NULL;
    long long value;
    CHECK_EQ(PAPI_library_init(PAPI_VER_CURRENT), PAPI_VER_CURRENT);
    CHECK_EQ(PAPI_create_eventset(&set), PAPI_OK);
    CHECK(PAPI_add_named_event(set, "metric:::intensity") != PAPI_OK);
    CHECK_EQ(PAPI_add_named_event(set, "metric:::intensity:estimate"), PAPI_OK);
    CHECK_EQ(PAPI_start(set), PAPI_OK);
    known_work();
    CHECK_EQ(PAPI_stop(set, &value), PAPI_OK);
    CHECK(fabs(real(value) - 0.5) < 0.01);
}

int main(int argc, char **argv) {
    if (argc > 1 && strcmp(argv[1], "papi") == 0) {
        read_through_papi();
    } else if (argc > 1 && strcmp(argv[1], "intensity") == 0) {
        read_own_intensity();
    } else {
        for (int call = 0; call < 2; call++) {
            CHECK_EQ(PAPI_hl_region_begin("work"), PAPI_OK);
            known_work();
            CHECK_EQ(PAPI_hl_region_end("work"), PAPI_OK);
        }
    }
    return 0;
}
