/* The return codes of the calls on events and components. PAPI 7.2 passes this too. */
#include "check.h"

#define NO_NATIVE 0x40ffffff
#define SPARE_PRESET (PAPI_PRESET_MASK | 127)
#define NO_PRESET (PAPI_PRESET_MASK | 0xffff)

static PAPI_event_info_t info;
static char name[PAPI_MAX_STR_LEN];

static int next(int code, int modifier) { return PAPI_enum_event(&code, modifier); }

static void unknown_codes(void) {
    CHECK_EQ(PAPI_query_event(0), PAPI_ENOEVNT);
    CHECK_EQ(PAPI_query_event(-1), PAPI_ENOEVNT);
    CHECK_EQ(PAPI_query_event(NO_NATIVE), PAPI_ENOCMP);
    CHECK_EQ(PAPI_query_event(NO_PRESET), PAPI_ENOTPRESET);
    CHECK_EQ(PAPI_event_code_to_name(0, name), PAPI_ENOEVNT);
    CHECK_EQ(PAPI_event_code_to_name(NO_NATIVE, name), PAPI_ENOEVNT);
    CHECK_EQ(PAPI_event_code_to_name(SPARE_PRESET, name), PAPI_ENOTPRESET);
    CHECK_EQ(PAPI_event_code_to_name(PAPI_TOT_CYC, NULL), PAPI_EINVAL);
    CHECK_EQ(PAPI_get_event_info(0, &info), PAPI_ENOTPRESET);
    CHECK_EQ(PAPI_get_event_info(-1, &info), PAPI_ENOEVNT);
    CHECK_EQ(PAPI_get_event_info(NO_NATIVE, &info), PAPI_ENOCMP);
    CHECK_EQ(PAPI_get_event_info(NO_PRESET, &info), PAPI_ENOTPRESET);
    CHECK_EQ(PAPI_get_event_info(PAPI_TOT_CYC, NULL), PAPI_EINVAL);
    CHECK_EQ(PAPI_get_event_component(NO_NATIVE), PAPI_ENOEVNT);
    CHECK_EQ(PAPI_get_event_component(NO_PRESET), PAPI_EINVAL);
    CHECK_EQ(next(NO_NATIVE, PAPI_ENUM_EVENTS), PAPI_ENOCMP);
    CHECK_EQ(next(PAPI_UE_MASK, PAPI_ENUM_FIRST), PAPI_ENOEVNT);
    CHECK_EQ(PAPI_num_cmp_hwctrs(99), PAPI_ECMP);
    CHECK(!PAPI_get_component_info(-1) && !PAPI_get_component_info(PAPI_num_components()));
    CHECK_EQ(PAPI_get_component_index("cuda"), PAPI_ENOCMP);
}

/* Profilers match a set's events with their own list by name or by code. */
static void comes_back(const char *typed, const char *returned) {
    int code = 0, listed = 0, count = 1, set = PAPI_NULL;
    OK(PAPI_event_name_to_code(typed, &code));
    OK(PAPI_event_code_to_name(code, name));
    CHECK_STR(name, returned);
    OK(PAPI_get_event_info(code, &info));
    CHECK_STR(info.symbol, returned);
    OK(PAPI_create_eventset(&set));
    OK(PAPI_add_named_event(set, typed));
    OK(PAPI_list_events(set, &listed, &count));
    CHECK_EQ(listed, code);
    OK(PAPI_remove_event(set, code));
    OK(PAPI_destroy_eventset(&set));
}

/* With an argument, it runs on Sapphire Rapids. */
int main(int argc, char **argv) {
    int code = 0, again = 0;
    (void)argv;
    unknown_codes();
    CHECK_EQ(PAPI_event_name_to_code("PAPI_TOT_CYC", &code), PAPI_ENOINIT);
    CHECK_EQ(PAPI_query_named_event("perf::CS"), PAPI_ENOINIT);
    CHECK_EQ(PAPI_query_event(PAPI_TOT_CYC), PAPI_ENOTPRESET);
    CHECK_EQ(PAPI_get_event_component(PAPI_TOT_CYC), PAPI_EMISC);
    CHECK_EQ(PAPI_disable_component(99), PAPI_ENOCMP);
    CHECK_EQ(PAPI_disable_component_by_name("cuda"), PAPI_ENOCMP);
    CHECK_STR(PAPI_get_component_info(1)->name, "perf_event_uncore");
    OK(PAPI_disable_component(PAPI_get_component_index("perf_event_uncore")));

    INIT();
    unknown_codes();
    CHECK_EQ(PAPI_disable_component(0), PAPI_ENOINIT);
    CHECK_EQ(PAPI_get_component_info(1)->disabled, 1);
    code = PAPI_NATIVE_MASK;
    CHECK_EQ(PAPI_enum_cmp_event(&code, PAPI_ENUM_FIRST, 1), PAPI_ENOCMP);
    CHECK_EQ(PAPI_enum_cmp_event(&code, PAPI_ENUM_FIRST, 99), PAPI_ENOCMP);
    CHECK_STR(PAPI_get_component_info(0)->name, "perf_event");
    CHECK_STR(PAPI_get_component_info(0)->short_name, "perf");
    CHECK_EQ(PAPI_query_event(SPARE_PRESET), PAPI_ENOEVNT);
    CHECK_EQ(PAPI_get_event_info(SPARE_PRESET, &info), PAPI_ENOEVNT);
    CHECK_EQ(next(PAPI_REF_CYC, PAPI_ENUM_EVENTS), PAPI_EINVAL);
    CHECK_EQ(next(PAPI_REF_CYC, PAPI_PRESET_ENUM_CPU), PAPI_ENOEVNT);
    CHECK_EQ(next(PAPI_PRESET_MASK, PAPI_PRESET_ENUM_FIRST_COMP), PAPI_ENOEVNT);
    CHECK_EQ(next(PAPI_PRESET_MASK, 99), PAPI_EINVAL);
    CHECK_EQ(PAPI_event_name_to_code(NULL, &code), PAPI_EINVAL);
    CHECK_EQ(PAPI_event_name_to_code("perf::CS", NULL), PAPI_EINVAL);
    CHECK_EQ(PAPI_event_name_to_code("perf::CS:bogus", &code), PAPI_ENOEVNT);
    OK(PAPI_event_name_to_code("PAPI_tot_cyc", &code));
    CHECK_EQ(code, PAPI_TOT_CYC);
    OK(PAPI_event_name_to_code("perf::PAGE-FAULTS:u=1", &code));
    CHECK(IS_NATIVE(code));
    OK(PAPI_query_event(code));
    OK(PAPI_event_code_to_name(code, name));
    CHECK_STR(name, "perf::PAGE-FAULTS:u=1");
    OK(PAPI_event_name_to_code(name, &again));
    CHECK_EQ(again, code);

    comes_back("PAGE-FAULTS", "PAGE-FAULTS");
    comes_back("page-faults:u=1", "page-faults:u=1");
    comes_back("perf::page-faults", "perf::page-faults");
    comes_back("perf::PAGE-FAULTS", "perf::PAGE-FAULTS");
    comes_back("perf_event:::MINOR-FAULTS", "MINOR-FAULTS");
    if (argc > 1) {
        comes_back("CYCLES", "CYCLES");
        comes_back("INST_RETIRED.ANY_P", "INST_RETIRED.ANY_P");
        comes_back("spr::UOPS_ISSUED:ANY", "UOPS_ISSUED:ANY");
    }

#ifdef PAPIRUS
    if (argc > 1) {
        OK(PAPI_event_name_to_code("spr::PAPI_BR_INS", &again));
        OK(PAPI_event_name_to_code("PAPI_BR_INS", &again));
        CHECK_EQ(again, PAPI_BR_INS);
    }
    PAPI_shutdown();
    INIT();
    OK(PAPI_event_code_to_name(code, name));
    CHECK_STR(name, "perf::PAGE-FAULTS:u=1");
    OK(PAPI_event_name_to_code("PAPI_HP_OPS", &code));
    CHECK_EQ(code, PAPI_PRESET_MASK | 108);
    code = PAPI_PRESET_MASK;
    OK(PAPI_enum_event(&code, PAPI_PRESET_ENUM_TLB));
    CHECK_EQ(code, PAPI_TLB_DM);
    OK(PAPI_get_event_info(code, &info));
    CHECK(info.event_type & PAPI_PRESET_BIT_TLB);
    CHECK_EQ(PAPI_enum_event(NULL, PAPI_ENUM_FIRST), PAPI_EINVAL);
#endif
    return 0;
}
