/* A real kernel's PMU driver on an emulated Cortex-A57, where only instructions and cycles count:
 * six general counters, and one for cycles. */
#include "sets.h"

enum { COUNTERS = 6 };

/* Executes exactly 2 * rounds instructions, and a fixed few around them. */
static __attribute__((noinline, section("looping"))) void loop(unsigned long rounds) {
    __asm__ __volatile__("1: subs %0, %0, #1\n\tb.ne 1b" : "+r"(rounds) : : "cc");
}
extern const char __start_looping[], __stop_looping[];

static __attribute__((noinline)) long long started_and_stopped(int set, unsigned long rounds) {
    long long values[32];
    MUST(PAPI_start(set));
    loop(rounds);
    MUST(PAPI_stop(set, values));
    return values[0];
}

static __attribute__((noinline)) long long between_reads(int set, unsigned long rounds) {
    long long before[32], after[32];
    MUST(PAPI_read(set, before));
    loop(rounds);
    MUST(PAPI_read(set, after));
    return after[0] - before[0];
}

static void check_loops(long long (*measure)(int, unsigned long), int set, unsigned long most, int slack) {
    long long overhead = (measure(set, 1), measure(set, 1)) - 2;
    for (unsigned long rounds = 500; rounds <= most; rounds *= 100)
        CHECK_NEAR(measure(set, rounds) - overhead, 2 * rounds, slack);
}

static void loops_of_known_length(int direct, unsigned long longest) {
    const char *const names[] = {"PAPI_TOT_INS", "PAPI_TOT_CYC"};
    int set = set_of(names, 2, 0);
    MUST(papirus_set_direct_read(set, direct));
    check_loops(started_and_stopped, set, 5000000, 0);
    MUST(PAPI_start(set));
    /* A direct read that is preempted is made again. */
    check_loops(between_reads, set, 5000000, direct * 40);
    CHECK_BETWEEN(between_reads(set, longest) - 2 * longest, 0, 400);
    MUST(PAPI_stop(set, NULL));
    discard(set);
}

/* The kernel opens a seventh event in a group that is off, and then never runs the group. */
static void one_too_many_then_multiplexed(void) {
    long long values[2 * COUNTERS];
    double coverage[2 * COUNTERS];
    int set = set_with("INST_RETIRED");
    for (int i = 1; i < COUNTERS; i++) MUST(PAPI_add_named_event(set, raw(0x40 + i)));
    REFUSED(PAPI_add_named_event(set, raw(0x50)), PAPI_ECNFLCT, "full");
    check_loops(started_and_stopped, set, 50000, 0);

    MUST(PAPI_set_multiplex(set));
    for (int i = 0; i < COUNTERS; i++) MUST(PAPI_add_named_event(set, raw(0x50 + i)));
    for (int run = 0; run < 2; run++) {
        MUST(PAPI_start(set));
        loop(20000000);
        MUST(PAPI_reset(set));
        loop(200000000);
        MUST(PAPI_stop(set, values));
        MUST(papirus_get_coverage(set, coverage));
        CHECK_NEAR(values[0], 4e8, 4e8 * .005);
        CHECK_NEAR(coverage[0], .5, .05);
    }
    discard(set);
}

static void a_second_set_beside_a_full_one(void) {
    long long values[COUNTERS];
    int full = set_with("PAPI_TOT_INS"), cycles = set_with("PAPI_TOT_CYC"), other = set_with(raw(0x50));
    for (int i = 1; i < COUNTERS; i++) MUST(PAPI_add_named_event(full, raw(0x40 + i)));
    MUST(PAPI_start(full));
    CHECK_EQ(PAPI_start(other), PAPI_EISRUN);
    CHECK_BETWEEN(started_and_stopped(cycles, 1000000), 2000000, 2010000);
    CHECK_BETWEEN(between_reads(full, 1000000), 2000000, 2000400);
    MUST(PAPI_stop(full, values));
    discard(full), discard(cycles), discard(other);
}

static long overflows, inside;

static void count_overflow(int set, void *address, long long vector, void *context) {
    overflows += vector == 1 && set >= 0 && context;
    inside += (char *)address >= __start_looping && (char *)address < __stop_looping;
}

static void overflow_on_cycles(void) {
    int set = set_with("PAPI_TOT_CYC");
    MUST(PAPI_overflow(set, PAPI_TOT_CYC, 1000000, 0, count_overflow));
    for (int run = 0; run < 2; run++) {
        overflows = inside = 0;
        /* The second run would have one more if the rest of the first's period were kept. */
        CHECK_BETWEEN(started_and_stopped(set, 50300000), 100600000, 100900000);
        CHECK_EQ(overflows, 100);
        CHECK_EQ(inside, 100);
    }
    discard(set);
}

int main(void) {
    int is_root = geteuid() == 0, set;
    INIT();
    CHECK_EQ(PAPI_num_hwctrs(), COUNTERS);
    loops_of_known_length(0, 1000);
    /* As root, past the 32 bits of the register. */
    loops_of_known_length(1, is_root ? 2200000000 : 1000);
    one_too_many_then_multiplexed();
    a_second_set_beside_a_full_one();
    overflow_on_cycles();
    set = set_of(NULL, 0, 0);
    CHECK_EQ(PAPI_add_named_event(set, "INST_RETIRED:k=1"), is_root ? PAPI_OK : PAPI_EPERM);
    return 0;
}
