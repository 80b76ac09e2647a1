/* Asks for the list in the argument through the profiler, and prints what came of it. */
#include "sets.h"

#include "profiler.h"

int main(int count, char **arguments) {
    profiler p;
    CHECK(count == 2);
    int added = profiler_open(&p, arguments[1], 0);
    if (added != PAPI_OK) REFUSED(added, PAPI_ENOSUPP, "share/papirus/caliper.json");
    puts(added == PAPI_OK ? "counted" : "refused");
    return 0;
}
