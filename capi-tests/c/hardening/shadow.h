/* An event set beside what it should hold and read, by the truth of the sapphire-rapids model. Each
 * function makes one call, checks it, and returns its code. */
#ifndef SHADOW_H
#define SHADOW_H

#include "sets.h"

#include "pmu_model.h"

#include <math.h>
#include <sys/resource.h>

enum { INSTRUCTIONS, CYCLES, BRANCHES, SAME_BRANCHES, MISSES, LOADS, STORES, L1_MISSES, L2_MISSES, DROPPED,
       SLOTS, RETIRING, BACKEND, FLOPS, PAGE_FAULTS, EVENTS };

static const struct { const char *name; unsigned config; } known[EVENTS] = {
    {"PAPI_TOT_INS", 0xc0}, {"PAPI_TOT_CYC", 0x3c}, {"perf_raw::rc4", 0xc4}, {"cpu/event=0xc4/", 0xc4},
    {"perf_raw::rc5", 0xc5}, {"perf_raw::r81d0", 0x81d0}, {"perf_raw::r82d0", 0x82d0}, {"perf_raw::r8d1", 0x8d1},
    {"perf_raw::r10d1", 0x10d1}, {"perf_raw::r10ad", 0x10ad}, {"perf::slots", 0x400},
    {"perf::topdown-retiring", 0x8000}, {"perf::topdown-be-bound", 0x8300}, {"PAPI_DP_OPS", 0},
    {"perf::PAGE-FAULTS", 0},
};

struct shadow {
    int set, count, events[EVENTS], running, multiplexed;
    int has_no_counts;          /* Its last start or stop failed, so reads may too. */
    double begun[EVENTS], ended[EVENTS];
    long long floor[EVENTS];    /* By position: the last values, if there was no reset since. */
};

static int codes[EVENTS];
static double truth[EVENTS];
/* Whether a call may fail although it is in order. */
static int (*is_excused)(int code);

static inline void find_codes(void) {
    for (int i = 0; i < EVENTS; i++) MUST(PAPI_event_name_to_code(known[i].name, &codes[i]));
}

static inline double truth_of(int event) {
    return event == FLOPS ? pmu_model_total("flops_double") : pmu_model_truth(4, known[event].config);
}

/* Works on the calling thread for `ms`, at a pace from 0 to 1. */
static inline void work(long ms, double pace) {
    pmu_model_work work = {.ns = ms * 1000000, .instructions = ms * (2 + pace) * 1e6, .branches = ms * (3 - pace) * 1e5,
                           .retiring = .4 + pace / 10, .frontend_bound = .2, .backend_bound = .4 - pace / 10};
    work.fp[PMU_MODEL_DOUBLE][PMU_MODEL_SCALAR] = work.fma[PMU_MODEL_DOUBLE][PMU_MODEL_256] = ms * 100000;
    for (int i = 0; i < PAGE_FAULTS; i++) truth[i] -= truth_of(i);
    pmu_model_run(&work);
    for (int i = 0; i < PAGE_FAULTS; i++) truth[i] += truth_of(i);
}

static inline void take_truth(double *into) {
    struct rusage usage;
    CHECK(!getrusage(RUSAGE_THREAD, &usage));
    truth[PAGE_FAULTS] = usage.ru_minflt + usage.ru_majflt;
    memcpy(into, truth, sizeof truth);
}

static inline void zero(struct shadow *s) {
    take_truth(s->begun);
    take_truth(s->ended);
    memset(s->floor, 0, sizeof s->floor);
    s->has_no_counts = 0;
}

static inline int position_of(const struct shadow *s, int event) {
    for (int i = 0; i < s->count; i++)
        if (s->events[i] == event) return i;
    return -1;
}

static inline int judged(int code, int expected) {
    if (code != expected && !(code < 0 && code != PAPI_EBUG && is_excused(code)))
        FAIL("a call gave %d, not %d: %s", code, expected, papirus_last_error());
    return code;
}

static inline void check_values(struct shadow *s, const long long *values) {
    if (s->running) take_truth(s->ended);
    for (int i = 0; i < s->count; i++) {
        int event = s->events[i];
        double expected = s->ended[event] - s->begun[event], tolerance = s->multiplexed ? expected * .05 + 1e4 : 0;
        if (event == RETIRING || event == BACKEND) tolerance += (s->ended[SLOTS] - s->begun[SLOTS]) / 255;
        if (event == PAGE_FAULTS) tolerance = 40; /* Those of the calls themselves. */
        if (fabs(values[i] - expected) > tolerance || values[i] < s->floor[i])
            FAIL("%s is %lld, not %.0f, after %lld", known[event].name, values[i], expected, s->floor[i]);
        s->floor[i] = values[i];
    }
}

static inline int checked_read(struct shadow *s) {
    long long values[EVENTS];
    int code = PAPI_read(s->set, values);
    if (code == PAPI_OK) check_values(s, values);
    return s->has_no_counts && code == PAPI_ECLOST ? code : judged(code, PAPI_OK);
}

/* The set's events, state and, if it is stopped, counts are the shadow's. */
static inline int agreeing(struct shadow *s, int code) {
    int listed[EVENTS], number = EVENTS, state = state_of(s->set);
    MUST(PAPI_list_events(s->set, listed, &number));
    CHECK_EQ(number, s->count);
    CHECK_EQ(PAPI_num_events(s->set), s->count);
    CHECK_EQ(PAPI_get_multiplex(s->set), s->multiplexed);
    for (int i = 0; i < number; i++) CHECK_EQ(listed[i], codes[s->events[i]]);
    CHECK_EQ(state & (PAPI_RUNNING | PAPI_MULTIPLEXING), s->running * PAPI_RUNNING | s->multiplexed * PAPI_MULTIPLEXING);
    if (!s->running && checked_read(s) != PAPI_OK) CHECK(s->has_no_counts);
    return code;
}

static inline void create(struct shadow *s) {
    *s = (struct shadow){.set = set_of(NULL, 0, 0)};
    MUST(PAPI_assign_eventset_component(s->set, 0));
}

/* For the result of any call that changes a set. */
static inline int changed(struct shadow *s, int code, int expected) {
    if (judged(code, s->running ? PAPI_EISRUN : expected) == PAPI_OK) zero(s);
    return code;
}

static inline int checked_add(struct shadow *s, int event) {
    int code = changed(s, PAPI_add_event(s->set, codes[event]), position_of(s, event) < 0 ? PAPI_OK : PAPI_ECNFLCT);
    if (code == PAPI_OK) s->events[s->count++] = event;
    return agreeing(s, code);
}

static inline int checked_remove(struct shadow *s, int event) {
    int at = position_of(s, event);
    int code = changed(s, PAPI_remove_event(s->set, codes[event]), at < 0 ? PAPI_EINVAL : PAPI_OK);
    if (code == PAPI_OK) memmove(&s->events[at], &s->events[at + 1], (--s->count - at) * sizeof(int));
    return agreeing(s, code);
}

static inline int checked_multiplex(struct shadow *s, int on) {
    int code = changed(s, papirus_set_multiplex(s->set, on), PAPI_OK);
    if (code == PAPI_OK) s->multiplexed = on;
    return agreeing(s, code);
}

static inline int checked_direct(struct shadow *s, int on) {
    return agreeing(s, changed(s, papirus_set_direct_read(s->set, on), PAPI_OK));
}

static inline void ignore_overflow(int set, void *address, long long vector, void *context) {
    (void)set, (void)address, (void)vector, (void)context;
}

static inline int checked_overflow(struct shadow *s, int event, int threshold) {
    int code = PAPI_overflow(s->set, codes[event], threshold, 0, ignore_overflow);
    return agreeing(s, changed(s, code, position_of(s, event) < 0 ? PAPI_ENOEVNT : PAPI_OK));
}

static inline int checked_start(struct shadow *s) {
    int code = judged(PAPI_start(s->set), s->running ? PAPI_EISRUN : s->count ? PAPI_OK : PAPI_EINVAL);
    if (code == PAPI_OK) zero(s), s->running = 1;
    else if (!s->running) s->has_no_counts = 1;
    return agreeing(s, code);
}

static inline int checked_stop(struct shadow *s) {
    long long values[EVENTS];
    int code = judged(PAPI_stop(s->set, values), s->running ? PAPI_OK : PAPI_ENOTRUN);
    if (code == PAPI_OK) check_values(s, values);
    else if (s->running) take_truth(s->ended), s->has_no_counts = 1;
    s->running = 0;
    return agreeing(s, code);
}

static inline int checked_reset(struct shadow *s) {
    int code = judged(PAPI_reset(s->set), PAPI_OK);
    if (code == PAPI_OK) zero(s);
    return agreeing(s, code);
}

static inline int checked_accum(struct shadow *s) {
    long long sums[EVENTS];
    int code;
    for (int i = 0; i < EVENTS; i++) sums[i] = 1000 * i;
    code = PAPI_accum(s->set, sums);
    if (!(s->has_no_counts && code == PAPI_ECLOST)) judged(code, PAPI_OK);
    for (int i = 0; i < EVENTS; i++) {
        sums[i] -= 1000 * i;
        if (code != PAPI_OK || i >= s->count) CHECK_EQ(sums[i], 0);
    }
    if (code == PAPI_OK) check_values(s, sums), zero(s);
    return agreeing(s, code);
}

#endif
