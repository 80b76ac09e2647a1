/* The instructions of one measure, the kernel's included, in the x86 guest. Builds against any PAPI. The
 * cases named bare_ are the shortest right sequences of system calls that do the same. */
#include "model/bare.h"

#include <time.h>
#include <x86intrin.h>

enum { SAMPLES = 41, BATCH = 16, FOUR = 4, MANY = 12, TOPDOWN = 10 };

static const char *const PRESETS[FOUR] = {"PAPI_TOT_INS", "PAPI_TOT_CYC", "PAPI_BR_INS", "PAPI_BR_MSP"};
static const uint64_t CODES[MANY] = {INSTRUCTIONS, CYCLES, BRANCHES, 0xc5,  0x81d0, 0x82d0,
                                     0x8d1,        0x10d1, 0x20d1,   0x1ae, 0x20c4, 0x10c4};
static const uint64_t METRICS[TOPDOWN] = {SLOTS, 0x8000, 0x8100, 0x8200, 0x8300, 0x8400, 0x8500, 0x8600, 0x8700, 0x10ad};

static int set = PAPI_NULL, codes[FOUR], fds[MANY];
static long long values[1 + 2 * MANY];
static volatile struct perf_event_mmap_page *pages[FOUR];

/* A nanosecond of the guest is one instruction. */
static long long executed(void) {
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return time.tv_sec * 1000 * MS + time.tv_nsec;
}

static long long cost_of(void (*operation)(void), int times) {
    long long idle = executed(), begun = executed();
    for (int i = 0; i < times; i++) operation();
    return (executed() - begun - (begun - idle)) / times;
}

static int ascending(const void *a, const void *b) {
    return (*(const long long *)a > *(const long long *)b) - (*(const long long *)a < *(const long long *)b);
}

/* The median leaves out the timer's interrupts. */
static void print_repeated(void (*operation)(void)) {
    long long samples[SAMPLES];
    for (int i = 0; i < SAMPLES; i++) samples[i] = cost_of(operation, BATCH);
    qsort(samples, SAMPLES, sizeof *samples, ascending);
    printf("%lld\n", samples[SAMPLES / 2]);
}

/* The kernel patches its own text when its first event opens, which is no cost of a library's. */
static void warm_up_the_kernel(void) { lead(raw(BRANCHES)), executed(); }

#define REPEATED(name, preparation, ...) \
    static void name##_once(void) { __VA_ARGS__; } \
    static void name(void) { warm_up_the_kernel(), preparation, print_repeated(name##_once); }

#define ONCE(name, ...) \
    static void name##_once(void) { __VA_ARGS__; } \
    static void name(void) { warm_up_the_kernel(), printf("%lld\n", cost_of(name##_once, 1)); }

static void look_up(void) {
    INIT();
    for (int i = 0; i < FOUR; i++) OK(PAPI_event_name_to_code(PRESETS[i], &codes[i]));
}

static void add_four(void) {
    OK(PAPI_create_eventset(&set));
    for (int i = 0; i < FOUR; i++) OK(PAPI_add_event(set, codes[i]));
}

/* A set that did not count would be quick. */
static void start_and_prove(void) {
    OK(PAPI_start(set));
    run_mix(TYPICAL, 100 * MS);
    OK(PAPI_read(set, values));
    CHECK(values[0] != 0);
}

static void running(void) { look_up(), add_four(), start_and_prove(); }

static void running_raw(const uint64_t *raw_codes, int count, int multiplexed) {
    char name[32];
    INIT();
    OK(PAPI_multiplex_init());
    OK(PAPI_create_eventset(&set));
    OK(PAPI_assign_eventset_component(set, 0));
    if (multiplexed) OK(PAPI_set_multiplex(set));
    for (int i = 0; i < count; i++) {
        snprintf(name, sizeof name, "perf_raw::r%04x", (unsigned)raw_codes[i]);
        OK(PAPI_add_named_event(set, name));
    }
    start_and_prove();
}

static void running_named(const char *const *names) {
    INIT();
    OK(PAPI_create_eventset(&set));
    for (; *names; names++) OK(PAPI_add_named_event(set, *names));
    start_and_prove();
}

#define READ_OF(name, ...) REPEATED(name, running_named((const char *const[]){__VA_ARGS__, NULL}), OK(PAPI_read(set, values)))
#define LEVEL_1 "metric:::retiring", "metric:::bad_speculation", "metric:::frontend_bound", "metric:::backend_bound"

/* Only Papirus has metrics. */
READ_OF(ipc, "metric:::ipc")
READ_OF(ipc_inputs, "PAPI_TOT_INS", "PAPI_TOT_CYC")
READ_OF(gflops, "metric:::ipc", "metric:::gflops")
READ_OF(gflops_inputs, "PAPI_TOT_INS", "PAPI_TOT_CYC", "PAPI_FP_OPS", "duration_time")
READ_OF(shares, LEVEL_1, "metric:::heavy_operations", "metric:::light_operations", "metric:::branch_mispredicts",
        "metric:::machine_clears", "metric:::fetch_latency", "metric:::fetch_bandwidth", "metric:::memory_bound",
        "metric:::core_bound")

static void in_regions(void) { setenv("PAPI_EVENTS", "PAPI_TOT_INS,PAPI_TOT_CYC,PAPI_BR_INS,PAPI_BR_MSP", 1); }

REPEATED(read_set, running(), OK(PAPI_read(set, values)))
REPEATED(accum, running(), OK(PAPI_accum(set, values)))
REPEATED(reset, running(), OK(PAPI_reset(set)))
REPEATED(start_stop, running(), OK(PAPI_stop(set, values)); OK(PAPI_start(set)))
REPEATED(region, in_regions(), OK(PAPI_hl_region_begin("r")); OK(PAPI_hl_region_end("r")))
REPEATED(multiplexed, running_raw(CODES, MANY, 1), OK(PAPI_read(set, values)))
REPEATED(topdown, running_raw(METRICS, TOPDOWN, 0), OK(PAPI_read(set, values)))
REPEATED(build, look_up(), add_four(); OK(PAPI_cleanup_eventset(set)); OK(PAPI_destroy_eventset(&set)))
ONCE(init, INIT())
ONCE(profiler, look_up(); CHECK(PAPI_get_component_info(0)->num_cntrs > 0); add_four())

/* A pinned group needs no times: it either counts or fails. The ids show that the descriptor is still ours. */
static void open_group(const uint64_t *raw_codes, int count) {
    for (int i = 0; i < count; i++) {
        struct perf_event_attr attr = raw(raw_codes[i]);
        attr.read_format = PERF_FORMAT_GROUP | PERF_FORMAT_ID;
        attr.pinned = attr.disabled = i == 0;
        fds[i] = opened(open_on(attr, 0, -1, i ? fds[0] : -1));
    }
}

static void running_group(const uint64_t *raw_codes, int count) { open_group(raw_codes, count), enable(fds[0]); }

/* Only groups of one get their turns beside any other user of the PMU. */
static void running_singly(void) {
    for (int i = 0; i < MANY; i++) {
        struct perf_event_attr attr = raw(CODES[i]);
        attr.read_format = TIMES | PERF_FORMAT_ID;
        fds[i] = enable(lead(attr));
    }
}

static void running_mapped(void) {
    running_group(CODES, FOUR);
    for (int i = 0; i < FOUR; i++) CHECK((pages[i] = mmap(NULL, 4096, PROT_READ, MAP_SHARED, fds[i], 0)) != MAP_FAILED);
}

static void read_from(int fd) { CHECK(read(fd, values, sizeof values) > 0); }
static void read_group(void) { read_from(fds[0]); }

static void read_pages(void) {
    for (int i = 0; i < FOUR; i++) {
        uint32_t lock, index;
        do {
            lock = pages[i]->lock, index = pages[i]->index;
            CHECK(index);
            values[i] = (pages[i]->offset + __rdpmc(index - 1)) & ((1LL << 48) - 1);
        } while (pages[i]->lock != lock);
    }
}

static void region_by(void (*read_all)(void)) {
    struct timespec time;
    for (int edge = 0; edge < 2; edge++) clock_gettime(CLOCK_MONOTONIC, &time), values[FOUR] = __rdtsc(), read_all();
}

REPEATED(bare_read, running_group(CODES, FOUR), read_group())
REPEATED(bare_direct_read, running_mapped(), read_pages())
REPEATED(bare_region, running_group(CODES, FOUR), region_by(read_group))
REPEATED(bare_direct_region, running_mapped(), region_by(read_pages))
/* A start needs a read of its own, since prctl may have switched the stopped group on. */
REPEATED(bare_start_stop, running_group(CODES, FOUR), disable(fds[0]), read_group(), read_group(), enable(fds[0]))
REPEATED(bare_multiplexed, running_singly(), for (int i = 0; i < MANY; i++) read_from(fds[i]))
REPEATED(bare_topdown, running_group(METRICS, TOPDOWN), read_group())
REPEATED(bare_build, (void)0, open_group(CODES, FOUR); for (int i = FOUR; i--;) close(fds[i]))

CASES(CASE(read_set), CASE(accum), CASE(reset), CASE(start_stop), CASE(region), CASE(multiplexed), CASE(topdown),
      CASE(build), CASE(init), CASE(profiler), CASE(bare_read), CASE(bare_direct_read), CASE(bare_region),
      CASE(bare_direct_region), CASE(bare_start_stop), CASE(bare_multiplexed), CASE(bare_topdown), CASE(bare_build),
      CASE(ipc), CASE(ipc_inputs), CASE(gflops), CASE(gflops_inputs), CASE(shares))
