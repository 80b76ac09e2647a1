/* An ordinary PAPI program, for any release's headers. It prints the file that served it. */
#include "check.h"
#include <dlfcn.h>

int main(void) {
    struct { PAPI_event_info_t info; char after[1 << 15]; } record;
    int set = PAPI_NULL, code;
    long long faults;
    Dl_info library;

    INIT();
    CHECK_STR(PAPI_get_component_info(0)->name, "perf_event");
    CHECK_EQ(PAPI_get_component_info(0)->default_domain, PAPI_DOM_USER);
    OK(PAPI_event_name_to_code("perf::PAGE-FAULTS", &code));
    memset(&record, 0x55, sizeof record);
    OK(PAPI_get_event_info(code, &record.info));
    CHECK_EQ(record.info.event_code, code);
    for (size_t i = 0; i < sizeof record.after; i++) CHECK_EQ(record.after[i], 0x55);

    OK(PAPI_create_eventset(&set));
    OK(PAPI_add_event(set, code));
    for (int round = 0; round < 2; round++) {
        OK(PAPI_start(set));
        touch_pages(100);
        OK(PAPI_stop(set, &faults));
    }
    CHECK_EQ(faults, 100);
    CHECK(dladdr((void *)PAPI_start, &library));
    puts(library.dli_fname);
    return 0;
}
