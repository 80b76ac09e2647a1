/* Plays a program built for each PAPI release, with the sizes, offsets and numbers that the release's
 * own headers give on 64-bit Linux. Each must learn what a 7.2 program learns. */
#include "check.h"
#include <papirus.h>
#include <stddef.h>

static const struct release {
    int version, event_info_size, disabled, component_index, pmu_names, reserved;
    int enum_avail, enum_branches, enum_masks, presets, int64;
} releases[] = {
    {0x05000000, 6680, 640, 644, 0, 688, 2, 6, 15, 108, 1},
    {0x05010000, 6680, 640, 644, 0, 688, 2, 6, 15, 108, 0},
    {0x05030000, 6680, 640, 644, 0, 688, 2, 6, 15, 108, 0},
    {0x05040000, 6680, 640, 644, 688, 1008, 2, 6, 15, 108, 0},
    {0x05070000, 6680, 640, 644, 688, 1008, 2, 6, 15, 108, 0},
    {0x06000000, 6680, 640, 644, 688, 1008, 2, 6, 15, 108, 0},
    {0x07000000, 6680, 1536, 1544, 1592, 2232, 2, 6, 15, 108, 0},
    {0x07010000, 6680, 1536, 1544, 1592, 2232, 2, 6, 15, 108, 0},
    {0x07020000, 23068, 1536, 2572, 2616, 3256, 3, 7, 18, 108, 0},
    {0x07030000, 23068, 1536, 2572, 2616, 3256, 3, 7, 18, 110, 0},
};
static const struct release *const v7_0 = &releases[6], *const v7_2 = &releases[8];

/* A dirty record of `size` bytes, after which any access faults. */
static PAPI_event_info_t *guarded(size_t size) {
    size_t room = 1 << 16;
    char *memory = mmap(NULL, 2 * room, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(memory != MAP_FAILED);
    CHECK_EQ(mprotect(memory + room, room, PROT_NONE), 0);
    return memset(memory + room - size, 0x55, size);
}

static int count_presets(int modifier) {
    int code = PAPI_L1_DCM, count = 0;
    while (PAPI_enum_event(&code, modifier) == PAPI_OK && code != PAPI_HP_OPS) count++;
    return count;
}

struct facts {
    PAPI_component_info_t components[8];
    int available, branches, floating_point;
    char first_mask[PAPI_HUGE_STR_LEN];
};

static void check_components(const struct release *r, const struct facts *expected) {
    for (int i = 0; i < PAPI_num_components(); i++) {
        const PAPI_component_info_t *want = &expected->components[i];
        const char *got = (const char *)PAPI_get_component_info(i);
        PAPI_option_t option;
        CHECK_STR(got, want->name);
        CHECK_STR(got + 128, want->short_name);
        CHECK_EQ(strncmp(got + 512, want->disabled_reason, 127), 0);
        CHECK(memchr(got + 512, 0, r->disabled - 512));
        CHECK_EQ(*(const int *)(got + r->disabled), want->disabled);
        CHECK_EQ(*(const int *)(got + r->component_index), i);
        CHECK_EQ(memcmp(got + r->component_index, &want->CmpIdx, 11 * sizeof(int)), 0);
        CHECK_EQ(memcmp(got + r->reserved, (const char *)want + v7_2->reserved, 36), 0);
        if (r->pmu_names && want->pmu_names[0])
            CHECK_STR(*(char *const *)(got + r->pmu_names), want->pmu_names[0]);
        OK(PAPI_get_cmp_opt(PAPI_COMPONENTINFO, &option, i));
        CHECK((const char *)option.cmp_info == got);
    }
}

static void learn(const struct release *r, struct facts *facts) {
    int code = PAPI_NATIVE_MASK;
    facts->available = count_presets(r->enum_avail);
    facts->branches = count_presets(r->enum_branches);
    facts->floating_point = count_presets(r->enum_avail + PAPI_PRESET_ENUM_FP - PAPI_PRESET_ENUM_AVAIL);
    OK(PAPI_enum_event(&code, PAPI_ENUM_FIRST));
    do {
        OK(PAPI_enum_event(&code, PAPI_ENUM_EVENTS));
        OK(PAPI_event_code_to_name(code, facts->first_mask));
    } while (!strstr(facts->first_mask, "INT_MISC"));
    OK(PAPI_enum_event(&code, r->enum_masks));
    OK(PAPI_event_code_to_name(code, facts->first_mask));
}

static void check_release(const struct release *r, const struct facts *expected) {
    static struct facts seen;
    PAPI_event_info_t *info = guarded(r->event_info_size);
    int code = PAPI_L1_DCM, presets = 1;

    CHECK_EQ(PAPI_library_init(r->version), r->version);
    CHECK_EQ(PAPI_get_opt(PAPI_LIB_VERSION, NULL), r->version);
    OK(PAPI_get_event_info(PAPI_BR_INS, info));
    CHECK_STR(info->symbol, "PAPI_BR_INS");
    CHECK_EQ(info->count, 1);
    CHECK_EQ(info->data_type, r->int64);
    CHECK(info->event_type & 1u << r->enum_branches);
    if (r->event_info_size > 6680) CHECK_EQ(info->num_quals, 0);

    while (PAPI_enum_event(&code, PAPI_ENUM_EVENTS) == PAPI_OK) presets++;
    CHECK_EQ(presets, r->presets);
    learn(r, &seen);
    CHECK_EQ(seen.available, expected->available);
    CHECK(seen.floating_point > 0 && seen.floating_point == expected->floating_point);
    CHECK_EQ(seen.branches, expected->branches);
    CHECK_STR(seen.first_mask, expected->first_mask);
    check_components(r, expected);
    PAPI_shutdown();
}

static void two_callers(const struct release *first, const struct release *second) {
    CHECK_EQ(PAPI_library_init(first->version), first->version);
    CHECK_EQ(PAPI_library_init(first->version + 0x10000), first->version + 0x10000);
    CHECK_EQ(PAPI_library_init(second->version), PAPI_EINVAL);
    CHECK_CONTAINS(papirus_last_error(), "7.0");
    CHECK_CONTAINS(papirus_last_error(), "7.2");
    /* Whoever has the short record is safe, even after ignoring the refusal. */
    OK(PAPI_get_event_info(PAPI_TOT_CYC, guarded(6680)));
    CHECK_EQ(PAPI_library_init(first->version), first->version);
    PAPI_shutdown();
}

int main(void) {
    static struct facts expected;
    INIT();
    CHECK_BETWEEN(PAPI_num_components(), 1, 8);
    for (int i = 0; i < PAPI_num_components(); i++) expected.components[i] = *PAPI_get_component_info(i);
    learn(v7_2, &expected);
    CHECK_STR(expected.components[0].name, "perf_event");
    CHECK(expected.components[0].num_cntrs > 0 && expected.components[0].attach);
    CHECK(expected.branches > 0 && expected.available > expected.branches);
    CHECK_CONTAINS(expected.first_mask, "INT_MISC:");
    PAPI_shutdown();

    for (size_t i = 0; i < sizeof releases / sizeof *releases; i++) {
        printf("%#x\n", releases[i].version);
        check_release(&releases[i], &expected);
    }
    two_callers(v7_0, v7_2);
    two_callers(v7_2, v7_0);

    CHECK_EQ(PAPI_library_init(0x04040000), PAPI_EINVAL);
    CHECK_EQ(PAPI_library_init(0x07040000), PAPI_EINVAL);
    CHECK_EQ(PAPI_is_initialized(), PAPI_NOT_INITED);
    return 0;
}
