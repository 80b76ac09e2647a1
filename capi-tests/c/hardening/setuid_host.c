/* Prints what becomes of each name among its arguments, and records a region. */
#include "sets.h"

#include <sys/auxv.h>

int main(int argc, char **argv) {
    int code;
    printf("secure %lu\n", getauxval(AT_SECURE));
    INIT();
    for (int i = 1; i < argc; i++)
        printf("%s: %s\n", argv[i], PAPI_event_name_to_code(argv[i], &code) ? papirus_last_error() : "found");
    MUST(PAPI_hl_region_begin("work"));
    MUST(PAPI_hl_region_end("work"));
    return 0;
}
