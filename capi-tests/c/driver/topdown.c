/* The ten events of a Sapphire Rapids top-down analysis, wherever the kernel's saving of its 8-bit
 * registers could spoil them. After the case come words for the kind of set: multiplexed, crowded (ten
 * more events), inherited, attached, hybrid. */
#include "sets.h"

#include <pthread.h>
#include <signal.h>

#include "cases.h"

enum { TOPDOWN = 10, ALL = 20 };

static const struct {
    const char *name;
    unsigned long long code;
} events[ALL] = {
    {"perf::slots", 0x400},          {"perf::topdown-retiring", 0x8000}, {"perf::topdown-bad-spec", 0x8100},
    {"perf::topdown-fe-bound", 0x8200}, {"perf::topdown-be-bound", 0x8300}, {"INT_MISC:UOP_DROPPING", 0x10ad},
    {"perf_raw::r8400", 0x8400},     {"perf_raw::r8500", 0x8500},        {"perf_raw::r8600", 0x8600},
    {"perf_raw::r8700", 0x8700},     {"perf_raw::rc4", 0xc4},            {"perf_raw::rc5", 0xc5},
    {"perf_raw::r81d0", 0x81d0},     {"perf_raw::r82d0", 0x82d0},        {"perf_raw::r8d1", 0x8d1},
    {"perf_raw::r10d1", 0x10d1},     {"perf_raw::r20d1", 0x20d1},        {"perf_raw::r1ae", 0x1ae},
    {"perf_raw::r20c4", 0x20c4},     {"perf_raw::r10c4", 0x10c4},
};

typedef struct {
    enum mix mix;
    long long ns, stay;
} stretch;

static int count = TOPDOWN, to_target[2], from_target[2];
/* What has been done in the current interval. Child processes add to it too. */
static __thread unsigned long long *truth;

static void work_here(stretch work) {
    for (int i = 0; i < count; i++) truth[i] -= pmu_model_truth(4, events[i].code);
    work.stay ? run_switched(work.mix, work.ns, work.stay) : run_mix(work.mix, work.ns);
    for (int i = 0; i < count; i++) truth[i] += pmu_model_truth(4, events[i].code);
}

static void work(enum mix mix, long long ns, long long stay) {
    stretch work = {mix, ns, stay};
    if (is_asked_for("attached")) {
        CHECK_EQ(write(to_target[1], &work, sizeof work), sizeof work);
        CHECK_EQ(read(from_target[0], &work, 1), 1);
    } else if (is_asked_for("inherited")) {
        work.ns /= 2;
        work_here(work);
        pid_t child = fork();
        if (!child) work_here(work), _exit(0);
        succeeds(child);
    } else {
        work_here(work);
    }
}

static pid_t start_target(void) {
    stretch work;
    CHECK(!pipe(to_target) && !pipe(from_target));
    pid_t target = fork();
    if (target) return target;
    close(to_target[1]);
    while (read(to_target[0], &work, sizeof work) > 0) {
        work_here(work);
        CHECK_EQ(write(from_target[1], "", 1), 1);
    }
    _exit(0);
}

static int build(void) {
    if (is_asked_for("crowded")) count = ALL;
    truth = mmap(NULL, ALL * sizeof *truth, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    pid_t target = is_asked_for("attached") ? start_target() : 0;
    INIT();
    int set = set_of(NULL, 0, count == ALL || is_asked_for("multiplexed"));
    PAPI_option_t inherit = {.inherit = {.eventset = set, .inherit = PAPI_INHERIT_ALL}};
    if (is_asked_for("inherited")) MUST(PAPI_set_opt(PAPI_INHERIT, &inherit));
    if (target) MUST(PAPI_attach(set, target));
    for (int i = 0; i < count; i++) {
        char of_p_cores[64];
        snprintf(of_p_cores, sizeof of_p_cores, "cpu_core/config=%#llx/", events[i].code);
        MUST(PAPI_add_named_event(set, is_asked_for("hybrid") ? of_p_cores : events[i].name));
    }
    return set;
}

static void begin_interval(void) { memset(truth, 0, ALL * sizeof *truth); }

static void check(const long long *values, const char *when) {
    for (int i = 0; i < count; i++) {
        double tolerance = i < TOPDOWN ? truth[0] * 2 / 255.0 : truth[i] * .02;
        if (llabs(values[i] - (long long)truth[i]) > tolerance)
            FAIL("%s: %s is %lld, not %llu, of %llu slots", when, events[i].name, values[i], truth[i], truth[0]);
    }
}

static void start(int set) {
    begin_interval();
    MUST(PAPI_start(set));
}

static void stop_and_check(int set, const char *when) {
    long long values[ALL];
    MUST(PAPI_stop(set, values));
    check(values, when);
}

static void restart(void) {
    int set = build();
    start(set);
    work(STALLED, 2000 * MS, 0);
    stop_and_check(set, "the first run");
    start(set);
    work(RETIRING_WELL, count == ALL ? 1000 * MS : MS, 0);
    stop_and_check(set, "the second run");
}

static void short_regions(void) {
    int set = build();
    for (int region = 0; region < 1000; region++) {
        start(set);
        work(region % MIXES, 100 * US, 0);
        stop_and_check(set, "a short region");
    }
}

static void resets_and_reads(void) {
    long long values[ALL], span = is_asked_for("crowded") ? 1000 * MS : 30 * MS;
    int set = build();
    start(set);
    for (int mix = 0; mix < MIXES; mix++) {
        work(mix, span, 4 * MS);
        MUST(PAPI_read(set, values));
        check(values, "a read");
        MUST(PAPI_reset(set));
        begin_interval();
        work((mix + 1) % MIXES, span, 0);
        memset(values, 0, sizeof values);
        MUST(PAPI_accum(set, values));
        check(values, "after a reset");
        begin_interval();
        work((mix + 2) % MIXES, span, 4 * MS);
    }
    stop_and_check(set, "after an accumulation");
}

static void two_phases(long long stay) {
    int set = build();
    start(set);
    work(STALLED, 2000 * MS, stay);
    work(RETIRING_WELL, 2000 * MS, stay);
    stop_and_check(set, "two long phases");
}

static void long_phases(void) { two_phases(0); }

static void switched_phases(void) { two_phases(4 * MS); }

/* Only the guest has a scheduler. */
static void shared_cpu(void) {
    pid_t rival = fork();
    if (!rival) run_mix(STARVED, 60000 * MS), _exit(0);
    two_phases(0);
    kill(rival, SIGKILL);
}

/* A thread that is switched out at the end of a read has empty registers, and the kernel then credits it
 * with what it finds in them on its return. The guest's scheduler does that by chance. */
static void *read_often(void *unused) {
    long long values[ALL];
    int set = build();
    for (int run = 0; run < 20; run++) {
        start(set);
        for (int step = 0; step < 300; step++) {
            work_here((stretch){RETIRING_WELL, 5 * US + 37 * step, 0});
            if (!pmu_model_in_guest() && step == 100) pmu_model_fail("read", 1, PMU_MODEL_PREEMPT);
            MUST(PAPI_read(set, values));
            check(values, "a thread that shares its CPU");
        }
        stop_and_check(set, "a thread that shares its CPU");
    }
    return unused;
}

static void threads(void) {
    pthread_t reader;
    int set = build();
    OK(PAPI_thread_init(pthread_self));
    start(set);
    CHECK(!pthread_create(&reader, NULL, read_often, NULL));
    work(STALLED, 1000 * MS, 0);
    pthread_join(reader, NULL);
    stop_and_check(set, "a thread that never reads");
}

static void *work_briefly(void *totals) {
    truth = totals;
    work_here((stretch){BRANCHY, 200 * US, 0});
    return NULL;
}

static void new_threads(void) {
    int set = build();
    start(set);
    for (int i = 0; i < 300; i++) {
        pthread_t thread;
        work_here((stretch){STALLED, 300 * US, 0});
        CHECK(!pthread_create(&thread, NULL, work_briefly, truth));
        pthread_join(thread, NULL);
    }
    stop_and_check(set, "new threads");
}

/* The share events have paths of their own through the library. */
static void percentages(void) {
    long long bits;
    INIT();
    int set = set_with("topdown:::TOPDOWN_RETIRING_PERC");
    const struct {
        long long stalled, retiring;
        double percent;
    } runs[] = {{2000 * MS, 0, 10}, {0, is_asked_for("in_turns") ? 200 * MS : MS, 85}, {2000 * MS, 2000 * MS, 47.5}};
    for (int i = 0; i < LENGTH(runs); i++) {
        MUST(PAPI_start(set));
        run_switched(STALLED, runs[i].stalled, 4 * MS);
        run_switched(RETIRING_WELL, runs[i].retiring, 4 * MS);
        MUST(PAPI_stop(set, &bits));
        CHECK_NEAR(as_double(bits), runs[i].percent, 200 / 255.0);
    }
}

/* The caller checks the report. */
static void regions(void) {
    OK(PAPI_hl_region_begin("both"));
    run_switched(STALLED, 2000 * MS, 4 * MS);
    run_switched(RETIRING_WELL, 2000 * MS, 4 * MS);
    OK(PAPI_hl_region_end("both"));
    for (int region = 0; region < 1000; region++) {
        OK(PAPI_hl_region_begin(name_of_mix(region % MIXES)));
        run_mix(region % MIXES, 100 * US);
        OK(PAPI_hl_region_end(name_of_mix(region % MIXES)));
    }
}

static void efficient_core(void) {
    long long value;
    INIT();
    int set = set_with("cpu_atom/topdown-retiring/");
    pmu_model_move(pmu_model_get("cpus") - 1);
    MUST(PAPI_start(set));
    run_mix(BRANCHY, 10 * MS);
    MUST(PAPI_stop(set, &value));
    CHECK_EQ(value, pmu_model_total("retiring"));
}

CASES(CASE(restart), CASE(short_regions), CASE(resets_and_reads), CASE(long_phases), CASE(switched_phases),
      CASE(shared_cpu), CASE(threads), CASE(new_threads), CASE(percentages), CASE(regions), CASE(efficient_core))
