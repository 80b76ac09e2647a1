#include "timing.h"

#include <math.h>
#include <pthread.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <time.h>

#include "pmu_model.h"

const struct software_event SOFTWARE[SOFTWARE_KINDS] = {
    {"perf::PAGE-FAULTS", PERF_COUNT_SW_PAGE_FAULTS},
    {"perf::TASK-CLOCK", PERF_COUNT_SW_TASK_CLOCK},
    {"perf::MINOR-FAULTS", PERF_COUNT_SW_PAGE_FAULTS_MIN},
    {"perf::MAJOR-FAULTS", PERF_COUNT_SW_PAGE_FAULTS_MAJ},
    {"perf::CPU-CLOCK", PERF_COUNT_SW_CPU_CLOCK},
    {"perf::CONTEXT-SWITCHES", PERF_COUNT_SW_CONTEXT_SWITCHES},
    {"perf::CPU-MIGRATIONS", PERF_COUNT_SW_CPU_MIGRATIONS},
    {"perf::CGROUP-SWITCHES", PERF_COUNT_SW_CGROUP_SWITCHES},
};

int open_counter(int type, int config, int leader, int period) {
    struct perf_event_attr attr = {.type = type, .size = sizeof attr, .config = config, .sample_period = period};
    attr.read_format = PERF_FORMAT_GROUP;
    attr.exclude_kernel = attr.exclude_hv = 1;
    attr.disabled = leader < 0;
    int counter = syscall(SYS_perf_event_open, &attr, 0, -1, leader, PERF_FLAG_FD_CLOEXEC);
    CHECK(counter >= 0);
    return counter;
}

enum { LONGEST_RUN_SECONDS = 100 };

static enum { UNCHOSEN, TIME, INSTRUCTIONS, CALLS } unit;

static void choose_clock(void) {
    const char *name = getenv("BENCH_CLOCK");
    unit = !name ? TIME : strcmp(name, "calls") ? INSTRUCTIONS : CALLS;
    /* The model follows a thread only while it has a counter on. */
    if (unit == INSTRUCTIONS)
        CHECK(!ioctl(open_counter(PERF_TYPE_HARDWARE, PERF_COUNT_HW_REF_CPU_CYCLES, -1, 0), PERF_EVENT_IOC_ENABLE, 0));
}

double now(void) {
    struct timespec time;
    if (unit == UNCHOSEN) choose_clock();
    if (unit == INSTRUCTIONS) return pmu_model_total("instructions");
    if (unit == CALLS)
        return pmu_model_get("open") + pmu_model_get("read") + pmu_model_get("ioctl") + pmu_model_get("mmap") +
               pmu_model_get("close");
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1e9 + time.tv_nsec;
}

static double batch(void (*operation)(void), long count) {
    double begun = now();
    for (long i = 0; i < count; i++) operation();
    return now() - begun;
}

double repeated(void (*operation)(void)) {
    /* Short enough to fall between two interruptions, and long enough to hide the clock. */
    const double BATCH_NS = 200e3, ALL_NS = 15e6;
    long count = 1;
    double least = INFINITY;
    batch(operation, 2);
    if (unit != TIME) return (batch(operation, 20) - batch(operation, 10)) / 10;
    while (fmin(batch(operation, count), batch(operation, count)) < BATCH_NS) count *= 2;
    double end = now() + ALL_NS;
    for (int batches = 0; batches < 5 || now() < end; batches++) least = fmin(least, batch(operation, count));
    return least / count;
}

static struct {
    int (*before)(void);
    void (*after)(int);
    pthread_barrier_t barrier;
} team;

static void *member(void *unused) {
    int state = team.before();
    pthread_barrier_wait(&team.barrier);
    team.after(state);
    return unused;
}

double in_threads(int count, int (*before)(void), void (*after)(int)) {
    pthread_t threads[count];
    team.before = before;
    team.after = after;
    pthread_barrier_init(&team.barrier, NULL, count);
    /* With threads about, the kernel waits for milliseconds each time that it doubles the table. */
    CHECK(!close(dup2(STDIN_FILENO, 16 * count)));
    double begun = now();
    for (int i = 0; i < count; i++) CHECK(!pthread_create(&threads[i], NULL, member, NULL));
    for (int i = 0; i < count; i++) pthread_join(threads[i], NULL);
    return (now() - begun) / count;
}

void fault(void) {
    static char *page;
    if (!page) page = mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    *(volatile char *)page = 1;
    madvise(page, 1, MADV_DONTNEED);
}

static void yield_once(void) { sched_yield(); }

static void *yield_always(void *unused) {
    while (!sched_yield()) continue;
    return unused;
}

double round_trip(void) {
    pthread_t other;
    cpu_set_t here;
    CPU_ZERO(&here);
    CPU_SET(sched_getcpu(), &here);
    CHECK(!sched_setaffinity(0, sizeof here, &here) && !pthread_create(&other, NULL, yield_always, NULL));
    return repeated(yield_once);
}

double resident(void) {
    long all, shared;
    FILE *file = fopen("/proc/self/statm", "r");
    CHECK(file && fscanf(file, "%*d %ld %ld", &all, &shared) == 2);
    fclose(file);
    return (double)(all - shared) * sysconf(_SC_PAGESIZE);
}

int run_measure(const measure *measures, int argc, char **argv) {
    struct rlimit descriptors;
    CHECK(argc == 3 && !getrlimit(RLIMIT_NOFILE, &descriptors));
    descriptors.rlim_cur = descriptors.rlim_max;
    CHECK(!setrlimit(RLIMIT_NOFILE, &descriptors));
    alarm(LONGEST_RUN_SECONDS);
    for (; measures->name; measures++)
        if (!strcmp(measures->name, argv[1])) return printf("%f\n", measures->run(atoi(argv[2]))) < 0;
    FAIL("no measure is called %s", argv[1]);
}
