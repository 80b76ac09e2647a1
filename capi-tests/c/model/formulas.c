/* The vendors' formulas, applied to the model's events, give back the declared work. */
#include "bare.h"

#include <math.h>

typedef struct {
    double retiring, bad, frontend, backend, heavy, mispredicts, latency, memory;
} shares;

static pmu_model_work declared = {
    .ns = 100 * MS, .retiring = 0.35, .bad_speculation = 0.08, .frontend_bound = 0.17, .backend_bound = 0.4,
    .heavy_operations = 0.06, .branch_mispredicts = 0.05, .fetch_latency = 0.13, .memory_bound = 0.29,
    .dropped = 0.03, .fp = {{0}, {1001, 1003}, {1007, 1009}},
};
static const double sse_single = 1001 + 4 * 1003, sse_double = 1007 + 2 * 1009;

static uint32_t pmu = PERF_TYPE_RAW;
static double E(uint64_t code) { return (double)pmu_model_truth(pmu, code); }

/* A share that the core cannot give is NAN. `scale` is the thread's part of the slots. */
static void check(shares got, double scale) {
    const double *want = &declared.retiring, *have = &got.retiring;
    for (int i = 0; i < 8; i++)
        if (i < 4 || !isnan(have[i])) CHECK_NEAR(have[i], want[i] * scale, 1e-4);
}

static shares four_wide(double clocks, double recovery) {
    double slots = 4 * clocks;
    shares s = {.retiring = E(0x2c2) / slots, .frontend = E(0x19c) / slots};
    s.bad = (E(0x10e) - E(0x2c2) + 4 * recovery) / slots;
    s.backend = 1 - s.retiring - s.frontend - s.bad;
    s.latency = 4 * E(0x400019c) / slots;
    s.mispredicts = s.bad * E(0xc5) / (E(0xc5) + E(0x10401c3));
    return s;
}

static void before_skylake(uint64_t executed) {
    pmu_model_run(&declared);
    shares s = four_wide(E(0x3c), E(0x100030d));
    uint64_t enough = E(0xc0) / E(0x3c) > 1.8 ? 3 : 2;
    double few = E(executed | 1 << 24) - E(executed | enough << 24) - (s.latency > 0.1 ? E(0x15e) : 0);
    s.heavy = E(0x2c2) / E(0x10e) * E(0x3079) / (4 * E(0x3c));
    s.memory = s.backend * (E(0x60006a3) + E(0x8a2)) / (E(0x40004a3) + few + E(0x8a2));
    check(s, 1);
}

static double memory_bound(shares s, double stores) {
    return s.backend * (E(0x140014a3) + stores) / (E(0x40004a3) + E(0x2a6) + s.retiring * E(0x4a6) + stores);
}

static void nehalem(void) {
    pmu_model_run(&declared);
    CHECK(E(0x410) == 4020 && E(0x1010) == 2012 && E(0x2010) == 2008 && E(0x4010) == 2004 && E(0x8010) == 2016);
}

static void sandy_bridge(void) {
    declared.fp[PMU_MODEL_DOUBLE][PMU_MODEL_256] = 50;
    before_skylake(0x1b1);
    CHECK_EQ(E(0x2010) + 4 * E(0x4010) + 8 * E(0x111), sse_single);
    CHECK_EQ(E(0x8010) + 2 * E(0x1010) + 4 * E(0x211), sse_double + 200);
    declared.data = PMU_MODEL_MEMORY;
    pmu_model_run(&declared);
    CHECK_BETWEEN(E(0x538010) - 1007, 6 * 1007, 10 * 1007);
}

static void haswell(void) { before_skylake(0x2b1); }

static void skylake(void) {
    declared.sibling_busy = 1;
    declared.fma[PMU_MODEL_SINGLE][PMU_MODEL_512] = 11;
    declared.fma[PMU_MODEL_DOUBLE][PMU_MODEL_256] = 13;
    pmu_model_run(&declared);
    CHECK_EQ(E(0x20003c) / 2, E(0x3c) / 2 * (1 + E(0x23c) / E(0x13c)));
    shares s = four_wide(E(0x20003c) / 2, E(0x20010d) / 2);
    s.heavy = (E(0x2c2) + E(0x4c2) - E(0xc0)) / (2 * E(0x3c));
    s.memory = memory_bound(s, E(0x40a6));
    check(s, 1);
    double flops = sse_single + sse_double + 11 * 32 + 13 * 8;
    CHECK_EQ(pmu_model_total("flops"), flops);
    CHECK_EQ(E(0x3c7) + 2 * E(0x4c7) + 4 * E(0x18c7) + 8 * E(0x60c7) + 16 * E(0x80c7), flops);
    CHECK_EQ(E(0x63c7) - 5 * E(0x1cc7) + 7 * E(0xe4c7) + 9 * E(0x98c7), flops);
}

static void ice_lake(void) {
    pmu_model_run(&declared);
    double slots = E(0x400), dropped = E(0x100d) / slots;
    shares s = {.retiring = E(0x8000) / slots, .frontend = E(0x8200) / slots - dropped};
    s.backend = (E(0x8300) + 5 * E(0x104010d)) / slots;
    s.bad = 1 - s.retiring - s.frontend - s.backend;
    s.latency = 5 * E(0x500019c) / slots - dropped;
    s.mispredicts = s.bad * E(0xc5) / (E(0xc5) + E(0x10401c3));
    s.memory = memory_bound(s, E(0x20040a6));
    s.heavy = E(0x2c2) / E(0x10e) * E(0x3079) / slots + s.retiring * (E(0x156) - E(0x1000156)) / E(0x479);
    check(s, 1);
    CHECK_EQ(E(0x8400), 0);
}

static void golden_cove(void) {
    declared.fma[PMU_MODEL_HALF][PMU_MODEL_256] = 5;
    pmu_model_run(&declared);
    double slots = E(0x400), dropped = E(0x10ad) / slots;
    CHECK_NEAR(dropped, 0.03, 1e-6);
    shares s = {E(0x8000) / slots, E(0x8100) / slots + dropped, E(0x8200) / slots - dropped, E(0x8300) / slots,
                E(0x8400) / slots, E(0x8500) / slots, E(0x8600) / slots - dropped, E(0x8700) / slots};
    shares general = {E(0x2c2) / slots, s.bad, E(0x19c) / slots - dropped, E(0x2a4) / slots, E(0x1c2) / slots,
                      E(0x8a4) / slots, 6 * E(0x600019c) / slots - dropped, E(0x10a4) / slots};
    check(s, 1);
    check(general, 1);
    CHECK_EQ(16 * E(0x8cf), 160);
    CHECK(E(0x2cf) == 0 && E(0x0177) > 0 && E(0x0177) != E(0x0277));
}

static void gracemont(void) {
    pmu = atoi(line_of("/sys/devices/cpu_atom/type"));
    pmu_model_move((int)pmu_model_get("cpus") - 1);
    pmu_model_run(&declared);
    double slots = 5 * E(0x3c);
    check((shares){E(0xc2) / slots, E(0x73) / slots, E(0x71) / slots, E(0x74) / slots, NAN, E(0x473) / slots,
                   E(0x7271) / slots, (E(0x74) - E(0x174)) / slots},
          1);
}

static void zen(uint64_t width, uint64_t resyncs) {
    declared.sibling_busy = 0.5;
    declared.fma[PMU_MODEL_DOUBLE][PMU_MODEL_512] = 3;
    pmu_model_run(&declared);
    double slots = width * E(0x76);
    shares s = {.retiring = E(0xc1) / slots, .bad = (E(0x7aa) - E(0xc1)) / slots,
                .frontend = E(0x1000001a0) / slots, .backend = E(0x100001ea0) / slots};
    s.heavy = s.retiring * E(0x1000000c2) / E(0xc1);
    s.mispredicts = s.bad * E(0xc3) / (E(0xc3) + E(resyncs));
    s.latency = width * E(0x1000001a0 | width << 24) / slots;
    s.memory = s.backend * E(0xa2d6) / E(0x2d6);
    CHECK_NEAR(E(0x1000060a0) / slots, 0.25, 1e-6);
    check(s, 0.75);
    CHECK_EQ(E(0x0f03), sse_single + sse_double + 48);
}

static void zen4(void) { zen(6, 0x96); }

static void zen5(void) {
    zen(8, 0x19f);
    CHECK_EQ(E(0x4f03) + E(0x6f03), sse_single);
    CHECK_EQ(E(0x8f03) + E(0xaf03), sse_double + 48);
    CHECK_EQ(E(0x2f03), 0);
}

CASES(CASE(nehalem), CASE(sandy_bridge), CASE(haswell), CASE(skylake), CASE(ice_lake), CASE(golden_cove),
      CASE(gracemont), CASE(zen4), CASE(zen5))
