/* What PAPI's calls cost. Builds against any PAPI. Sets hold software events, or on the model
 * hardware events. */
#include "timing.h"

#include <pthread.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "pmu_model.h"

static int set = PAPI_NULL, events, codes[MOST_EVENTS];
static long long values[MOST_EVENTS];

/* When the kinds run out, they come again with other modifiers, which makes 48 in all. */
static const char *name_of(int event) {
    static const char *const HARDWARE[] = {"PAPI_TOT_INS", "PAPI_TOT_CYC", "PAPI_BR_INS", "PAPI_BR_MSP"};
    static const char *const LEVELS[] = {"u=1", "u=0:k=1", "u=1:k=1"}, *const SIDES[] = {"", ":mg=1", ":mh=1"};
    static char name[64];
    if (pmu_model_present()) return HARDWARE[event];
    if (event < SOFTWARE_KINDS) return SOFTWARE[event].name;
    int variant = 1 + (event - SOFTWARE_KINDS) / LEVELLED_KINDS;
    snprintf(name, sizeof name, "%s:%s%s", SOFTWARE[event % LEVELLED_KINDS].name, LEVELS[variant % 3], SIDES[variant / 3]);
    return name;
}

static void look_up(int count) {
    INIT();
    for (events = 0; events < count; events++) OK(PAPI_event_name_to_code(name_of(events), &codes[events]));
}

static int new_set(void) {
    int made = PAPI_NULL;
    OK(PAPI_create_eventset(&made));
    for (int i = 0; i < events; i++) OK(PAPI_add_event(made, codes[i]));
    return made;
}

static void destroy(int made) {
    OK(PAPI_cleanup_eventset(made));
    OK(PAPI_destroy_eventset(&made));
}

/* Also shows that the set counts, since a set that does not would be quick. */
static void prepare(int count) {
    pmu_model_work work = {0};
    look_up(count);
    set = new_set();
    OK(PAPI_start(set));
    if (pmu_model_present()) pmu_model_run(&work);
    fault();
    OK(PAPI_read(set, values));
    CHECK(values[0] > 0);
}

#define ON_RUNNING_SET(name, calls) \
    static void name##_once(void) { calls; } \
    static double name(int count) { return prepare(count), repeated(name##_once); }

ON_RUNNING_SET(read_set, OK(PAPI_read(set, values)))
ON_RUNNING_SET(accum, OK(PAPI_accum(set, values)))
ON_RUNNING_SET(reset, OK(PAPI_reset(set)))
ON_RUNNING_SET(read_reset, OK(PAPI_read(set, values)); OK(PAPI_reset(set)))
ON_RUNNING_SET(start_stop, OK(PAPI_stop(set, values)); OK(PAPI_start(set)))

static void stopped(int count) {
    prepare(count);
    OK(PAPI_stop(set, values));
}

static double fault_after_stop(int count) { return stopped(count), repeated(fault); }
static double switch_after_stop(int count) { return stopped(count), round_trip(); }

static double direct_read(int count) {
    double figure = read_set(count);
    long long reads = pmu_model_get("read");
    read_set_once();
    CHECK_EQ(pmu_model_get("read"), reads);
    return figure;
}

static double alone(int count, int is_start) {
    prepare(count);
    start_stop_once();
    double running = now();
    OK(PAPI_stop(set, values));
    double stopped = now();
    OK(PAPI_start(set));
    return is_start ? now() - stopped : stopped - running;
}

static double start(int count) { return alone(count, 1); }
static double stop(int count) { return alone(count, 0); }

static void build_once(void) { destroy(new_set()); }
static double build(int count) { return look_up(count), repeated(build_once); }

/* Raw codes, which the model counts whatever they are. */
static double add_multiplexed(int count) {
    char name[32];
    INIT();
    OK(PAPI_multiplex_init());
    for (int i = 0; i < count; i++) {
        snprintf(name, sizeof name, "perf_raw::r%02x%02x", 1 + i / 8, 0xe0 + i % 8);
        OK(PAPI_event_name_to_code(name, &codes[i]));
    }
    double begun = now();
    OK(PAPI_create_eventset(&set));
    OK(PAPI_assign_eventset_component(set, 0));
    OK(PAPI_set_multiplex(set));
    for (int i = 0; i < count; i++) OK(PAPI_add_event(set, codes[i]));
    return (now() - begun) / count;
}

static double remove_multiplexed(int count) {
    add_multiplexed(count);
    double begun = now();
    for (int i = 0; i < count; i++) OK(PAPI_remove_event(set, codes[i]));
    return (now() - begun) / count;
}

static double read_multiplexed(int count) {
    add_multiplexed(count);
    OK(PAPI_start(set));
    return repeated(read_set_once);
}

static const char *event_name(void) { return getenv("BENCH_EVENT") ? getenv("BENCH_EVENT") : name_of(0); }

static double first_event(int unused) {
    const char *name = event_name();
    double begun = now();
    INIT();
    OK(PAPI_create_eventset(&set));
    OK(PAPI_add_named_event(set, name));
    return (void)unused, now() - begun;
}

static const char *sought;
static void name_once(void) { OK(PAPI_event_name_to_code(sought, codes)); }

static double name_to_code(int unused) {
    INIT();
    sought = event_name();
    return (void)unused, repeated(name_once);
}

static void region_once(void) {
    OK(PAPI_hl_region_begin("step"));
    OK(PAPI_hl_region_end("step"));
}

static void choose_region_events(int count) {
    char list[256] = "";
    for (int i = 0; i < count; i++) strcat(strcat(list, i ? "," : ""), name_of(i));
    setenv("PAPI_EVENTS", list, 1);
}

static double region(int count) {
    choose_region_events(count);
    printf("%f\n", repeated(region_once));
    /* No report. */
    _exit(fflush(stdout));
}

/* The report is written at exit, so this is measured from outside. */
static double regions(int count) {
    choose_region_events(4);
    for (int i = 0; i < count; i++) region_once();
    return 0;
}

/* Makes the calls in a child. Gives the time that its exit took, and `usage` its peak memory. */
static double exit_after_regions(int count, struct rusage *usage) {
    double *last = mmap(NULL, sizeof *last, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    int status;
    if (fork() == 0) {
        regions(count);
        *last = now();
        exit(0);
    }
    CHECK(wait4(-1, &status, 0, usage) > 0 && status == 0);
    return now() - *last;
}

static double regions_exit(int count) { return exit_after_regions(count, NULL); }

static double regions_memory(int count) {
    struct rusage usage;
    exit_after_regions(count, &usage);
    return 1024.0 * usage.ru_maxrss;
}

static double named_regions(int count) {
    char name[32];
    choose_region_events(4);
    for (int i = 0; i < count; i++) {
        snprintf(name, sizeof name, "step %d", i);
        OK(PAPI_hl_region_begin(name));
        OK(PAPI_hl_region_end(name));
    }
    return 0;
}

static int enter_region(void) { return PAPI_hl_region_begin("step"); }
static void leave_region(int begun) { OK(begun); OK(PAPI_hl_region_end("step")); }

static double region_threads(int count) {
    choose_region_events(4);
    region_once();
    return in_threads(count, enter_region, leave_region);
}

static double many_sets(int count, int in_memory) {
    int sets[count];
    look_up(1);
    build_once();
    double memory = resident(), begun = now();
    for (int i = 0; i < count; i++) sets[i] = new_set();
    if (in_memory) return (resident() - memory) / count;
    for (int i = 0; i < count; i++) destroy(sets[i]);
    return (now() - begun) / count;
}

static double sets(int count) { return many_sets(count, 0); }
static double set_memory(int count) { return many_sets(count, 1); }

static double shut_down(int count) {
    look_up(1);
    for (int i = 0; i < count; i++) new_set();
    double begun = now();
    PAPI_shutdown();
    return (now() - begun) / count;
}

static int enter_thread(void) {
    OK(PAPI_register_thread());
    int own = new_set();
    OK(PAPI_start(own));
    return own;
}

static void leave_thread(int own) {
    long long counts[4];
    OK(PAPI_stop(own, counts));
    destroy(own);
    OK(PAPI_unregister_thread());
}

static double threads(int count) {
    look_up(4);
    OK(PAPI_thread_init(pthread_self));
    return in_threads(count, enter_thread, leave_thread);
}

static volatile long overflows;

static void on_overflow(int from, void *address, long long vector, void *context) {
    (void)from, (void)address, (void)vector, (void)context;
    overflows++;
}

/* Minor faults, since a signal at the beginning of every fault can keep one from ever ending. */
static double overflow(int count) {
    look_up(count);
    OK(PAPI_event_name_to_code("perf::MINOR-FAULTS", &codes[0]));
    set = new_set();
    OK(PAPI_overflow(set, codes[0], 1, 0, on_overflow));
    OK(PAPI_start(set));
    double figure = repeated(fault);
    long before = overflows;
    fault();
    CHECK_EQ(overflows, before + 1);
    OK(PAPI_stop(set, values));
    return figure;
}

#define TIMER(name) \
    static void name##_once(void) { values[0] = PAPI_get_##name(); } \
    static double name(int count) { return look_up(count), repeated(name##_once); }

TIMER(real_nsec)
TIMER(real_usec)
TIMER(real_cyc)
TIMER(virt_nsec)
TIMER(virt_usec)
TIMER(virt_cyc)

static int describe(int code) {
    PAPI_event_info_t info;
    return PAPI_get_event_info(code, &info) == PAPI_OK;
}

static double list_presets(int unused) {
    int code = PAPI_PRESET_MASK, listed = 0;
    double begun = now();
    INIT();
    OK(PAPI_enum_event(&code, PAPI_ENUM_FIRST));
    do listed += describe(code);
    while (PAPI_enum_event(&code, PAPI_PRESET_ENUM_AVAIL) == PAPI_OK);
    CHECK(listed > 10);
    return (void)unused, now() - begun;
}

/* For each event or mask, since the libraries do not list the same ones. */
static double list_natives(int unused) {
    int code = PAPI_NATIVE_MASK, listed = 0;
    double begun = now();
    INIT();
    OK(PAPI_enum_cmp_event(&code, PAPI_ENUM_FIRST, 0));
    do {
        listed += describe(code);
        for (int mask = code; PAPI_enum_cmp_event(&mask, PAPI_NTV_ENUM_UMASKS, 0) == PAPI_OK;) listed += describe(mask);
    } while (PAPI_enum_cmp_event(&code, PAPI_ENUM_EVENTS, 0) == PAPI_OK);
    CHECK(listed > 100);
    return (void)unused, (now() - begun) / listed;
}

int main(int argc, char **argv) {
    static const measure measures[] = {
        {"read", read_set}, MEASURE(accum), MEASURE(reset), MEASURE(read_reset), MEASURE(start_stop),
        MEASURE(start), MEASURE(stop), MEASURE(direct_read), MEASURE(build), MEASURE(add_multiplexed),
        MEASURE(read_multiplexed), MEASURE(first_event), MEASURE(name_to_code), MEASURE(region), MEASURE(regions),
        MEASURE(remove_multiplexed), MEASURE(named_regions), MEASURE(region_threads), MEASURE(shut_down),
        MEASURE(sets), MEASURE(set_memory), MEASURE(threads), MEASURE(overflow), MEASURE(real_nsec),
        MEASURE(real_usec), MEASURE(real_cyc), MEASURE(virt_nsec), MEASURE(virt_usec), MEASURE(virt_cyc),
        MEASURE(regions_exit), MEASURE(regions_memory),
        MEASURE(list_presets), MEASURE(list_natives), MEASURE(fault_after_stop), MEASURE(switch_after_stop), {0}};
    if (argc > 1) return run_measure(measures, argc, argv);
    INIT();
    return 0;
}
