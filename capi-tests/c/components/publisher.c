/* A library that publishes one event, and needs only libsde. */
#include <sde_lib.h>

long long steps;

static papi_handle_t publish(papi_sde_fptr_struct_t *calls) {
    papi_handle_t library = calls->init("Solver");
    calls->register_counter(library, "STEPS", PAPI_SDE_RO | PAPI_SDE_DELTA, PAPI_SDE_long_long, &steps);
    calls->describe_counter(library, "STEPS", "Steps of the solver");
    return library;
}

papi_handle_t papi_sde_hook_list_events(papi_sde_fptr_struct_t *calls) { return publish(calls); }

void solver_init(void) {
    papi_sde_fptr_struct_t calls;
    POPULATE_SDE_FPTR_STRUCT(calls);
    publish(&calls);
}
