/* OWN_LIST and SETTING stand for the constants by which one build differs from another. */
#include "sets.h"

#include <pthread.h>

#include "profiler.h"

int profiler_open(profiler *p, const char *list, int multiplexed) {
    const char *volatile own_list = OWN_LIST; /* keeps it a whole string, as in Caliper */
    int codes[MOST_COUNTERS];
    if (!list) list = getenv(SETTING);
    char *names = strdup(list ? list : own_list), *rest = names;
    if (PAPI_is_initialized() != PAPI_THREAD_LEVEL_INITED) {
        INIT();
        if (multiplexed) MUST(PAPI_multiplex_init());
        MUST(PAPI_thread_init(pthread_self));
    }
    *p = (profiler){.set = PAPI_NULL};
    for (char *name; (name = strsep(&rest, ",")); p->count++) {
        PAPI_event_info_t info;
        MUST(PAPI_query_named_event(name));
        MUST(PAPI_event_name_to_code(name, &codes[p->count]));
        MUST(PAPI_get_event_info(codes[p->count], &info));
        p->doubles += info.data_type == PAPI_DATATYPE_FP64;
        CHECK_EQ(PAPI_get_event_component(codes[p->count]), PAPI_get_event_component(codes[0]));
    }
    free(names);
    int component = PAPI_get_event_component(codes[0]);
    CHECK(PAPI_get_component_info(component));
    MUST(PAPI_create_eventset(&p->set));
    if (multiplexed) {
        MUST(PAPI_assign_eventset_component(p->set, component));
        MUST(PAPI_set_multiplex(p->set));
    }
    int added = PAPI_add_events(p->set, codes, p->count);
    MUST(added < 0 ? PAPI_destroy_eventset(&p->set) : PAPI_start(p->set));
    return added;
}

void profiler_snapshot(const profiler *p, double *values) {
    long long read[MOST_COUNTERS];
    CHECK_EQ(p->doubles, 0); /* which releases before 2.14 would take for integers */
    MUST(PAPI_read(p->set, read));
    MUST(PAPI_reset(p->set));
    CHECK_EQ(PAPI_num_events(p->set), p->count);
    /* Counts are taken as unsigned, so a negative one would be enormous. */
    for (int i = 0; i < p->count; i++) values[i] = (double)(unsigned long long)read[i];
}

void profiler_close(profiler *p) {
    long long last[MOST_COUNTERS];
    CHECK(state_of(p->set) & PAPI_RUNNING);
    MUST(PAPI_stop(p->set, last));
    discard(p->set);
}
