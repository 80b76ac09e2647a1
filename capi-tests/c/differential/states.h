/* The states that a probe starts from, and the description of the one that it leaves. */
#include "check.h"

#include <pthread.h>
#include <stdarg.h>
#include <sys/syscall.h>

#include "pmu_model.h"

#define LENGTH(array) ((int)(sizeof(array) / sizeof(array)[0]))

enum { INS = PAPI_TOT_INS, CYC = PAPI_TOT_CYC, BRANCHES = PAPI_BR_INS, DERIVED = PAPI_DP_OPS, ABSENT = PAPI_BTAC_M };
enum { NO_PRESET = PAPI_PRESET_MASK | 0x7fff, NO_NATIVE = PAPI_NATIVE_MASK | 0xfffff, NO_TASK = 0x3ffffffe };
#define NATIVE_NAME "INT_MISC:UOP_DROPPING"
#define SOFTWARE_NAME "perf::PAGE-FAULTS"

static int set = PAPI_NULL, native = NO_NATIVE, software = NO_NATIVE, overflows;
static long long last_vector;
static unsigned short buckets[64];
static char *line; /* shared with the parent, so that it outlasts a crash */

__attribute__((format(printf, 1, 2))) static void say(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsprintf(line + strlen(line), format, arguments);
    va_end(arguments);
}

/* Each library numbers native events in its own way. */
static void say_code(int code) {
    if (code == native || code == software)
        say(code == native ? " native" : " software");
    else if ((code & PAPI_UE_MASK) == PAPI_NATIVE_MASK)
        say(" other-native");
    else
        say(" %x", code);
}

static void work(void) { pmu_model_run(&(pmu_model_work){.instructions = 1000, .branches = 100}); }

static void handler(int handle, void *address, long long vector, void *context) {
    (void)handle, (void)address, (void)context;
    last_vector = vector;
    overflows++;
}

/* PAPI_set_opt with one member of the union. */
#define SET(option, member, ...) PAPI_set_opt(option, &(PAPI_option_t){.member = {__VA_ARGS__}})

static unsigned long thread_id(void) { return syscall(SYS_gettid); }

static void *run_elsewhere(void *unused) {
    OK(PAPI_register_thread());
    OK(PAPI_create_eventset(&set));
    OK(PAPI_add_event(set, INS));
    return unused;
}

static void initialise(void) {
    INIT();
    OK(PAPI_event_name_to_code(NATIVE_NAME, &native));
    OK(PAPI_event_name_to_code(SOFTWARE_NAME, &software));
}

static void take(char step) {
    static int other = PAPI_NULL;
    int copy = set;
    pthread_t thread;
    switch (step) {
    case 'P': break; /* taken before initialisation */
    case 'n': set = 99; break;
    case 'c': OK(PAPI_create_eventset(&set)); break;
    case 'd': OK(PAPI_destroy_eventset(&copy)); break;
    case 'b': OK(PAPI_assign_eventset_component(set, 0)); break;
    case 'e': OK(PAPI_add_events(set, (int[]){INS, CYC}, 2)); break;
    case 'E': OK(PAPI_remove_events(set, (int[]){INS, CYC}, 2)); break;
    case 'f': OK(PAPI_add_events(set, (int[]){DERIVED, native}, 2)); break;
    case 'r': OK(PAPI_start(set)); work(); break;
    case 's': OK(PAPI_stop(set, NULL)); break;
    case 'x': OK(PAPI_cleanup_eventset(set)); break;
    case 'm': OK(PAPI_set_multiplex(set)); break;
    case 'a': OK(PAPI_attach(set, getpid())); break;
    case 'u': OK(SET(PAPI_CPU_ATTACH, cpu, .eventset = set, .cpu_num = 0)); break;
    case 'i': OK(SET(PAPI_INHERIT, inherit, .eventset = set, .inherit = PAPI_INHERIT_ALL)); break;
    case 'o': OK(PAPI_overflow(set, INS, 300, 0, handler)); break;
    case 'O': OK(PAPI_overflow(set, INS, 1 << 30, PAPI_OVERFLOW_FORCE_SW, handler)); break;
    case 'p': OK(PAPI_profil(buckets, sizeof buckets, 0, 65536, set, INS, 300, 0)); break;
    case 't': OK(PAPI_thread_init(thread_id)); break;
    case 'T': CHECK(!pthread_create(&thread, NULL, run_elsewhere, NULL) && !pthread_join(thread, NULL)); break;
    case 'U': OK(PAPI_unregister_thread()); break;
    case 'z': PAPI_shutdown(); break;
    case 'F':
        for (char raw[] = "perf_raw::r10000c4"; raw[11] <= '8'; raw[11]++) OK(PAPI_add_named_event(set, raw));
        break;
    case '2':
        OK(PAPI_create_eventset(&other));
        OK(PAPI_add_event(other, BRANCHES));
        OK(PAPI_start(other));
        break;
    default: FAIL("no step %c", step);
    }
}

static const struct state {
    const char *name, *steps;
    int is_of_library; /* the calls that take no set are probed only in these */
} states[] = {
    {"before-init", "n", 1},
    {"shut-down", "cez", 1},
    {"null-handle", "", 1},
    {"no-such-set", "n", 0},
    {"destroyed", "cd", 0},
    {"unregistered", "tceU", 1},
    {"unbound", "c", 0},
    {"bound", "cb", 0},
    {"emptied", "ceE", 0},
    {"stopped", "ce", 0},
    {"derived", "cf", 0},
    {"full", "ceF", 0},
    {"running", "cer", 1},
    {"has-run", "cers", 0},
    {"cleaned", "cersx", 0},
    {"threaded", "tce", 1},
    {"ordinary-user", "Pce", 1},
    {"of-another-thread", "tT", 0},
    {"beside-running", "2ce", 0},
    {"multiplexed-empty", "cbm", 0},
    {"multiplexed", "cbme", 0},
    {"multiplexed-running", "cbmer", 0},
    {"multiplexed-cleaned", "cbmex", 0},
    {"attached", "cbae", 0},
    {"attached-running", "cbaer", 0},
    {"on-cpu", "cbue", 0},
    {"inheriting", "cbie", 0},
    {"overflowing", "ceo", 0},
    {"overflowing-running", "ceor", 0},
    {"overflowing-by-timer", "ceO", 0},
    {"profiling", "cep", 0},
};

/* What the set says of itself, and then what it counts. */
static void describe(void) {
    int state = 0, codes[16], count = LENGTH(codes), status;
    long long values[16] = {0};
    PAPI_option_t option;
    say("init=%d", PAPI_is_initialized());
    if (PAPI_is_initialized() == PAPI_NOT_INITED) return;
    say(" defaults=%d/%d", PAPI_get_opt(PAPI_DEFDOM, NULL), PAPI_get_opt(PAPI_DEFGRN, NULL));
    if (PAPI_state(set, &state) != PAPI_OK) return;
    say(" state=%x component=%d", state, PAPI_get_eventset_component(set));
    option.domain.eventset = set;
    if (PAPI_get_opt(PAPI_DOMAIN, &option) == PAPI_OK) say(" domain=%d", option.domain.domain);
    option.granularity.eventset = set;
    if (PAPI_get_opt(PAPI_GRANUL, &option) == PAPI_OK) say(" granularity=%d", option.granularity.granularity);
    option.inherit.eventset = set;
    if (PAPI_get_opt(PAPI_INHERIT, &option) == PAPI_OK) say(" inherit=%d", option.inherit.inherit);
    OK(PAPI_list_events(set, codes, &count));
    say(" events=");
    for (int i = 0; i < count; i++) say_code(codes[i]);
    if (count == 0) return;
    if (state & PAPI_STOPPED && (status = PAPI_start(set)) != PAPI_OK) {
        say(" start=%d", status);
        return;
    }
    work();
    say(" stop=%d counts=", PAPI_stop(set, values));
    for (int i = 0; i < count; i++)
        if (codes[i] != software) say(" %lld", values[i]);
    say(" overflows=%d", overflows);
    if (overflows && PAPI_get_overflow_event_index(set, last_vector, codes, &count) == PAPI_OK)
        say(" last=%d/%d", codes[0], count);
}
