/* Reads a publisher that is loaded late and locally, as a Python module is. */
#include "check.h"

#include <dlfcn.h>

int main(int argc, char **argv) {
    void (*solver_init)(void);
    long long value;
    int set = PAPI_NULL, sde = PAPI_get_component_index("sde");
    CHECK_EQ(argc, 2);
    INIT();
    OK(PAPI_create_eventset(&set));
    CHECK_CONTAINS(PAPI_get_component_info(sde)->disabled_reason, "libsde");
    CHECK_EQ(PAPI_add_named_event(set, "sde:::Solver::STEPS"), PAPI_ENOEVNT);

    void *plugin = dlopen(argv[1], RTLD_NOW | RTLD_LOCAL);
    CHECK(plugin);
    *(void **)&solver_init = dlsym(plugin, "solver_init");
    solver_init();
    CHECK_EQ(PAPI_get_component_info(sde)->disabled, 0);
    OK(PAPI_add_named_event(set, "sde:::Solver::STEPS"));
    OK(PAPI_start(set));
    *(long long *)dlsym(plugin, "steps") += 12;
    OK(PAPI_stop(set, &value));
    CHECK_EQ(value, 12);
    return 0;
}
