/* The measures of papi.c, as the shortest correct sequences of system calls. A reset is one read of the
 * group. So is part of a start, since prctl may have switched a stopped group on. */
#include "timing.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <time.h>

static int events, leader;

/* Descriptors are kept by the thread that opened them. */
static __thread int siblings[64];

static int open_group(void) {
    int first = open_counter(PERF_TYPE_SOFTWARE, SOFTWARE[0].config, -1, 0);
    for (int i = 1; i < events; i++) {
        int kind = i < SOFTWARE_KINDS ? i : i % LEVELLED_KINDS;
        siblings[i] = open_counter(PERF_TYPE_SOFTWARE, SOFTWARE[kind].config, first, 0);
    }
    return first;
}

static void close_group(int first) {
    for (int i = 1; i < events; i++) close(siblings[i]);
    close(first);
}

static void read_group(int first) {
    long long words[1 + 64];
    CHECK(read(first, words, sizeof words) == 8 * (1 + events));
}

static int start_group(void) {
    int first = open_group();
    CHECK(!ioctl(first, PERF_EVENT_IOC_ENABLE, 0));
    return first;
}

static void finish_group(int first) { read_group(first), close_group(first); }

static void read_clock(clockid_t clock) {
    struct timespec time;
    clock_gettime(clock, &time);
}

static void ticks_once(void) {
#ifdef __x86_64__
    __asm__ __volatile__("rdtsc" ::: "rax", "rdx");
#else
    __asm__ __volatile__("isb; mrs x0, cntvct_el0" ::: "x0");
#endif
}

static void read_once(void) { read_group(leader); }
static void read_twice(void) { read_once(), read_once(); }
static void start_stop_once(void) {
    read_once(), ioctl(leader, PERF_EVENT_IOC_ENABLE, PERF_IOC_FLAG_GROUP);
    ioctl(leader, PERF_EVENT_IOC_DISABLE, 0), read_once();
}
static void build_once(void) { close_group(open_group()); }
static void real_once(void) { read_clock(CLOCK_MONOTONIC); }
static void virtual_once(void) { read_clock(CLOCK_THREAD_CPUTIME_ID); }
static void region_once(void) { real_once(), ticks_once(), read_twice(), ticks_once(), real_once(); }

static double on_running_group(int count, void (*operation)(void)) {
    events = count;
    leader = start_group();
    return repeated(operation);
}

static double one_read(int count) { return on_running_group(count, read_once); }
static double two_reads(int count) { return on_running_group(count, read_twice); }
static double start_stop(int count) { return on_running_group(count, start_stop_once); }
static double region(int count) { return on_running_group(count, region_once); }
static double build(int count) { return events = count, repeated(build_once); }
static double real_time(int unused) { return (void)unused, repeated(real_once); }
static double virtual_time(int unused) { return (void)unused, repeated(virtual_once); }
static double real_cyc(int unused) { return (void)unused, repeated(ticks_once); }
static double threads(int count) { return events = 4, in_threads(count, start_group, finish_group); }

static double first_event(int unused) {
    double begun = now();
    open_group();
    return (void)unused, now() - begun;
}

static double sets(int count) {
    int leaders[count];
    double begun = now();
    for (int i = 0; i < count; i++) leaders[i] = open_group();
    for (int i = 0; i < count; i++) close(leaders[i]);
    return (now() - begun) / count;
}

static volatile int signalled;
static void on_signal(int number) { signalled = number; }

static double overflow(int unused) {
    int counter = open_counter(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS_MIN, -1, 1);
    signal(SIGIO, on_signal);
    CHECK(!fcntl(counter, F_SETOWN, getpid()) && !fcntl(counter, F_SETFL, O_ASYNC));
    CHECK(!ioctl(counter, PERF_EVENT_IOC_ENABLE, 0));
    double figure = repeated(fault);
    CHECK(signalled);
    return (void)unused, figure;
}

/* The kernel patches its own text when the first counter of a kind opens and the last one closes. */
static double hold(int count) {
    for (int i = 0; i < count; i++) open_counter(PERF_TYPE_SOFTWARE, SOFTWARE[i].config, -1, 0);
    alarm(0);
    CHECK(write(STDOUT_FILENO, "\n", 1) == 1);
    return getchar();
}

int main(int argc, char **argv) {
    static const measure measures[] = {
        {"read", one_read}, {"accum", one_read}, {"reset", one_read}, {"read_reset", two_reads},
        MEASURE(start_stop), {"real_nsec", real_time}, {"real_usec", real_time}, {"virt_nsec", virtual_time},
        {"virt_usec", virtual_time}, {"virt_cyc", virtual_time}, MEASURE(real_cyc), MEASURE(region), MEASURE(build),
        MEASURE(first_event), MEASURE(sets), MEASURE(threads), MEASURE(overflow), MEASURE(hold), {0}};
    return argc > 1 ? run_measure(measures, argc, argv) : 0;
}
