/* Prints the twelve top-down shares of a loop that waits for memory.
 *
 *     cc topdown.c $(pkg-config --cflags --libs papi) -o topdown
 */
#include <math.h>
#include <papi.h>
#include <papirus.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { SHARES = 12, CELLS = 1 << 22 };

static const struct {
    const char *name, *label;
} shares[SHARES] = {
    {"RETIRING", "Retiring"},        {"HEAVY_OPS", "  Heavy operations"},       {"LIGHT_OPS", "  Light operations"},
    {"BAD_SPEC", "Bad speculation"}, {"BR_MISPREDICT", "  Branch mispredicts"}, {"MACHINE_CLEARS", "  Machine clears"},
    {"FE_BOUND", "Frontend bound"},  {"FETCH_LAT", "  Fetch latency"},          {"FETCH_BAND", "  Fetch bandwidth"},
    {"BE_BOUND", "Backend bound"},   {"MEM_BOUND", "  Memory bound"},           {"CORE_BOUND", "  Core bound"},
};

static unsigned next[CELLS];

static void check(int code) {
    if (code >= PAPI_OK) return;
    PAPI_perror("topdown");
    exit(EXIT_FAILURE);
}

int main(void) {
    long long values[SHARES];
    double coverage[SHARES];
    volatile unsigned at = 0;
    int set = PAPI_NULL;

    check(PAPI_library_init(PAPI_VER_CURRENT));
    check(PAPI_create_eventset(&set));
    for (int i = 0; i < SHARES; i++) {
        char name[PAPI_MAX_STR_LEN];
        snprintf(name, sizeof name, "topdown:::TOPDOWN_%s_PERC", shares[i].name);
        check(PAPI_add_named_event(set, name));
    }
    for (unsigned i = 0; i < CELLS; i++) next[i] = (i * 1664525 + 1013904223) % CELLS;

    check(PAPI_start(set));
    for (int i = 0; i < CELLS; i++) at = next[at];
    check(PAPI_stop(set, values));
    check(papirus_get_coverage(set, coverage));

    for (int i = 0; i < SHARES; i++) {
        double percent; /* A share comes as the bits of a double. */
        memcpy(&percent, &values[i], sizeof percent);
        if (coverage[i] > 0)
            printf("%-22s %5.1f%%\n", shares[i].label, percent);
        else
            printf("%-22s %s\n", shares[i].label, isnan(percent) ? "not on this CPU" : "not measured");
    }
    return 0;
}
