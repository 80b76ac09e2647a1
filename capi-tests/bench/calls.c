/* What each of PAPI's other calls costs. Builds against any PAPI.
 *
 * At size 0 a measure is the cost of the call when repeated. At size 1 it is the time from before
 * PAPI_library_init to the end of the first call, so work that a library puts off is not missed.
 * With no arguments, the measures are listed.
 */
#include "timing.h"

#include <pthread.h>
#include <sys/wait.h>

#include "pmu_model.h"

enum { EVENTS = 4 };

static int set = PAPI_NULL, codes[EVENTS], found[EVENTS], code, number;
static const char *names[EVENTS];
static long long values[EVENTS], total;
static float seconds, rate;
static char text[PAPI_MAX_STR_LEN];
static void *pointer;
static unsigned short histogram[4096];
static pid_t child;
static PAPI_option_t option;
static PAPI_event_info_t info;
static PAPI_dmem_info_t memory;

static void look_up(void) {
    static const char *const HARDWARE[] = {"PAPI_TOT_INS", "PAPI_TOT_CYC", "PAPI_BR_INS", "PAPI_BR_MSP"};
    for (int i = 0; i < EVENTS; i++) {
        names[i] = pmu_model_present() ? HARDWARE[i] : SOFTWARE[i].name;
        OK(PAPI_event_name_to_code(names[i], &codes[i]));
    }
}

static void empty(void) { look_up(); OK(PAPI_create_eventset(&set)); }
static void bind_set(void) { OK(PAPI_assign_eventset_component(set, 0)); }
static void add(int count) { OK(PAPI_add_events(set, codes, count)); }
static void three(void) { empty(), add(EVENTS - 1); }
static void four(void) { empty(), add(EVENTS); }
static void running(void) { four(); OK(PAPI_start(set)); }
static void stopped(void) { running(); OK(PAPI_stop(set, values)); }
static void threaded(void) { OK(PAPI_thread_init(pthread_self)); }
static void native(void) { OK(PAPI_event_name_to_code("BR_INST_RETIRED:COND", &code)); }

static void multiplexed(void) {
    empty(), bind_set();
    OK(PAPI_multiplex_init());
    OK(PAPI_set_multiplex(set));
    add(EVENTS);
    OK(PAPI_start(set));
}

static void on_overflow(int from, void *address, long long vector, void *context) {
    (void)from, (void)address, (void)vector, (void)context;
}

static void overflow(int threshold) { OK(PAPI_overflow(set, codes[0], threshold, 0, on_overflow)); }

static void profile(int threshold) {
    OK(PAPI_profil(histogram, sizeof histogram, (void *)look_up, 65536, set, codes[0], threshold, PAPI_PROFIL_POSIX));
}

/* The child lives until this process closes the pipe by ending. */
static void with_child(void) {
    int ends[2];
    CHECK(!pipe(ends) && (child = fork()) >= 0);
    if (!child) close(ends[1]), close(STDOUT_FILENO), close(STDERR_FILENO), _exit(read(ends[0], text, 1));
    empty();
}

static void set_domain(int domain) {
    option.domain.eventset = set;
    option.domain.domain = domain;
    OK(PAPI_set_opt(PAPI_DOMAIN, &option));
}

static void set_inherit(void) {
    option.inherit.eventset = set;
    option.inherit.inherit = PAPI_INHERIT_ALL;
    OK(PAPI_set_opt(PAPI_INHERIT, &option));
}

static void in_region(void) {
    look_up();
    setenv("PAPI_EVENTS", names[0], 1);
    /* Otherwise most reads would be dropped, and not recorded. */
    setenv("PAPIRUS_HL_CALLS", "all", 1);
    OK(PAPI_hl_region_begin("outer"));
}

static void devices(void) {
    int id;
    OK(PAPI_enum_dev_type(PAPI_DEV_TYPE_ENUM__CPU, &pointer));
    OK(PAPI_get_dev_type_attr(pointer, PAPI_DEV_TYPE_ATTR__INT_PAPI_ID, &id));
    OK(PAPI_get_dev_attr(pointer, 0, PAPI_DEV_ATTR__CPU_UINT_CORE_COUNT, &number));
    while (PAPI_enum_dev_type(PAPI_DEV_TYPE_ENUM__CPU, &pointer) == PAPI_OK) continue;
}

static void components(void) {
    for (int i = 0; i < PAPI_num_components(); i++) CHECK(PAPI_get_component_info(i));
}

#define FAILS(call) CHECK((call) < 0)
#define GIVES(call) CHECK((call) > 0)
#define CLEAN OK(PAPI_cleanup_eventset(set))

/* Each is a name, what must come first, and the call. */
#define ON_ANY_MACHINE(X) \
    X(library_init, , INIT()) \
    X(shutdown_and_init, , PAPI_shutdown(); INIT()) \
    X(is_initialized, , GIVES(PAPI_is_initialized())) \
    X(strerror, , CHECK(PAPI_strerror(PAPI_ECNFLCT))) \
    X(set_debug, , OK(PAPI_set_debug(PAPI_QUIET))) \
    X(num_components, , GIVES(PAPI_num_components())) \
    X(get_component_index, , OK(PAPI_get_component_index("perf_event"))) \
    X(get_component_info, , CHECK(PAPI_get_component_info(0))) \
    X(get_hardware_info, , CHECK(PAPI_get_hardware_info())) \
    X(get_executable_info, , CHECK(PAPI_get_executable_info())) \
    X(get_shared_lib_info, , CHECK(PAPI_get_shared_lib_info())) \
    X(get_dmem_info, , OK(PAPI_get_dmem_info(&memory))) \
    X(get_dev_attr, , devices()) \
    X(get_opt_clockrate, , GIVES(PAPI_get_opt(PAPI_CLOCKRATE, NULL))) \
    X(get_opt_domain, four(); option.domain.eventset = set, OK(PAPI_get_opt(PAPI_DOMAIN, &option))) \
    X(get_cmp_opt, , GIVES(PAPI_get_cmp_opt(PAPI_MAX_MPX_CTRS, NULL, 0))) \
    X(set_domain, , OK(PAPI_set_domain(PAPI_DOM_USER))) \
    X(set_granularity, , OK(PAPI_set_granularity(PAPI_GRN_THR))) \
    X(event_code_to_name, look_up(), OK(PAPI_event_code_to_name(codes[0], text))) \
    X(get_event_info, look_up(), OK(PAPI_get_event_info(codes[0], &info))) \
    X(get_event_component, look_up(), OK(PAPI_get_event_component(codes[0]))) \
    X(query_event, look_up(), OK(PAPI_query_event(codes[0]))) \
    X(query_named_event, look_up(), OK(PAPI_query_named_event(names[0]))) \
    X(query_absent_preset, , FAILS(PAPI_query_event(PAPI_CSR_FAL))) \
    X(unknown_name, , FAILS(PAPI_event_name_to_code("NO_SUCH_EVENT", &code))) \
    X(enum_event, , code = PAPI_TOT_INS; OK(PAPI_enum_event(&code, PAPI_ENUM_EVENTS))) \
    X(create_and_destroy, , OK(PAPI_create_eventset(&set)); OK(PAPI_destroy_eventset(&set))) \
    X(assign_and_cleanup, empty(), bind_set(); CLEAN) \
    X(add_and_remove, three(), OK(PAPI_add_event(set, codes[3])); OK(PAPI_remove_event(set, codes[3]))) \
    X(add_and_remove_named, three(), OK(PAPI_add_named_event(set, names[3])); OK(PAPI_remove_named_event(set, names[3]))) \
    X(add_and_remove_four, empty(), add(EVENTS); OK(PAPI_remove_events(set, codes, EVENTS))) \
    X(num_events, four(), GIVES(PAPI_num_events(set))) \
    X(list_events, four(), number = EVENTS; OK(PAPI_list_events(set, found, &number))) \
    X(state, four(), OK(PAPI_state(set, &number))) \
    X(get_eventset_component, four(), OK(PAPI_get_eventset_component(set))) \
    X(get_multiplex, four(), OK(PAPI_get_multiplex(set))) \
    X(read_ts, running(), OK(PAPI_read_ts(set, values, &total))) \
    X(read_stopped, stopped(), OK(PAPI_read(set, values))) \
    X(reset_stopped, stopped(), OK(PAPI_reset(set))) \
    X(read_no_set, , FAILS(PAPI_read(7, values))) \
    X(overflow_on_and_off, four(), overflow(1000000); overflow(0)) \
    X(profil_on_and_off, four(), profile(1000000); profile(0)) \
    X(start_and_stop_overflowing, four(); overflow(1000000), OK(PAPI_start(set)); OK(PAPI_stop(set, values))) \
    X(get_overflow_event_index, four(), number = EVENTS; OK(PAPI_get_overflow_event_index(set, 1, found, &number))) \
    X(thread_id, threaded(), CHECK(PAPI_thread_id())) \
    X(register_thread, threaded(), OK(PAPI_register_thread())) \
    X(register_and_unregister, threaded(), OK(PAPI_register_thread()); OK(PAPI_unregister_thread())) \
    X(list_threads, threaded(), number = 1; OK(PAPI_list_threads((PAPI_thread_id_t *)values, &number))) \
    X(set_thr_specific, threaded(), OK(PAPI_set_thr_specific(PAPI_USR1_TLS, text))) \
    X(get_thr_specific, threaded(), OK(PAPI_get_thr_specific(PAPI_USR1_TLS, &pointer))) \
    X(lock_and_unlock, threaded(), OK(PAPI_lock(PAPI_USR1_LOCK)); OK(PAPI_unlock(PAPI_USR1_LOCK))) \
    X(hl_read, in_region(), OK(PAPI_hl_read("outer")))

#define WITH_A_PMU(X) \
    X(get_component_info, , CHECK(PAPI_get_component_info(0))) \
    X(every_component_info, , components()) \
    X(num_cmp_hwctrs, , GIVES(PAPI_num_cmp_hwctrs(0))) \
    X(event_code_to_name, look_up(), OK(PAPI_event_code_to_name(codes[0], text))) \
    X(get_event_info, look_up(), OK(PAPI_get_event_info(codes[0], &info))) \
    X(get_native_event_info, native(), OK(PAPI_get_event_info(code, &info))) \
    X(query_event, look_up(), OK(PAPI_query_event(codes[0]))) \
    X(query_native_event, native(), OK(PAPI_query_event(code))) \
    X(query_absent_preset, , FAILS(PAPI_query_event(PAPI_CSR_FAL))) \
    X(unknown_name, , FAILS(PAPI_event_name_to_code("NO_SUCH_EVENT", &code))) \
    X(unknown_mask, , FAILS(PAPI_event_name_to_code("BR_INST_RETIRED:NO_SUCH_MASK", &code))) \
    X(first_native_event, , code = PAPI_NATIVE_MASK; OK(PAPI_enum_cmp_event(&code, PAPI_ENUM_FIRST, 0))) \
    X(add_and_remove, three(), OK(PAPI_add_event(set, codes[3])); OK(PAPI_remove_event(set, codes[3]))) \
    X(add_four_and_cleanup, empty(), add(EVENTS); CLEAN) \
    X(set_multiplex, empty(), bind_set(); OK(PAPI_set_multiplex(set)); add(EVENTS); CLEAN) \
    X(overflow_on_and_off, four(), overflow(1000000); overflow(0)) \
    X(set_opt_domain, empty(), bind_set(); set_domain(PAPI_DOM_USER | PAPI_DOM_KERNEL); add(EVENTS); CLEAN) \
    X(set_opt_inherit, empty(), bind_set(); set_inherit(); add(EVENTS); CLEAN) \
    X(attach, with_child(), bind_set(); OK(PAPI_attach(set, child)); add(EVENTS); CLEAN) \
    X(read_multiplexed, multiplexed(), OK(PAPI_read(set, values))) \
    X(stop_and_start_multiplexed, multiplexed(), OK(PAPI_stop(set, values)); OK(PAPI_start(set))) \
    X(ipc, , OK(PAPI_ipc(&seconds, &seconds, &total, &rate))) \
    X(epc, , OK(PAPI_epc(0, &seconds, &seconds, values, values + 1, &total, &rate))) \
    X(flops_rate, , OK(PAPI_flops_rate(PAPI_DP_OPS, &seconds, &seconds, &total, &rate))) \
    X(ipc_and_rate_stop, , OK(PAPI_ipc(&seconds, &seconds, &total, &rate)); OK(PAPI_rate_stop()))

static double time_call(int is_first, void (*prepare)(void), void (*call)(void)) {
    double begun = now();
    INIT();
    prepare();
    call();
    double figure = is_first ? now() - begun : repeated(call);
    /* No report of regions. */
    printf("%f\n", figure);
    _exit(fflush(stdout));
}

#define DEFINE(name, prepare, ...) \
    static void name##_prepare(void) { prepare; } \
    static void name##_call(void) { __VA_ARGS__; } \
    static double name(int is_first) { return time_call(is_first, name##_prepare, name##_call); }

#define DEFINE_ANY(name, ...) DEFINE(any_##name, __VA_ARGS__)
#define DEFINE_PMU(name, ...) DEFINE(pmu_##name, __VA_ARGS__)
#define LIST_ANY(name, ...) {#name, any_##name},
#define LIST_PMU(name, ...) {#name, pmu_##name},

ON_ANY_MACHINE(DEFINE_ANY)
WITH_A_PMU(DEFINE_PMU)

int main(int argc, char **argv) {
    static const measure on_any_machine[] = {ON_ANY_MACHINE(LIST_ANY){0}}, with_a_pmu[] = {WITH_A_PMU(LIST_PMU){0}};
    const measure *measures = pmu_model_present() ? with_a_pmu : on_any_machine;
    if (argc > 1) return run_measure(measures, argc, argv);
    for (; measures->name; measures++) puts(measures->name);
    return 0;
}
