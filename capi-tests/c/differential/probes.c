/* Makes every call in the state that the argument names, each in a child of its own, and prints a
 * line for each with tabs between the state, the call, its result, its outputs and the state
 * afterwards. Without an argument, lists the states. tests/differential.rs compares two libraries. */
#include "states.h"

#include <sys/resource.h>
#include <sys/wait.h>

/* What calls write to. */
static long long values[16] = {[0 ... 15] = 7}, cycles = -7;
static int numbers[4] = {-7, -7, -7, -7}, codes[4] = {7, 7, 7, 7}, room = -7;
static char name[PAPI_MAX_STR_LEN], detail[200];
static void *pointer = &pointer;
static PAPI_event_info_t info;

static void say_outputs(void) {
    for (int i = 0; i < 4; i++) {
        if (values[i] != 7) say(" %lld", values[i]);
        if (numbers[i] != -7) say(" %d", numbers[i]);
        if (codes[i] != 7) say_code(codes[i]);
    }
    if (cycles != -7) say(" time");
    if (room != -7) say(" room=%d", room);
    if (pointer != &pointer) say(pointer ? " pointer" : " null");
    if (*info.symbol) say(" %s of %d type %d", info.symbol, info.component_index, info.data_type);
    say("%s%s", name, detail);
}

static int *with_room(int size) { return room = size, &room; }
static int *with_code(int code) { return *codes = code, codes; }

/* PAPI_get_opt for the set. Every member that names a set has it first. */
static int get(int number) {
    PAPI_option_t option;
    memset(&option, 0, sizeof option);
    if (number != PAPI_DEBUG) option.attach.eventset = set;
    int status = PAPI_get_opt(number, &option);
    if (status < 0) return status;
    switch (number) {
    case PAPI_ATTACH:
    case PAPI_DETACH: numbers[0] = option.attach.tid == (unsigned long)getpid(); break;
    case PAPI_CPU_ATTACH: numbers[0] = option.cpu.cpu_num; break;
    case PAPI_MULTIPLEX: numbers[0] = option.multiplex.ns, numbers[1] = option.multiplex.flags; break;
    case PAPI_INHERIT: numbers[0] = option.inherit.inherit; break;
    case PAPI_DOMAIN: numbers[0] = option.domain.domain; break;
    case PAPI_GRANUL: numbers[0] = option.granularity.granularity; break;
    case PAPI_DEBUG: numbers[0] = option.debug.level; break;
    case PAPI_DEF_MPX_NS: numbers[0] = option.multiplex.ns; break;
    case PAPI_DEF_ITIMER: numbers[0] = option.itimer.itimer_num, numbers[1] = option.itimer.ns; break;
    case PAPI_PRELOAD: snprintf(detail, sizeof detail, " %.50s", option.preload.lib_preload_env); break;
    case PAPI_COMPONENTINFO: snprintf(detail, sizeof detail, " %s", option.cmp_info->name); break;
    }
    return status;
}

/* For results that describe the library or the machine, which other tests check. */
static int sign(int result) { return result > 0 ? 1 : result; }

static int profile(void *buffer, int code, int threshold, int flags) {
    return PAPI_profil(buffer, sizeof buckets, 0, 65536, set, code, threshold, flags);
}

static int sprofil(int count) {
    static PAPI_sprofil_t ranges[] = {{buckets, 64, 0, 65536}, {buckets + 32, 2, 0, 2}};
    return PAPI_sprofil(ranges, count, set, INS, 400, 0);
}

static int countdown, is_child, needs_own_init;

/* The parent only takes the call's text, and the child makes it. */
#define PROBE(text, ...) \
    if (countdown-- == 0) return is_child ? say("%d\t", (int)(__VA_ARGS__)) : say("%s\t", text), 1
#define P(...) PROBE(#__VA_ARGS__, __VA_ARGS__)
/* For calls in which PAPI compares the process with the one that initialised it. */
#define OWN(...) needs_own_init = countdown == 0; PROBE(#__VA_ARGS__, __VA_ARGS__)
#define EACH_CODE(P_) \
    P_(INS); P_(BRANCHES); P_(DERIVED); P_(ABSENT); P_(native); P_(software); \
    P_(0); P_(-1); P_(NO_PRESET); P_(NO_NATIVE)
#define EACH_NAME(P_) \
    P_("PAPI_TOT_INS"); P_("papi_br_ins"); P_("PAPI_BTAC_M"); P_(NATIVE_NAME); P_("NO_SUCH"); \
    P_("INT_MISC:NO_SUCH"); P_(""); P_(NULL)

static int set_call(void) {
    P(PAPI_OK);
    P(PAPI_create_eventset(&set));
    P(PAPI_destroy_eventset(&set));
    P(PAPI_cleanup_eventset(set));
    P(PAPI_assign_eventset_component(set, 0));
    P(PAPI_assign_eventset_component(set, -1));
    P(PAPI_assign_eventset_component(set, 99));
    P(PAPI_get_eventset_component(set));
#define ADD_AND_REMOVE(code) P(PAPI_add_event(set, code)); P(PAPI_remove_event(set, code))
    EACH_CODE(ADD_AND_REMOVE);
#define BY_NAME(text) P(PAPI_add_named_event(set, text)); P(PAPI_remove_named_event(set, text))
    EACH_NAME(BY_NAME);
    P(PAPI_add_events(set, (int[]){BRANCHES, software}, 2));
    P(PAPI_add_events(set, (int[]){BRANCHES, ABSENT}, 2));
    P(PAPI_add_events(set, (int[]){ABSENT, BRANCHES}, 2));
    P(PAPI_add_events(set, codes, 0));
    P(PAPI_add_events(set, NULL, 1));
    P(PAPI_remove_events(set, (int[]){CYC, INS}, 2));
    P(PAPI_remove_events(set, (int[]){CYC, BRANCHES}, 2));
    P(PAPI_remove_events(set, codes, -1));
    P(PAPI_remove_events(set, NULL, 1));
    P(PAPI_num_events(set));
    P(PAPI_list_events(set, codes, with_room(4)));
    P(PAPI_list_events(set, codes, with_room(1)));
    P(PAPI_list_events(set, codes, with_room(-1)));
    P(PAPI_list_events(set, NULL, with_room(0)));
    P(PAPI_list_events(set, NULL, with_room(4)));
    P(PAPI_list_events(set, codes, NULL));
    P(PAPI_state(set, numbers));
    P(PAPI_state(set, NULL));

    P(PAPI_start(set));
    P(PAPI_stop(set, values));
    P(PAPI_stop(set, NULL));
    P(PAPI_read(set, values));
    P(PAPI_read(set, NULL));
    P(PAPI_read_ts(set, values, &cycles));
    P(PAPI_read_ts(set, NULL, &cycles));
    P(PAPI_read_ts(set, values, NULL));
    P(PAPI_accum(set, values));
    P(PAPI_accum(set, NULL));
    P(PAPI_reset(set));
    P(PAPI_write(set, values));
    P(PAPI_write(set, NULL));

    P(PAPI_set_multiplex(set));
    P(PAPI_get_multiplex(set));
    P(SET(PAPI_MULTIPLEX, multiplex, .eventset = set, .ns = 0));
    P(SET(PAPI_MULTIPLEX, multiplex, .eventset = set, .ns = -1));
    P(PAPI_attach(set, getpid()));
    P(PAPI_attach(set, NO_TASK));
    P(PAPI_detach(set));
    P(SET(PAPI_ATTACH, attach, .eventset = set, .tid = getpid()));
    P(SET(PAPI_DETACH, attach, .eventset = set));
    P(SET(PAPI_CPU_ATTACH, cpu, .eventset = set, .cpu_num = 0));
    P(SET(PAPI_CPU_ATTACH, cpu, .eventset = set, .cpu_num = 99999));
    P(SET(PAPI_INHERIT, inherit, .eventset = set, .inherit = PAPI_INHERIT_ALL));
    P(SET(PAPI_INHERIT, inherit, .eventset = set, .inherit = PAPI_INHERIT_NONE));
    P(SET(PAPI_DOMAIN, domain, .eventset = set, .domain = PAPI_DOM_ALL));
    P(SET(PAPI_DOMAIN, domain, .eventset = set, .domain = PAPI_DOM_KERNEL));
    P(SET(PAPI_DOMAIN, domain, .eventset = set, .domain = PAPI_DOM_OTHER));
    P(SET(PAPI_DOMAIN, domain, .eventset = set, .domain = 0));
    P(SET(PAPI_GRANUL, granularity, .eventset = set, .granularity = PAPI_GRN_THR));
    P(SET(PAPI_GRANUL, granularity, .eventset = set, .granularity = PAPI_GRN_SYS));
    P(SET(PAPI_GRANUL, granularity, .eventset = set, .granularity = PAPI_GRN_PROC));
    P(SET(PAPI_GRANUL, granularity, .eventset = set, .granularity = 0));
    P(SET(PAPI_DATA_ADDRESS, addr, .eventset = set));
    P(get(PAPI_ATTACH));
    P(get(PAPI_DETACH));
    P(get(PAPI_CPU_ATTACH));
    P(get(PAPI_MULTIPLEX));
    P(get(PAPI_INHERIT));
    P(get(PAPI_DOMAIN));
    P(get(PAPI_GRANUL));

    P(PAPI_overflow(set, INS, 400, 0, handler));
    P(PAPI_overflow(set, CYC, 900000, 0, handler));
    P(PAPI_overflow(set, CYC, 1 << 30, PAPI_OVERFLOW_FORCE_SW, handler));
    P(PAPI_overflow(set, DERIVED, 400, 0, handler));
    P(PAPI_overflow(set, BRANCHES, 400, 0, handler));
    P(PAPI_overflow(set, INS, 0, 0, handler));
    P(PAPI_overflow(set, INS, -1, 0, handler));
    P(PAPI_overflow(set, INS, 400, 0, NULL));
    P(PAPI_get_overflow_event_index(set, 3, numbers, with_room(4)));
    P(PAPI_get_overflow_event_index(set, 3, numbers, with_room(1)));
    P(PAPI_get_overflow_event_index(set, 0, numbers, with_room(4)));
    P(PAPI_get_overflow_event_index(set, 1, numbers, with_room(0)));
    P(PAPI_get_overflow_event_index(set, 1, NULL, with_room(4)));
    P(PAPI_get_overflow_event_index(set, 1, numbers, NULL));
    P(profile(buckets, INS, 400, PAPI_PROFIL_BUCKET_32));
    P(profile(buckets, BRANCHES, 400, 0));
    P(profile(buckets, DERIVED, 400, 0));
    P(profile(buckets, INS, 0, 0));
    P(profile(buckets, INS, -1, 0));
    P(profile(buckets, INS, 400, 1 << 20));
    P(profile(NULL, INS, 400, 0));
    P(sprofil(2));
    P(sprofil(0));
    P(PAPI_sprofil(NULL, 1, set, INS, 400, 0));

    OWN(PAPI_unregister_thread());
    P(PAPI_shutdown(), PAPI_OK);
    return 0;
}

static int library_call(void) {
    OWN(PAPI_library_init(PAPI_VER_CURRENT) > 0);
    OWN(sign(PAPI_library_init(0x06000000)));
    OWN(PAPI_library_init(0));
    P(PAPI_multiplex_init());
    P(PAPI_create_eventset(NULL));
    P(PAPI_destroy_eventset(NULL));
    P(PAPI_strerror(PAPI_ECNFLCT) != NULL);
    P(PAPI_strerror(1) != NULL);
    P(PAPI_strerror(-999) != NULL);

    P(PAPI_thread_init(thread_id));
    P(PAPI_thread_init(NULL));
    P(PAPI_thread_id() == thread_id() ? 1 : PAPI_thread_id());
    P(PAPI_register_thread());
    P(PAPI_list_threads(NULL, with_room(0)));
    P(PAPI_list_threads((unsigned long[4]){0}, with_room(4)));
    P(PAPI_list_threads((unsigned long[4]){0}, with_room(0)));
    P(PAPI_list_threads(NULL, NULL));
    P(PAPI_set_thr_specific(PAPI_USR1_TLS, name));
    P(PAPI_set_thr_specific(-1, name));
    P(PAPI_get_thr_specific(PAPI_USR2_TLS, &pointer));
    P(PAPI_get_thr_specific(99, &pointer));
    P(PAPI_get_thr_specific(PAPI_USR1_TLS, NULL));
    P(PAPI_lock(PAPI_USR1_LOCK) || PAPI_unlock(PAPI_USR1_LOCK));
    P(PAPI_lock(99));
    P(PAPI_unlock(-1));

#define ABOUT_CODE(code) \
    P(PAPI_query_event(code)); P(PAPI_event_code_to_name(code, name)); \
    P(PAPI_get_event_info(code, &info)); P(PAPI_get_event_component(code)); \
    P(PAPI_enum_event(with_code(code), PAPI_ENUM_FIRST))
    EACH_CODE(ABOUT_CODE);
#define ABOUT_NAME(text) P(PAPI_query_named_event(text)); P(PAPI_event_name_to_code(text, codes))
    EACH_NAME(ABOUT_NAME);
    P(PAPI_event_name_to_code("PAPI_TOT_INS", NULL));
    P(PAPI_event_code_to_name(INS, NULL));
    P(PAPI_get_event_info(INS, NULL));
    P(PAPI_enum_event(with_code(INS), PAPI_ENUM_EVENTS));
    P(PAPI_enum_event(with_code(INS), 9999));
    P(PAPI_enum_event(with_code(NO_PRESET), PAPI_ENUM_EVENTS));
    P(PAPI_enum_event(NULL, PAPI_ENUM_FIRST));
    P(PAPI_enum_cmp_event(with_code(PAPI_PRESET_MASK), PAPI_ENUM_FIRST, 0));
    P(PAPI_enum_cmp_event(with_code(PAPI_NATIVE_MASK), PAPI_ENUM_FIRST, 0));
    P(PAPI_enum_cmp_event(with_code(PAPI_NATIVE_MASK), PAPI_ENUM_FIRST, 99));
    P(PAPI_enum_cmp_event(with_code(0), PAPI_ENUM_FIRST, 0));

    P(sign(PAPI_num_components()));
    P(PAPI_get_component_index("perf_event"));
    P(PAPI_get_component_index("no_such"));
    P(PAPI_get_component_index(NULL));
    P(PAPI_get_component_info(0) != NULL);
    P(PAPI_get_component_info(0)->available_domains);
    P(PAPI_get_component_info(99) != NULL);
    P(sign(PAPI_num_cmp_hwctrs(0)));
    P(PAPI_num_cmp_hwctrs(-1));
    P(PAPI_disable_component(1));
    P(PAPI_disable_component(99));
    P(PAPI_disable_component_by_name("perf_event_uncore"));
    P(PAPI_disable_component_by_name("no_such"));

    P(PAPI_set_domain(PAPI_DOM_ALL));
    P(PAPI_set_domain(PAPI_DOM_KERNEL));
    P(PAPI_set_domain(PAPI_DOM_OTHER));
    P(PAPI_set_domain(0));
    P(PAPI_set_cmp_domain(PAPI_DOM_USER, 99));
    P(PAPI_set_granularity(PAPI_GRN_SYS));
    P(PAPI_set_granularity(PAPI_GRN_PROC));
    P(PAPI_set_granularity(0));
    P(PAPI_set_cmp_granularity(PAPI_GRN_THR, 99));
    P(PAPI_set_debug(PAPI_QUIET));
    P(PAPI_set_debug(99));
    P(SET(PAPI_DEBUG, debug, .level = PAPI_QUIET));
    P(SET(PAPI_DEFDOM, domain, .domain = PAPI_DOM_KERNEL));
    P(SET(PAPI_DEFGRN, granularity, .granularity = PAPI_GRN_SYS));
    P(SET(PAPI_DEF_MPX_NS, multiplex, .ns = 20000000));
    P(SET(PAPI_DEF_MPX_NS, multiplex, .ns = -1));
    P(SET(PAPI_DEF_ITIMER_NS, itimer, .ns = 20000000));
    P(SET(PAPI_DEF_ITIMER_NS, itimer, .ns = -1));
    P(SET(PAPI_CLOCKRATE, debug, .level = 0));
    P(SET(9999, debug, .level = 0));
    P(PAPI_set_opt(PAPI_DOMAIN, NULL));
    P(PAPI_set_opt(PAPI_DEBUG, NULL));
    P(PAPI_get_opt(PAPI_LIB_VERSION, NULL) == PAPI_VERSION);
    P(get(PAPI_DEBUG));
    P(get(PAPI_DEFDOM));
    P(get(PAPI_DEFGRN));
    P(get(PAPI_DEF_MPX_NS));
    P(get(PAPI_DEF_ITIMER));
    P(get(PAPI_PRELOAD));
    P(get(PAPI_HWINFO));
    P(get(PAPI_EXEINFO));
    P(get(PAPI_SHLIBINFO));
    P(get(PAPI_COMPONENTINFO));
    P(get(9999));
    P(sign(get(PAPI_CLOCKRATE)));
    P(sign(get(PAPI_MAX_CPUS)));
    P(sign(get(PAPI_MAX_HWCTRS)));
    P(sign(get(PAPI_MAX_MPX_CTRS)));
    P(PAPI_get_opt(PAPI_DEBUG, NULL));
    P(PAPI_get_opt(PAPI_DOMAIN, NULL));
    P(PAPI_get_opt(PAPI_ATTACH, NULL));
    P(PAPI_get_opt(PAPI_HWINFO, NULL));
    P(PAPI_get_opt(PAPI_COMPONENTINFO, NULL));
    P(PAPI_get_cmp_opt(PAPI_DEFDOM, NULL, 0));
    P(PAPI_get_cmp_opt(PAPI_DEFDOM, NULL, 99));
    P(PAPI_get_cmp_opt(PAPI_DOMAIN, NULL, 0));
    return 0;
}

static int call(const struct state *state, int number) {
    countdown = number;
    needs_own_init = 0;
    return set_call() || (state->is_of_library && library_call());
}

static void probe(const struct state *state, int number) {
    int status;
    pid_t child = fork();
    if (child == 0) {
        is_child = 1;
        if (PAPI_is_initialized() && needs_own_init) PAPI_shutdown(), initialise();
        if (PAPI_is_initialized()) OK(PAPI_register_thread());
        for (const char *step = state->steps; *step; step++) take(*step);
        call(state, number);
        say_outputs();
        say("\t");
        describe();
        _exit(0);
    }
    CHECK_EQ(waitpid(child, &status, 0), child);
    if (WIFEXITED(status) && status) FAIL("%s: a step failed", line);
    printf("%s%s\n", line, status ? "crash" : "");
    fflush(stdout);
}

int main(int count, char **arguments) {
    line = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    CHECK(line != MAP_FAILED && setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0}) == 0);
    for (const struct state *state = states; state < states + LENGTH(states); state++) {
        if (count == 1) puts(state->name);
        if (count == 1 || strcmp(state->name, arguments[1])) continue;
        if (*state->steps == 'P') {
            pmu_model_set("paranoid", 2);
            CHECK(geteuid() != 0 || setuid(65534) == 0);
        }
        /* Initialising in each child would take most of the time. */
        if (state != states) {
            initialise();
            CHECK(PAPI_query_named_event("NO_SUCH") != PAPI_OK && PAPI_query_event(DERIVED) == PAPI_OK);
            if (state->is_of_library) CHECK(PAPI_get_component_info(0));
        }
        for (int number = 0; sprintf(line, "%s\t", state->name), call(state, number); number++) probe(state, number);
    }
    return 0;
}
