/* Counts what it takes to fill 64 MiB, with whichever of four events this machine has.
 *
 *     cc count.c $(pkg-config --cflags --libs papi) -o count && ./count
 */
#include <papi.h>
#include <stdio.h>
#include <stdlib.h>

#define SIZE (64 << 20)

static void need(int status, const char *call) {
    if (status < 0) {
        PAPI_perror(call);
        exit(EXIT_FAILURE);
    }
}

int main(void) {
    const char *wanted[] = {"perf::PAGE-FAULTS", "perf::TASK-CLOCK", "PAPI_TOT_INS", "PAPI_TOT_CYC"};
    const char *added[4];
    long long counts[4];
    int set = PAPI_NULL, events = 0;
    volatile char *memory = malloc(SIZE);
    if (!memory) return EXIT_FAILURE;

    need(PAPI_library_init(PAPI_VER_CURRENT), "PAPI_library_init");
    need(PAPI_create_eventset(&set), "PAPI_create_eventset");
    for (int i = 0; i < 4; i++) {
        if (PAPI_add_named_event(set, wanted[i]) == PAPI_OK)
            added[events++] = wanted[i];
        else
            PAPI_perror("left out");
    }

    need(PAPI_start(set), "PAPI_start");
    for (int i = 0; i < SIZE; i += 64) memory[i] = 1;
    need(PAPI_stop(set, counts), "PAPI_stop");

    for (int i = 0; i < events; i++) printf("%-18s %12lld\n", added[i], counts[i]);
    free((void *)memory);
    PAPI_shutdown();
    return EXIT_SUCCESS;
}
