/* What a profiler asks first. */
#include "check.h"

int main(void) {
    INIT();
    CHECK(PAPI_get_component_info(0)->num_native_events > 0);
    return 0;
}
