/* In a virtual machine, query, listing and add agree on what counts. Each argument is +NAME for an event
 * that must count, or -NAME=CAUSE for one that must be refused. */
#include "sets.h"

#include "pmu_model.h"

static int is_listed(const char *name) {
    int is_preset = !strncmp(name, "PAPI_", 5), code = is_preset ? PAPI_PRESET_MASK : PAPI_NATIVE_MASK;
    int found = 0, next = is_preset ? PAPI_PRESET_ENUM_AVAIL : PAPI_ENUM_EVENTS;
    char own[PAPI_MAX_STR_LEN];
    int status = PAPI_enum_event(&code, PAPI_ENUM_FIRST);
    /* The first preset is given whether or not it can be counted. */
    if (is_preset) status = PAPI_enum_event(&code, next);
    for (; status == PAPI_OK; status = PAPI_enum_event(&code, next))
        found |= PAPI_event_code_to_name(code, own) == PAPI_OK && !strcmp(own, name);
    return found;
}

int main(int argc, char **argv) {
    INIT();
    CHECK_EQ(PAPI_get_component_info(0)->disabled, 0);
    for (int i = 1; i < argc; i++) {
        char *name = strtok(argv[i] + 1, "="), *cause = strtok(NULL, "=");
        int set = PAPI_NULL;
        long long count;
        if (is_listed(name) != !cause) FAIL("the listing is wrong about %s", name);
        MUST(PAPI_create_eventset(&set));
        if (cause) {
            REFUSED(PAPI_query_named_event(name), PAPI_ENOEVNT, cause);
            REFUSED(PAPI_add_named_event(set, name), PAPI_ENOEVNT, cause);
            continue;
        }
        MUST(PAPI_query_named_event(name));
        MUST(PAPI_add_named_event(set, name));
        MUST(PAPI_start(set));
        pmu_model_run(&(pmu_model_work){.ns = 1000000, .instructions = 1000000, .branches = 1000, .loads = 1000});
        MUST(PAPI_stop(set, &count));
        CHECK(count >= 1000);
    }
    return 0;
}
