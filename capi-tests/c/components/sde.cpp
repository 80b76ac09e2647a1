// Every call of sde_lib.hpp, read by whichever libpapi the program is linked with.
#include "check.h"

#include <sde_lib.h>
#include <sde_lib.hpp>

#ifndef RELEASE
#define RELEASE PAPI_VER_CURRENT
#endif

static long long doubled(long long *number) { return 2 * *number; }

int main() {
    static long long count;
    static int small;
    papi_sde::PapiSde library("Lib");
    OK(library.register_counter("count", PAPI_SDE_DELTA, count));
    OK(library.register_counter("small", PAPI_SDE_DELTA, small));
    OK(library.register_counter_cb("doubled", PAPI_SDE_INSTANT, doubled, count));
    OK(library.describe_counter("count", "A count"));
    OK(library.add_counter_to_group("count", "sum", PAPI_SDE_SUM));
    OK(library.add_counter_to_group("small", "sum", PAPI_SDE_SUM));
    auto *created = library.create_counter("created", PAPI_SDE_DELTA);
    auto *recorder = library.create_recorder("series", sizeof(double), papi_sde_compare_double);
    auto *elements = library.create_counting_set("elements");
    CHECK(!library.create_counter("bad", 0x20));

    int set = PAPI_NULL;
    long long values[5];
    CHECK_EQ(PAPI_library_init(RELEASE), RELEASE);
    OK(PAPI_create_eventset(&set));
    const char *const names[] = {"sde:::Lib::sum", "sde:::Lib::doubled", "sde:::Lib::created",
                                 "sde:::Lib::series:MAX", "sde:::Lib::elements"};
    for (const char *name : names) OK(PAPI_add_named_event(set, name));
    OK(PAPI_start(set));
    count = 4, small = 3;
    *created += 50;
    OK(created->reset());
    --(++(++(*created += 10)));
    OK(recorder->record(9.0) | recorder->reset() | recorder->record(2.5) | recorder->record(-1.0));
    OK(elements->insert(7, 0) | elements->insert(sizeof(int), 7, 0) | elements->insert(8, 0));
    OK(elements->remove(sizeof(int), 8, 0));
    OK(PAPI_stop(set, values));
    CHECK(values[0] == 7 && values[1] == 8 && values[2] == 11);
    CHECK(*GET_SDE_RECORDER_ADDRESS(values[3], double) == 2.5);
    CHECK_EQ(reinterpret_cast<cset_list_object_t *>(values[4])->count, 2);
    OK(library.unregister_counter("doubled"));
    return 0;
}
