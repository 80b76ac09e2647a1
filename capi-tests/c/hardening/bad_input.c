/* Calls each exported function with each of its arguments bad in turn, in each state of the library.
 * tests/bad_input.rs writes functions.h from the export list and the prototypes. */
#include "sets.h"

#include "pmu_model.h"

#include <dlfcn.h>
#include <limits.h>
#include <sys/resource.h>
#include <sys/wait.h>

enum kind { END, SET, EVENT, COMPONENT, COUNT, CHOICE, NUMBER, NAME, TEXT, BUFFER, RANGES, DEVICE, FUNCTION };
enum result { NOTHING, CODE, POINTER, LAST_ARGUMENT };
enum state { BEFORE_INIT, STOPPED, RUNNING, AFTER_SHUTDOWN, STATES };
enum { MOST_ARGUMENTS = 12, MEGABYTE = 1 << 20, ROOM = 1 << 16, STALE = 2, NULL_ADDRESS = 77777, NEGATIVE_LENGTH };

struct argument {
    enum kind kind;
    long good;
    int by_address;
    int lenient; /* Some values that are bad for its kind have a meaning here. */
};

static const struct function {
    const char *symbols[5]; /* Fortran's have four spellings. */
    int is_fortran;
    enum result result;
    struct argument arguments[MOST_ARGUMENTS];
} functions[] = {
#include "functions.h"
};

static char megabyte[MEGABYTE + 1];
static long rooms[MOST_ARGUMENTS][ROOM / sizeof(long)];
static int subject, bystander;
static struct { long probes, failures, successes; char probe[200]; } *shared;

static unsigned long harmless(void) { return 1; }

/* The nth bad value of an argument; false if there are no more. */
static int bad_value(const struct function *function, const struct argument *argument, int nth, long *value) {
    const long values[][7] = {
        [SET] = {5, STALE, -2, 12345, INT_MAX, INT_MIN},
        [EVENT] = {5, 1, -1, INT_MAX, PAPI_NATIVE_MASK | 0xffffff, PAPI_PRESET_MASK | 0xffff},
        [COMPONENT] = {4, -1, 99, INT_MAX, INT_MIN},
        [COUNT] = {3, -1, INT_MIN, INT_MAX},
        [CHOICE] = {3, -77, INT_MAX - 15, INT_MIN + 1},
        [NUMBER] = {4, 0, -1, INT_MAX, INT_MIN},
        [NAME] = {5, 0, (long)megabyte, (long)"\xff\xfe\xc0(\x80", (long)"", (long)"%n%s\n::=/,"},
        [TEXT] = {1, 0}, [BUFFER] = {1, 0}, [RANGES] = {1, 0}, [FUNCTION] = {1, 0},
        [DEVICE] = {3, -1, 12345, INT_MIN},
    };
    const long *own = values[argument->kind];
    int has_length = function->is_fortran && (argument->kind == NAME || argument->kind == TEXT);
    *value = nth < own[0] ? own[1 + nth] : has_length ? NEGATIVE_LENGTH : NULL_ADDRESS;
    return nth < own[0] + (argument->by_address || has_length);
}

static int must_fail(const struct argument *argument, long value) {
    if (argument->lenient) return 0;
    return value == NULL_ADDRESS || (argument->kind != NUMBER && !(argument->kind == COUNT && value == INT_MAX));
}

static long good_value(const struct function *function, const struct argument *argument, long *room) {
    void *device = NULL;
    switch (argument->kind) {
    case SET: return argument->good == PAPI_NULL ? PAPI_NULL : subject;
    case TEXT: case BUFFER: return (long)room;
    case FUNCTION: return (long)harmless;
    case RANGES: *(PAPI_sprofil_t *)room = (PAPI_sprofil_t){room + 64, 64, NULL, 65536}; return (long)room;
    case DEVICE: PAPI_enum_dev_type(PAPI_DEV_TYPE_ENUM__FIRST, &device); return function->is_fortran ? 0 : (long)device;
    default: return argument->good;
    }
}

/* Every argument is an integer or a pointer, and so travels as a long. Returns whether it failed. */
static int call(const struct function *function, const char *symbol, int spoiled, long bad) {
    long words[2 * MOST_ARGUMENTS] = {0}, result;
    int count = 0, lengths;
    long (*address)(long, long, long, long, long, long, long, long, long, long, long, long, long, long);
    *(void **)&address = dlsym(RTLD_DEFAULT, symbol);
    CHECK(address);
    while (function->arguments[count].kind != END) count++;
    lengths = count;
    for (int i = 0; i < count; i++) {
        const struct argument *argument = &function->arguments[i];
        memset(rooms[i], 0, 256);
        words[i] = good_value(function, argument, rooms[i]);
        if (i == spoiled && bad != NEGATIVE_LENGTH) words[i] = bad;
        if (argument->by_address) {
            *(int *)rooms[i] = (int)words[i];
            words[i] = words[i] == NULL_ADDRESS ? 0 : (long)rooms[i];
        } else if (function->is_fortran && (argument->kind == NAME || argument->kind == TEXT)) {
            long length = argument->kind == NAME && words[i] ? (long)strlen((char *)words[i]) : 100;
            words[lengths++] = i == spoiled && bad == NEGATIVE_LENGTH ? -1 : length;
        }
    }
    result = address(words[0], words[1], words[2], words[3], words[4], words[5], words[6], words[7], words[8],
                     words[9], words[10], words[11], words[12], words[13]);
    if (function->result == NOTHING) return -1;
    if (function->result == POINTER) return result == 0;
    if (function->result == LAST_ARGUMENT && !words[count - 1]) return -1;
    if (function->result == LAST_ARGUMENT) result = *(int *)rooms[count - 1];
    CHECK((int)result != PAPI_EBUG);
    return (int)result < 0;
}

static void enter(enum state state, const char *symbol) {
    int event = PAPI_TOT_INS;
    if (state == BEFORE_INIT) return;
    INIT();
    bystander = set_with("PAPI_TOT_CYC");
    subject = set_with("PAPI_TOT_INS");
    CHECK_EQ(set_of(NULL, 0, 0), STALE);
    discard(STALE);
    MUST(PAPI_start(bystander));
    if (state == STOPPED) return;
    MUST(PAPI_start(subject));
    if (strcasestr(symbol, "_counters") && !strcasestr(symbol, "start")) MUST(PAPI_start_counters(&event, 1));
    /* No region can begin once the report is finished. */
    if (strcasestr(symbol, "_hl_") && !strcasestr(symbol, "finish")) MUST(PAPI_hl_region_begin("PAPI_TOT_INS"));
    if (state == AFTER_SHUTDOWN) PAPI_shutdown();
}

static void check_bystander(void) {
    const pmu_model_work work = {.ns = 1000};
    long long cycles;
    pmu_model_run(&work);
    MUST(PAPI_read(bystander, &cycles));
    CHECK_EQ(cycles, 2000);
}

static void check_subject(enum state state) {
    int codes[2], number = 2;
    MUST(PAPI_list_events(subject, codes, &number));
    CHECK(number == 1 && codes[0] == PAPI_TOT_INS);
    CHECK_EQ(state_of(subject), state == RUNNING ? PAPI_RUNNING : PAPI_STOPPED);
}

static void probe(const struct function *function, const char *symbol, enum state state, int spoiled, long bad) {
    int failed;
    snprintf(shared->probe, sizeof shared->probe, "%s in state %d, argument %d = %#lx", symbol, state, spoiled, bad);
    enter(state, symbol);
    failed = call(function, symbol, spoiled, bad);
    if (spoiled < 0) {
        shared->successes += failed != 1;
    } else if (failed == 0 && must_fail(&function->arguments[spoiled], bad)) {
        shared->failures += fprintf(stderr, "%s: accepted\n", shared->probe) > 0;
    }
    if ((state == STOPPED || state == RUNNING) && (spoiled >= 0 || failed == 1)) {
        check_bystander();
        if (failed == 1) check_subject(state);
    }
    PAPI_shutdown();
    /* Its sets outlive a shutdown. */
    for (int set = 0, state; set <= STALE && strcasestr(symbol, "_create_set"); set++)
        if (PAPI_state(set, &state) == PAPI_OK) discard(set);
    shared->probes++;
}

static void probe_function(int index) {
    const struct function *function = &functions[index];
    /* The spellings share their code, so they take turns. */
    int spellings = function->is_fortran ? 4 : 1;
    long bad;
    for (int state = 0; state < STATES; state++)
        for (int spoiled = 0; function->arguments[spoiled].kind != END; spoiled++)
            for (int nth = 0; bad_value(function, &function->arguments[spoiled], nth, &bad); nth++)
                probe(function, function->symbols[(state + nth) % spellings], state, spoiled, bad);
    /* Last, since a good call may have a lasting effect. It shows that the bad argument made the error. */
    for (int turn = 1; turn <= STATES; turn++)
        probe(function, function->symbols[turn % spellings], turn % STATES, -1, 0);
}

static void probe_before_anything_else(int index) { probe(&functions[index], functions[index].symbols[0], BEFORE_INIT, -1, 0); }

static void probe_wild_options(int fill) {
    PAPI_option_t value;
    for (int option = -1; option < 40; option++) {
        snprintf(shared->probe, sizeof shared->probe, "option %d filled with %#x", option, fill);
        enter(STOPPED, "");
        CHECK(PAPI_set_opt(option, memset(&value, fill, sizeof value)) != PAPI_EBUG);
        CHECK(PAPI_get_opt(option, memset(&value, fill, sizeof value)) != PAPI_EBUG);
        check_bystander();
        check_subject(STOPPED);
        PAPI_shutdown();
        shared->probes += 2;
    }
}

static void in_child(void (*body)(int), int argument) {
    const struct rlimit seconds = {20, 20}, bytes = {1L << 30, 1L << 30};
    int status;
    if (fork() == 0) {
        CHECK(!setrlimit(RLIMIT_CPU, &seconds) && !setrlimit(RLIMIT_AS, &bytes));
        body(argument);
        _exit(0);
    }
    CHECK(wait(&status) > 0);
    if (status) shared->failures += fprintf(stderr, "%s: ended with status %#x\n", shared->probe, status) > 0;
}

int main(void) {
    shared = mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    memset(megabyte, 'A', MEGABYTE);
    for (int i = 0; i < LENGTH(functions); i++) in_child(probe_before_anything_else, i);
    /* The children then find the tables loaded. */
    enter(STOPPED, "");
    PAPI_shutdown();
    for (int i = 0; i < LENGTH(functions); i++) {
        shared->successes = 0;
        in_child(probe_function, i);
        if (!shared->successes) printf("never succeeds: %s\n", functions[i].symbols[0]);
    }
    for (int i = 0; i < 3; i++) in_child(probe_wild_options, "\x7f\x80\xff"[i] & 0xff);
    printf("%ld probes\n", shared->probes);
    return shared->failures != 0;
}
