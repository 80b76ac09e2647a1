/* A libpapi with made-up components, built with the headers of a real release. Like PAPI, it calls its
 * own public functions through the symbol table, finds the runtime with dlopen, gives new codes in each
 * enumeration, and crashes on a thread that it does not know. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <papi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "runtime.h"

enum { CPU, APPIO, GPU, NVML, BROKEN, COMPONENTS };
enum { LAUNCHES, LAUNCHES_0, LAUNCHES_1, CONTEXT, BUSY, MULTIPASS, POWER, FAN, POWER_AGAIN, EVENTS };

static PAPI_component_info_t components[COMPONENTS] = {
    {.name = "perf_event", .short_name = "perf"},
    {.name = "appio", .short_name = "appio"},
    {.name = "gpu", .short_name = "g", .description = "A made-up GPU", .version = "9.1", .num_cntrs = 8},
    {.name = "nvml", .short_name = "nvml", .num_cntrs = 2, .num_native_events = 1},
    {.name = "broken", .short_name = "broken"},
};

static const char *const names[EVENTS] = {
    "gpu:::launches", "gpu:::launches:device=0", "gpu:::launches:device=1", "gpu:::context",
    "gpu:::busy",     "gpu:::multipass",         "nvml:::H100:power",       "nvml:::H100:fan",
    "nvml:::H100:power",
};

static struct set {
    int is_running, size, events[8];
    long long zero[8], at_stop[8];
} sets[64];
static _Atomic int next_set;
static __thread int running[COMPONENTS], is_known;

static struct runtime *state;
static void (*pass)(const char *);

__attribute__((constructor)) static void load(void) {
    void *library = dlopen("libruntime.so", RTLD_NOW);
    state = dlsym(RTLD_DEFAULT, "runtime");
    *(void **)&pass = dlsym(library, "runtime_pass");
    state->is_loaded = 1;
    pass("load");
}

int PAPI_num_components(void) { return COMPONENTS; }
const PAPI_component_info_t *PAPI_get_component_info(int index) { return &components[index]; }
int PAPI_thread_init(unsigned long (*id)(void)) { return id ? PAPI_OK : PAPI_EINVAL; }
int PAPI_get_event_component(int code) { return (code & 0xff) >= POWER ? NVML : GPU; }

int PAPI_register_thread(void) { return !(is_known = 1); }

int PAPI_disable_component(int index) {
    components[index].disabled = 1;
    return PAPI_OK;
}

int PAPI_library_init(int version) {
    if (version != PAPI_VER_CURRENT) return PAPI_EINVAL;
    if (!components[CPU].disabled || !components[APPIO].disabled || state->is_initialised++) abort();
    pass("init");
    if (!components[GPU].disabled) components[GPU].disabled = PAPI_EDELAY_INIT;
    components[BROKEN].disabled = PAPI_ENOSUPP;
    strcpy(components[BROKEN].disabled_reason, "libbroken.so is missing");
    return version;
}

static void wake(void) {
    if (!is_known) abort();
    if (components[GPU].disabled != PAPI_EDELAY_INIT) return;
    components[GPU].disabled = 0;
    components[GPU].num_native_events = 4;
}

int PAPI_event_name_to_code(const char *name, int *code) {
    wake();
    pass("name");
    for (int event = 0; event < EVENTS; event++) {
        if (strcasecmp(name, names[event]) && strcasecmp(name, strstr(names[event], ":::") + 3)) continue;
        *code = PAPI_NATIVE_MASK | event;
        return components[PAPI_get_event_component(*code)].disabled ? PAPI_ENOEVNT : PAPI_OK;
    }
    return PAPI_ENOEVNT;
}

int PAPI_event_code_to_name(int code, char *name) { return !strcpy(name, names[code & 0xff]); }

int PAPI_get_event_info(int code, PAPI_event_info_t *info) {
    wake();
    state->infos++;
    memset(info, 0, sizeof *info);
    info->component_index = PAPI_get_event_component(code);
    strcpy(info->symbol, names[code & 0xff]);
    sprintf(info->long_descr, "Event number %d", code & 0xff);
    if ((code & 0xff) == BUSY) info->data_type = PAPI_DATATYPE_FP64;
    if ((code & 0xff) == POWER) strcpy(info->units, "mW");
#ifdef PAPI_MAX_COMP_QUALS
    info->num_quals = (code & 0xff) == LAUNCHES;
    strcpy(info->quals[0], ":device=0");
#endif
    return PAPI_OK;
}

int PAPI_enum_cmp_event(int *code, int modifier, int component) {
    static _Atomic int serial;
    int event = *code & 0xff;
    wake();
    if (modifier == PAPI_ENUM_FIRST) event = component == GPU ? LAUNCHES : POWER;
    else if (modifier == PAPI_NTV_ENUM_UMASKS && event < LAUNCHES_1) event++;
    else if (modifier == PAPI_ENUM_EVENTS && event < MULTIPASS) event = event < CONTEXT ? CONTEXT : event + 1;
    else if (modifier == PAPI_ENUM_EVENTS && event >= POWER && event < POWER_AGAIN) event++;
    else return PAPI_EINVAL;
    *code = PAPI_NATIVE_MASK | ++serial << 8 | event;
    return PAPI_OK;
}

int PAPI_create_eventset(int *set) {
    is_known = 1;
    *set = next_set++;
    state->sets++;
    return *set < 64 ? PAPI_OK : PAPI_ENOMEM;
}

int PAPI_cleanup_eventset(int set) { return sets[set].is_running ? PAPI_EISRUN : (sets[set].size = 0); }

int PAPI_destroy_eventset(int *set) {
    pass("destroy");
    if (sets[*set].size) return PAPI_EINVAL;
    state->sets--;
    return PAPI_OK;
}

int PAPI_add_named_event(int handle, const char *name) {
    struct set *set = &sets[handle];
    int code, status = PAPI_event_name_to_code(name, &code);
    pass("add");
    if (status != PAPI_OK) return status;
    if ((code & 0xff) == MULTIPASS) return PAPI_EMULPASS;
    state->adds++;
    set->zero[set->size] = state->context;
    set->events[set->size++] = code & 0xff;
    return PAPI_OK;
}

int PAPI_remove_named_event(int handle, const char *name) {
    struct set *set = &sets[handle];
    return strcmp(names[set->events[--set->size]], name) ? PAPI_EINVAL : PAPI_OK;
}

int PAPI_reset(int handle) {
    struct set *set = &sets[handle];
    for (int at = 0; at < set->size; at++) {
        if (set->events[at] <= LAUNCHES_1) set->zero[at] = state->launches;
        set->at_stop[at] = 0;
    }
    return PAPI_OK;
}

int PAPI_read(int handle, long long *values) {
    struct set *set = &sets[handle];
    double busy = 0.25;
    pass("read");
    for (int at = 0; at < set->size; at++) {
        if (!set->is_running) values[at] = set->at_stop[at];
        else if (set->events[at] == POWER) values[at] = state->temperature;
        else if (set->events[at] == CONTEXT) values[at] = set->zero[at];
        else if (set->events[at] == BUSY) memcpy(&values[at], &busy, sizeof busy);
        else values[at] = state->launches - set->zero[at];
    }
    return PAPI_OK;
}

int PAPI_write(int handle, long long *values) {
    if (sets[handle].events[0] != POWER) return PAPI_ECMP;
    state->temperature = values[0];
    return PAPI_OK;
}

int PAPI_start(int handle) {
    int *is_running = &running[PAPI_get_event_component(sets[handle].events[0])];
    pass("start");
    if (*is_running) return PAPI_EISRUN;
    *is_running = sets[handle].is_running = 1;
    return PAPI_reset(handle);
}

int PAPI_stop(int handle, long long *values) {
    pass("stop");
    if (values) abort();
    PAPI_read(handle, sets[handle].at_stop);
    running[PAPI_get_event_component(sets[handle].events[0])] = sets[handle].is_running = 0;
    return PAPI_OK;
}
