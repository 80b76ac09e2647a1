/* Loads libpapi as Python's bindings do, and says whose it got. */
#include "check.h"

#include <dlfcn.h>

int main(void) {
    int (*init)(int), (*query)(const char *), (*index_of)(const char *);
    void *papi = dlopen("libpapi.so", RTLD_NOW);
    CHECK(papi);
    *(void **)&init = dlsym(papi, "PAPI_library_init");
    *(void **)&query = dlsym(papi, "PAPI_query_named_event");
    *(void **)&index_of = dlsym(papi, "PAPI_get_component_index");
    CHECK(dlsym(papi, "papirus_last_error"));
    CHECK_EQ(init(PAPI_VER_CURRENT), PAPI_VER_CURRENT);
    OK(query("perf::PAGE-FAULTS"));
    printf("%d\n", index_of("rocm_smi") > 0);
    return 0;
}
