/* Events that are published inside a region. */
#include "check.h"

#include <sde_lib.h>

int main(void) {
    static long long first, second, level = 500;
    static double seconds;
    OK(PAPI_hl_region_begin("outer"));
    papi_handle_t library = papi_sde_init("Lib");
    OK(papi_sde_register_counter(library, "QUEUE=0/0", PAPI_SDE_DELTA, PAPI_SDE_long_long, &first));
    OK(papi_sde_register_counter(library, "QUEUE=0/1", PAPI_SDE_DELTA, PAPI_SDE_long_long, &second));
    OK(papi_sde_register_counter(library, "level", PAPI_SDE_INSTANT, PAPI_SDE_long_long, &level));
    OK(papi_sde_register_counter(library, "seconds", PAPI_SDE_DELTA, PAPI_SDE_double, &seconds));
    OK(PAPI_hl_region_begin("inner"));
    first += 40, second += 2, seconds += 2.5;
    OK(PAPI_hl_region_end("inner"));
    OK(PAPI_hl_region_end("outer"));
    OK(papi_sde_shutdown(library));
    return 0;
}
