/* What the library's calls cost, in the guest's exact instructions. Builds against any PAPI. */
#include "check.h"

#include <time.h>

enum { SAMPLES = 101, BATCH = 16 };

static int compare(const void *a, const void *b) {
    return (*(const long long *)a > *(const long long *)b) - (*(const long long *)a < *(const long long *)b);
}

static void print_median(const char *measure, long long (*sample)(int), int set) {
    long long samples[SAMPLES];
    for (int i = 0; i < SAMPLES; i++) samples[i] = sample(set);
    qsort(samples, SAMPLES, sizeof *samples, compare);
    printf("%s: %lld\n", measure, samples[SAMPLES / 2]);
}

static long long empty_start_and_stop(int set) {
    long long value;
    int started = PAPI_start(set), stopped = PAPI_stop(set, &value);
    CHECK(started == PAPI_OK && stopped == PAPI_OK);
    return value;
}

static long long between_two_reads(int set) {
    long long before, after;
    int first = PAPI_read(set, &before), second = PAPI_read(set, &after);
    CHECK(first == PAPI_OK && second == PAPI_OK);
    return after - before;
}

/* A nanosecond of the guest is one instruction. */
static long long now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000000LL + time.tv_nsec;
}

static long long whole_read(int set) {
    long long values[12], idle = now(), begun = now();
    for (int i = 0; i < BATCH; i++) OK(PAPI_read(set, values));
    return (now() - begun - (begun - idle)) / BATCH;
}

int main(void) {
    static const char *const others[] = {
        "L1I_CACHE_REFILL", "L1I_TLB_REFILL", "L1D_CACHE_REFILL", "L1D_CACHE_ACCESS", "L1D_TLB_REFILL", "EXCEPTION_TAKEN",
        "EXCEPTION_RETURN", "BRANCH_MISPRED", "BRANCH_PRED", "DATA_MEM_ACCESS", "L1I_CACHE_ACCESS"};
    int set = PAPI_NULL;
    INIT();
    OK(PAPI_create_eventset(&set));
    OK(PAPI_add_event(set, PAPI_TOT_INS));
    print_median("start and stop", empty_start_and_stop, set);
    OK(PAPI_start(set));
    print_median("between reads", between_two_reads, set);
    print_median("read", whole_read, set);
    OK(PAPI_stop(set, NULL));

    OK(PAPI_set_multiplex(set));
    for (int i = 0; i < 11; i++) OK(PAPI_add_named_event(set, others[i]));
    OK(PAPI_start(set));
    print_median("multiplexed read", whole_read, set);
    OK(PAPI_stop(set, NULL));
    return 0;
}
