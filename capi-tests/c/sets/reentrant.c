/* The counting calls allocate nothing, and a signal handler can make them in the middle of one another. */
#include "sets.h"

#include <signal.h>
#include <sys/time.h>

extern void *__libc_malloc(size_t), *__libc_calloc(size_t, size_t), *__libc_realloc(void *, size_t);
static volatile long allocations, interruptions, failures;
void *malloc(size_t size) { return allocations++, __libc_malloc(size); }
void *calloc(size_t count, size_t size) { return allocations++, __libc_calloc(count, size); }
void *realloc(void *old, size_t size) { return allocations++, __libc_realloc(old, size); }

static int set;
static long long handlers_sums[3];

static void interrupt(int number) {
    long long values[3];
    failures += PAPI_read(set, values) != PAPI_OK || values[0] < 0;
    failures += PAPI_accum(set, handlers_sums) != PAPI_OK;
    interruptions += number == SIGALRM;
}

static void check(int events) {
    /* With the third, two events share a counter, and the set is no longer a plain one. */
    const char *const names[] = {"perf::PAGE-FAULTS", "perf::TASK-CLOCK", "perf::PERF_COUNT_SW_PAGE_FAULTS"};
    struct itimerval often = {{0, 100}, {0, 100}}, never = {{0, 0}, {0, 0}};
    long long sums[3] = {0}, values[3], total;
    int witness = set_with("perf::PAGE-FAULTS");
    set = set_of(names, events, 0);
    allocations = interruptions = handlers_sums[0] = 0;
    MUST(PAPI_start(witness));
    MUST(PAPI_start(set));
    CHECK(!setitimer(ITIMER_REAL, &often, NULL));
    while (interruptions < 2000) {
        touch_pages(1);
        for (int i = 0; i < 5; i++) {
            MUST(PAPI_accum(set, sums));
            MUST(PAPI_read(set, values));
        }
    }
    CHECK(!setitimer(ITIMER_REAL, &never, NULL));
    MUST(PAPI_stop(set, values));
    MUST(PAPI_stop(witness, &total));
    MUST(PAPI_reset(set));
    CHECK_EQ(PAPI_stop(set, NULL), PAPI_ENOTRUN);
    CHECK_EQ(PAPI_read(12345, values), PAPI_ENOEVST);
    CHECK_EQ(allocations, 0);
    CHECK_EQ(failures, 0);
    /* Nothing was lost or counted twice. The witness also saw the set's own start. */
    CHECK_BETWEEN(sums[0] + handlers_sums[0] + values[0], total - 20, total);
    discard(set), discard(witness);
}

int main(void) {
    INIT();
    signal(SIGALRM, interrupt);
    check(2);
    check(3);
    return 0;
}
