/* The counter-array calls, on page faults. */
#include "check.h"

int main(void) {
    int events[2], before = open_descriptors();
    long long values[2];
    touch_pages(1);
    CHECK_EQ(PAPI_stop_counters(values, 2), PAPI_ENOTRUN);
    CHECK_EQ(PAPI_read_counters(values, 2), PAPI_EINVAL);
    OK(PAPI_event_name_to_code("perf::PAGE-FAULTS", &events[0]));
    events[1] = 0x4fffffff;
    CHECK_EQ(PAPI_start_counters(events, 2), PAPI_ENOEVNT);
    CHECK_EQ(PAPI_start_counters(events, 0), PAPI_EINVAL);
    CHECK_EQ(PAPI_start_counters(NULL, 1), PAPI_EINVAL);
    OK(PAPI_event_name_to_code("perf::TASK-CLOCK", &events[1]));

    OK(PAPI_start_counters(events, 2));
    CHECK_EQ(PAPI_start_counters(events, 2), PAPI_EINVAL);
    CHECK_EQ(PAPI_read_counters(values, 1), PAPI_EINVAL);
    CHECK_EQ(PAPI_stop_counters(NULL, 2), PAPI_EINVAL);
    CHECK_EQ(PAPI_rate_stop(), PAPI_ENOEVNT);
    /* The first round binds the calls and maps their code. */
    OK(PAPI_read_counters(values, 2));
    OK(PAPI_accum_counters(values, 2));
    touch_pages(100);
    OK(PAPI_read_counters(values, 2));
    CHECK_EQ(values[0], 100);
    touch_pages(20);
    OK(PAPI_accum_counters(values, 2));
    CHECK_EQ(values[0], 120);
    touch_pages(3);
    OK(PAPI_stop_counters(values, 2));
    CHECK_EQ(values[0], 3);
    CHECK(values[1] > 0);
    CHECK_EQ(PAPI_stop_counters(values, 2), PAPI_ENOTRUN);
    CHECK_EQ(open_descriptors(), before);
    return 0;
}
