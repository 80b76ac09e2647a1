/* A signal handler uses a set after every instruction of the calls on it, by the trap flag of x86. */
#include "sets.h"

#include <signal.h>

static int set;
static long interruptions, refusals;

/* With one thread, whoever yields is waiting for the call that it has interrupted. */
int sched_yield(void) { FAIL("a call waits for its own thread"); }

static void interrupt(int number) {
    long long values[2] = {0, 0};
    int state, code = PAPI_read(set, values);
    interruptions += number == SIGTRAP;
    refusals += code == PAPI_EISRUN;
    CHECK(code == PAPI_OK || code == PAPI_EISRUN);
    /* Pages touched while the set was stopped are never among its counts. */
    CHECK_BETWEEN(values[0], 0, 400);
    CHECK_BETWEEN(values[1], 0, 400);
    /* A set that is said to run cannot be started, nor a stopped one stopped. */
    if (PAPI_state(set, &state) == PAPI_OK) CHECK((state & PAPI_RUNNING ? PAPI_start(set) : PAPI_stop(set, NULL)) < 0);
}

static __attribute__((noinline)) void trap(long on) {
    __asm__ __volatile__("pushf\n\tandq $~0x100, (%%rsp)\n\torq %0, (%%rsp)\n\tpopf" : : "r"(on << 8) : "memory", "cc");
}

#define STEPPING(call) \
    do { \
        int stepped_ = (trap(1), call); \
        trap(0); \
        MUST(stepped_); \
    } while (0)

static void count(int events) {
    /* With the second, two events share a counter, and the set is no longer a plain one. */
    const char *const names[] = {"perf::PAGE-FAULTS", "perf::PERF_COUNT_SW_PAGE_FAULTS"};
    long long values[2] = {0, 0};
    set = set_of(names, events, 0);
    MUST(PAPI_start(set));
    MUST(PAPI_stop(set, NULL));
    touch_pages(1000);
    STEPPING(PAPI_start(set));
    touch_pages(100);
    /* With values, the stop's own read would start over after each of the handler's. */
    STEPPING(PAPI_stop(set, NULL));
    MUST(PAPI_read(set, values));
    CHECK_BETWEEN(values[0], 100, 140);
    discard(set);
}

static double ratio;

/* Once the interrupted call has written its value, this read finds no faults to divide by. */
static void read_undefined_ratio(int number) {
    long long value;
    if (number != SIGTRAP || ratio == 0 || refusals) return;
    MUST(PAPI_reset(set));
    refusals += PAPI_read(set, &value) == PAPI_EINVAL;
}

static void value_and_coverage_are_of_one_read(void) {
    double coverage;
    set = set_with("TIME_PER_FAULT");
    refusals = 0;
    signal(SIGTRAP, read_undefined_ratio);
    MUST(PAPI_start(set));
    touch_pages(10);
    STEPPING(papirus_read_values(set, &ratio, &coverage));
    CHECK_EQ(refusals, 1);
    CHECK(ratio > 0 && coverage == 1);
}

int main(void) {
    INIT();
    signal(SIGTRAP, interrupt);
    set = set_of(NULL, 0, 1);
    STEPPING(papirus_set_multiplex(set, 0));
    CHECK(refusals > 0 && interruptions > refusals);
    count(1);
    count(2);
    value_and_coverage_are_of_one_read();
    return 0;
}
